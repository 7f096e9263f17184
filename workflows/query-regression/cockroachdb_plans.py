"""Reads CockroachDB's EXPLAIN text into the same evidence as a Postgres plan."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .conditions import Asked, Source, asked_of, operand
from .evidence import Condition, Plan, Scan
from .tokens import mask

_PASSES_ROWS = ("scan", "filter", "sort", "render", "index join")
# `spans` is left out, because it is made of values.
_SHOWN = ("filter", "pred", "equality", "order")


@dataclass(frozen=True)
class Known:
    table: str
    rows: int
    columns: Mapping[str, str]


@dataclass(eq=False)
class _Node:
    name: str
    indent: int
    parent: "_Node | None"
    fields: dict[str, str] = field(default_factory=dict)
    children: list["_Node"] = field(default_factory=list)

    @property
    def rows(self) -> int | None:
        # "1,200 (4% of the table; ...)", or "12 - 1,200" below a limit.
        counts = re.findall(r"\d[\d,]*", self.fields.get("estimated row count", "").partition("(")[0])
        return int(counts[-1].replace(",", "")) if counts else None

    def walk(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def _parse(lines: Sequence[str]) -> _Node:
    root = current = _Node("plan", -1, None)
    for line in lines:
        if line.strip().startswith("index recommendations"):
            break
        if heading := re.fullmatch(r"([\s│├└─]*)• (.*)", line):
            parent = current
            while parent.parent and parent.indent >= len(heading[1]):
                parent = parent.parent
            current = _Node(heading[2].strip(), len(heading[1]), parent)
            parent.children.append(current)
        elif detail := re.fullmatch(r"[\s│]*([a-z ]+): (.*)", line):
            current.fields[detail[1]] = detail[2].strip()
    return root.children[0] if root.children else root


def read_plan(
    statement_id: str, lines: Sequence[str], look_up: Callable[[str], Known], notes: list[str]
) -> Plan:
    root = _parse(lines)
    scans: list[Scan] = []
    conditions: list[Condition] = []
    for node in root.walk():
        name, _, index = node.fields.get("table", "").rpartition("@")
        if not name or node.name == "index join":
            continue
        table, whole = look_up(name), node.fields.get("spans", "").startswith("FULL SCAN")
        kept = node.parent if node.parent and node.parent.name == "filter" else node
        scan = Scan(
            scan=len(scans) + 1,
            table=table.table,
            relation=table.table,
            partitions=0,
            index=None if whole else index.removesuffix(" (partial index)"),
            wasteful=whole,
            filtered=kept is not node or not whole,
            estimated_rows=kept.rows or 0,
            table_rows=table.rows,
            table_pages=None,
        )
        scans.append(scan)
        conditions += [
            Condition(
                scan=scan["scan"],
                column=asked.column,
                test=asked.test,
                expression=asked.expression,
                estimated_share=round(min(1, rows / max(1, table.rows)), 6),
            )
            for asked, rows in _needs(Source((), table.columns), kept)
        ]
    return Plan(
        statement_id=statement_id,
        notes=notes,
        returns_scanned_rows=len(scans) == 1
        and all(node.name in _PASSES_ROWS and "limit" not in node.fields for node in root.walk()),
        scans=scans,
        conditions=conditions,
        plan=_tree(root),
    )


def _needs(source: Source, kept: _Node) -> Iterator[tuple[Asked, int]]:
    for asked in asked_of(source, kept.fields.get("filter", "")):
        yield asked, kept.rows or 0
    below = kept
    while below.parent and below.parent.name == "render":
        below = below.parent
    above = below.parent
    if above and (sides := re.fullmatch(r"\((.*)\) = \((.*)\)", above.fields.get("equality", ""))):
        others = [child.rows or 0 for child in above.children if child is not below]
        for name in sides[1 if above.children[0] is below else 2].split(", "):
            if key := operand(source, name, "join"):
                yield key, max([above.rows or 0, *others])
    elif above and above.name == "top-k":
        first = above.fields.get("order", "").split(",")[0].lstrip("+-")
        if key := operand(source, first, "order"):
            yield key, 1


def _tree(node: _Node) -> dict[str, Any]:
    shown: dict[str, Any] = {"node": node.name}
    if "table" in node.fields:
        shown["table"], _, shown["index"] = node.fields["table"].rpartition("@")
        shown["full_scan"] = node.fields.get("spans", "").startswith("FULL SCAN")
    shown |= {name: mask(node.fields[name]) for name in _SHOWN if name in node.fields}
    return {**shown, "estimated_rows": node.rows, "children": [_tree(child) for child in node.children]}
