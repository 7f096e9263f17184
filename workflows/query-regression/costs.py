"""What a statement's recorded calls cost. A plan made without values only guesses at that."""

from .evidence import Statement
from .listing import steady_ms

# Any statement may read this much, and so much more for each row that it returns or writes.
_FREE_PAGES, _PAGES_PER_ROW, _PAGES_PER_WRITTEN_ROW = 100, 5, 25
_FREE_ROWS, _ROWS_PER_ROW = 5_000, 10
_LONG_MS = 50
_LONG_FOR_A_LOOKUP_MS = 20


def reads_much(statement: Statement, scans: int = 1) -> bool:
    """Far more than its rows account for."""
    rows = statement["rows_per_call"] * max(1, scans)
    if "pages_per_call" not in statement:
        return statement.get("rows_read_per_call", 0) > _FREE_ROWS + _ROWS_PER_ROW * rows
    per_row = _PAGES_PER_ROW if statement["kind"] == "select" else _PAGES_PER_WRITTEN_ROW
    return statement["pages_per_call"] > _FREE_PAGES + per_row * rows


def takes_long(statement: Statement) -> bool:
    is_lookup = statement.get("pages_per_call", 0) < _FREE_PAGES and statement["rows_per_call"] < 1000
    return steady_ms(statement) >= (_LONG_FOR_A_LOOKUP_MS if is_lookup else _LONG_MS)


def is_trivial(statement: Statement) -> bool:
    """So cheap that one call of it cannot be what anyone finds slow."""
    reads_little = statement.get("pages_per_call", 0) < 25 and statement.get("rows_read_per_call", 0) < 1000
    return reads_little and steady_ms(statement) < 1


def cost_in_words(statement: Statement) -> str:
    if "pages_per_call" in statement:
        read = counted(statement["pages_per_call"], "page")
    else:
        read = counted(statement.get("rows_read_per_call", 0), "row") + " read"
    return f"{statement['mean_ms']:,.2f} ms and {read} for {counted(statement['rows_per_call'], 'row')}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * (round(number) != 1)}"
