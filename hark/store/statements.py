"""Named SQL, read from the `.sql` files beside this module.

`-- name: claim_run` begins a statement and `-- fragment: key_is_live` a piece that others include as
`{key_is_live}`. With ` (postgres)` or ` (cockroach)` after the name, it is for that engine alone.
"""

import re
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path

_HEADING = re.compile(r"^-- (name|fragment): (\w+)(?: \((\w+)\))?$", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*--.*\n?", re.MULTILINE)
_INCLUSION = re.compile(r"(?<!')\{([a-z_]+)\}")


class Engine(StrEnum):
    POSTGRES = "postgres"
    COCKROACH = "cockroach"


def without_comments(sql: str) -> str:
    return _COMMENT_LINE.sub("", sql).strip().removesuffix(";")


@cache
def statement(engine: Engine, name: str) -> str:
    """Put together on first use, since a cold start needs only a few."""
    written = _written(engine)

    def expand(sql: str) -> str:
        return _INCLUSION.sub(lambda match: expand(written["fragment"][match[1]]), without_comments(sql))

    return expand(written["name"][name])


@cache
def statements(engine: Engine) -> Mapping[str, str]:
    return {name: statement(engine, name) for name in _written(engine)["name"]}


@cache
def _written(engine: Engine) -> Mapping[str, Mapping[str, str]]:
    found: dict[str, dict[str, str]] = {"name": {}, "fragment": {}}
    for path in sorted((Path(__file__).parent / "queries").glob("*.sql")):
        parts = _HEADING.split(path.read_text(encoding="utf-8"))[1:]
        for kind, name, only_for, body in zip(*[iter(parts)] * 4, strict=True):
            if only_for is None or Engine(only_for) is engine:
                if name in found[kind]:
                    raise ValueError(f"{path.name} defines {name} a second time")
                found[kind][name] = body
    return found
