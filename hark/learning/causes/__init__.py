"""The named causes of failure. Each file here holds one, as `CAUSE`, and is found without being listed."""

import pkgutil
from functools import cache
from importlib import import_module

from hark.domain.runs import Failure
from hark.learning.causes._cause import Cause, Rank, Teaches

__all__ = ["Cause", "Rank", "Teaches", "all_causes", "cause_of"]


@cache
def all_causes() -> dict[str, Cause]:
    """By name, in the order in which they are tried. Loaded by the first failure, and not at a cold start."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    found: dict[str, Cause] = {name: import_module(f"{__name__}.{name}").CAUSE for name in sorted(names)}
    return dict(sorted(found.items(), key=lambda item: item[1].rank))


def cause_of(failure: Failure) -> Cause:
    return all_causes().get(failure.cause) or all_causes()["unknown"]
