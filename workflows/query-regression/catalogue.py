"""The target's tables and views, and which of them a name means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hark import ToolError

from .session import Session
from .tokens import names, read, spell

Name = tuple[str, ...]

_COLUMNS = """
SELECT a.attrelid::int8 AS relation, a.attname AS name,
       format_type(CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END, NULL) AS type
FROM pg_catalog.pg_attribute AS a JOIN pg_catalog.pg_type AS t ON t.oid = a.atttypid
WHERE a.attrelid = ANY (%s::int8[]::oid[]) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
"""


@dataclass(frozen=True)
class Relation:
    id: int
    schema: str
    name: str
    # Only compared: the larger of two namesakes is the likelier one.
    size: int = 0
    # The table that this is a partition of.
    parent: int | None = None
    # What a view reads.
    sources: Sequence[int] = ()

    @property
    def spelled(self) -> str:
        return spell(self.schema, self.name)


class Catalogue:
    def __init__(self, relations: Iterable[Relation]) -> None:
        self.relations = sorted(relations, key=lambda relation: (-relation.size, relation.spelled))
        self._by_id = {relation.id: relation for relation in self.relations}
        self._by_name: dict[str, list[Relation]] = defaultdict(list)
        for relation in self.relations:
            self._by_name[relation.name].append(relation)

    def namesakes(self, name: Name) -> list[Relation]:
        found = self._by_name.get(name[-1], [])
        return [relation for relation in found if len(name) == 1 or relation.schema == name[-2]]

    def resolve(self, name: Name, search_path: Sequence[str]) -> Relation | None:
        """The first on the path, or else the largest: an application may set its own path as it connects."""
        found = self.namesakes(name)
        on_path = (relation for schema in search_path for relation in found if relation.schema == schema)
        return next(on_path, found[0] if found else None)

    def search_path(self, named: Iterable[Name], known: Sequence[str]) -> tuple[list[str], list[str]]:
        """Statistics do not record a session's path, so it is rebuilt, with a note on each guess."""
        path, notes = [schema for schema in known if schema], []
        for name in dict.fromkeys(named):
            if len(name) == 1 and (relation := self.resolve(name, path)):
                path.append(relation.schema)
                if len(self.namesakes(name)) > 1:
                    notes.append(f"Several schemas have {spell(*name)}; this plan is for {relation.spelled}.")
        return list(dict.fromkeys(path)), notes

    def require(self, argument: str) -> Relation:
        """The table that a tool's argument names, whether or not it is quoted as SQL would need."""
        tokens = read(argument)
        is_dotted = all(token.text == "." for token in tokens[1::2])
        for name in (*(names(argument) if is_dotted else ()), tuple(argument.split(".", 1))):
            if relation := self.resolve(name, ["public"]):
                return relation
        raise ToolError(f'relation "{argument}" does not exist', kind="missing", code="42P01")

    def root(self, relation: Relation) -> Relation:
        while relation.parent in self._by_id:
            relation = self._by_id[relation.parent]
        return relation

    def behind(self, relations: Iterable[Relation]) -> list[Relation]:
        """These, the tables that their views read, and the tables that their partitions belong to."""
        found = list(dict.fromkeys(relation.id for relation in relations))
        for each in found:
            for other in (*self._by_id[each].sources, self._by_id[each].parent):
                if other in self._by_id and other not in found:
                    found.append(other)
        return [self._by_id[each] for each in found]


def columns_of(session: Session, relations: Sequence[Relation]) -> dict[int, dict[str, str]]:
    """Each relation's columns, with their types."""
    columns: dict[int, dict[str, str]] = defaultdict(dict)
    for row in session.execute(_COLUMNS, [[relation.id for relation in relations]]):
        columns[row["relation"]][row["name"]] = row["type"]
    return columns
