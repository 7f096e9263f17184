"""What can be concluded about a statement."""

from collections.abc import Sequence
from dataclasses import dataclass

MISSING_INDEX = "missing_index"
DEFEATED_INDEX = "expression_defeats_index"
STALE_STATISTICS = "stale_statistics"
UNINDEXED_FOREIGN_KEY = "unindexed_foreign_key"
NOT_IN = "not_in_subquery"
N_PLUS_ONE = "n_plus_one"
BLOAT = "bloat"
DEEP_OFFSET = "deep_offset"
SPILL = "spills_to_disk"
NOTHING_WRONG = "nothing_wrong"
INCONCLUSIVE = "inconclusive"

HEADLINES = {
    MISSING_INDEX: "Missing index",
    DEFEATED_INDEX: "Index defeated by an expression",
    STALE_STATISTICS: "Stale statistics",
    UNINDEXED_FOREIGN_KEY: "Foreign key without an index",
    NOT_IN: "NOT IN with a large subquery",
    N_PLUS_ONE: "N+1 lookups",
    BLOAT: "Bloat",
    DEEP_OFFSET: "Deep OFFSET",
    SPILL: "Work that spills to disk",
    NOTHING_WRONG: "Nothing wrong",
    INCONCLUSIVE: "Inconclusive",
}
PROBLEMS = tuple(kind for kind in HEADLINES if kind not in (NOTHING_WRONG, INCONCLUSIVE))


@dataclass(frozen=True)
class Verdict:
    kind: str
    table: str
    column: str | None
    # What the plan shows, what the table's description shows, and what to do.
    seen: str
    known: str = ""
    advice: str = ""
    # What the list of statements shows, beyond this one's figures.
    listed: str = ""
    # The keys of the advised index, when it has several.
    keys: Sequence[str] = ()
    # The step that described the table.
    described_at: int | None = None
