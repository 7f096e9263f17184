"""Recipes and facts: how jobs get done here, and what runs found out. docs/know-how.md describes them."""

from typing import TYPE_CHECKING

from hark.domain.lazy import on_first_use

if TYPE_CHECKING:
    from hark.learning.knowhow.effort import STRUGGLE, effort_of, is_obstacle
    from hark.learning.knowhow.facts import checked, fact_key, takes_the_place_of
    from hark.learning.knowhow.recipes import recipe_testimony
    from hark.learning.knowhow.record import Record, names_in, subjects_of
    from hark.learning.knowhow.sentences import facts_in, say_the_same
    from hark.learning.knowhow.standing import approval_digest, standing_of
    from hark.learning.knowhow.work import Work
else:
    __getattr__ = on_first_use(
        __name__, "effort", "record", "sentences", "facts", "standing", "recipes", "work"
    )

__all__ = [
    "STRUGGLE",
    "Record",
    "Work",
    "approval_digest",
    "checked",
    "effort_of",
    "fact_key",
    "facts_in",
    "is_obstacle",
    "names_in",
    "recipe_testimony",
    "say_the_same",
    "standing_of",
    "subjects_of",
    "takes_the_place_of",
]
