"""Which of a table's indexes can answer a condition."""

from collections.abc import Sequence

from .conditions import shape
from .evidence import Column, Condition, Index, Table
from .tokens import flatten, read, spell, split

_METHODS = {
    "equality": ("btree", "hash", "brin", "gist", "spgist"),
    "join": ("btree", "hash"),
    "range": ("btree", "brin"),
    "order": ("btree",),
    "pattern": ("btree", "gin", "gist", "spgist"),
    "containment": ("gin", "gist", "spgist", "brin"),
}


def key_of(condition: Condition) -> str:
    return condition["expression"] or spell(condition["column"])


def column_of(table: Table, name: str) -> Column:
    return next((column for column in table["columns"] if column["column"] == name), Column())


def first_keys(index: Index) -> list[str]:
    """A B-tree's columns, with "" for an expression."""
    keys = map(shape, split(read(index["keys"]), ",")) if index["method"] == "btree" else ()
    return [key[0] if len(key) == 1 else "" for key in keys]


def create_index(table: str, keys: str, method: str = "", *, partitioned: bool) -> str:
    statement = f"ON {table} {f'USING {method} ' if method else ''}({keys});"
    if partitioned:
        # A partitioned table cannot be indexed concurrently.
        return (
            f"CREATE INDEX {statement} That blocks writes, unless each "
            "partition is first indexed CONCURRENTLY."
        )
    return f"CREATE INDEX CONCURRENTLY {statement}"


def covers(index: Index, condition: Condition, others: Sequence[Condition]) -> bool:
    """A B-tree is searched from its first key, so each key before this one must be fixed by an equality."""
    if index["method"] not in _METHODS[condition["test"]]:
        return False
    fixed = {shape(read(key_of(other))) for other in others if other["test"] == "equality"}
    for key in map(shape, split(read(index["keys"]), ",")):
        if key == shape(read(key_of(condition))):
            return True
        if index["method"] == "btree" and key not in fixed:
            return False
    return False


def serving(table: Table, condition: Condition, others: Sequence[Condition]) -> Index | None:
    whole = (index for index in table["indexes"] if index["valid"] and not index["predicate"])
    return next((index for index in whole if covers(index, condition, others)), None)


def defeated(table: Table, condition: Condition, others: Sequence[Condition]) -> Index | None:
    """An index on the column that the condition hides inside an expression."""
    if condition["expression"] is None:
        return None
    bare: Condition = {**condition, "expression": None}
    for index in table["indexes"]:
        first = shape(split(read(index["keys"]), ",")[0])
        usable = index["valid"] and (not index["predicate"] or may_apply(table, index, others))
        if usable and (covers(index, bare, others) or condition["column"] in first):
            return index
    return None


def may_apply(table: Table, index: Index, conditions: Sequence[Condition]) -> bool:
    """Whether a partial index applies is decided by values, which the statistics do not keep."""
    columns = {column["column"] for column in table["columns"]}
    needed = {token.name for token in flatten(read(index["predicate"] or ""))} & columns
    return index["valid"] and bool(needed) and needed <= {condition["column"] for condition in conditions}


def is_unique_lookup(table: Table, name: str | None, conditions: Sequence[Condition]) -> bool:
    fixed = {(condition["column"],) for condition in conditions if condition["test"] == "equality"}
    return any(
        index["index"] == name
        and index["unique"]
        and set(map(shape, split(read(index["keys"]), ","))) <= fixed
        for index in table["indexes"]
    )
