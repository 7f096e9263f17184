"""Reads a Postgres plan into scans, the conditions on them, and a tree with no literal in it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .catalogue import Name
from .conditions import Asked, Source, asked_of, operand
from .evidence import Condition, Plan, Scan
from .tokens import mask, spell
from .traits import SortKey

Node = Mapping[str, Any]

_SCAN_CONDITIONS = ("Index Cond", "Recheck Cond", "Filter")
_JOIN_CONDITIONS = ("Hash Cond", "Merge Cond", "Join Filter")
_PASSES_ROWS = ("Gather", "Gather Merge", "Sort", "Incremental Sort", "Append", "Merge Append", "Result")
_FILTERS = ("Filter", "Join Filter")
# A negated subquery that is not hashed, as versions before and since 17 print it.
_REPEATED = re.compile(r"NOT \(SubPlan |(?:NOT \(ANY|\(ALL) \((?:(?!SubPlan).)*\(SubPlan ")
_MEMORY_USERS = {"Sort": "sort", "Incremental Sort": "sort", "Hash": "hash join", "Hashed": "grouping"}
_SHOWN_CHILDREN = 8
# An index scan that keeps what it reads costs at most about 8 a row.
_WASTEFUL_COST, _WASTEFUL_COST_PER_ROW = 200, 20


@dataclass(frozen=True)
class Measured:
    relation: str
    table: str
    rows: int
    pages: int
    columns: Mapping[str, str]


@dataclass(frozen=True)
class _Visit:
    node: Node
    # Nearest first.
    ancestors: tuple[Node, ...]

    @property
    def rows(self) -> float:
        """Below a Gather, a partial node's estimate is for one process."""
        workers = next((each["Workers Planned"] for each in self.ancestors if "Workers Planned" in each), 0)
        is_partial = workers and any(each.node["Parallel Aware"] for each in _walk(self.node))
        return float(self.node["Plan Rows"] * (workers + max(0, 1 - 0.3 * workers) if is_partial else 1))


def _walk(node: Node, ancestors: tuple[Node, ...] = ()) -> Iterator[_Visit]:
    yield _Visit(node, ancestors)
    for child in node.get("Plans", ()):
        yield from _walk(child, (node, *ancestors))


def _name(node: Node) -> Name:
    return (node.get("Schema", ""), node.get("Relation Name", ""))


def scanned_relations(root: Node) -> list[Name]:
    return list(dict.fromkeys(_name(each.node) for each in _walk(root) if "Relation Name" in each.node))


def read_plan(
    statement_id: str,
    root: Node,
    measured: Mapping[Any, Measured],
    notes: list[str],
    orders: Sequence[Sequence[SortKey]],
) -> Plan:
    alike: dict[object, list[_Visit]] = {}
    for visit in _walk(root):
        if (table := measured.get(_name(visit.node))) and visit.node["Node Type"] != "Foreign Scan":
            appended = bool(visit.ancestors) and "Append" in visit.ancestors[0]["Node Type"]
            place = visit.ancestors[0] if appended and table.table != table.relation else visit.node
            alike.setdefault((id(place), table.table, _is_wasteful(visit)), []).append(visit)
    scans: list[Scan] = []
    conditions: list[Condition] = []
    for visits in sorted(alike.values(), key=lambda group: -sum(each.node["Total Cost"] for each in group)):
        largest = max(visits, key=lambda each: measured[_name(each.node)].pages)
        scans.append(_scan(len(scans) + 1, visits, largest, measured))
        scans[-1]["order"] = _order(largest, measured[_name(largest.node)], orders)
        conditions += _conditions(scans[-1], largest, measured[_name(largest.node)])
    nodes = [each.node for each in _walk(root)]
    return Plan(
        statement_id=statement_id,
        notes=notes,
        returns_scanned_rows=len({scan["table"] for scan in scans}) == 1
        and all(node["Node Type"] in _PASSES_ROWS or _is_access(node) for node in nodes),
        repeats_subquery=any(
            _REPEATED.search(mask(node.get(key, ""), 100_000)) for node in nodes for key in _FILTERS
        ),
        memory_users=sorted(
            {
                _MEMORY_USERS[kind]
                for node in nodes
                if (kind := node.get("Strategy", node["Node Type"])) in _MEMORY_USERS
            }
        ),
        scans=scans,
        conditions=conditions,
        plan=_tree(root),
    )


def _is_access(node: Node) -> bool:
    is_subquery = node.get("Parent Relationship") in ("InitPlan", "SubPlan")
    return not is_subquery and ("Relation Name" in node or node["Node Type"].startswith("Bitmap"))


def _is_wasteful(visit: _Visit) -> bool:
    if visit.node["Node Type"] == "Seq Scan":
        return True
    return bool(visit.node["Total Cost"] > max(_WASTEFUL_COST, _WASTEFUL_COST_PER_ROW * visit.rows))


def _scan(number: int, visits: Sequence[_Visit], largest: _Visit, measured: Mapping[Any, Measured]) -> Scan:
    table, parts = measured[_name(largest.node)], [measured[_name(each.node)] for each in visits]
    own = (
        each.node
        for each in _walk(largest.node)
        if each.node is largest.node or "Relation Name" not in each.node
    )
    return Scan(
        scan=number,
        table=table.table,
        relation=table.relation,
        partitions=len(visits) if table.table != table.relation else 0,
        index=next((node["Index Name"] for node in own if "Index Name" in node), None),
        wasteful=_is_wasteful(largest),
        filtered=any(key in largest.node for key in _SCAN_CONDITIONS),
        has_or=any(" OR " in mask(largest.node.get(key, ""), 100_000) for key in _SCAN_CONDITIONS),
        estimated_rows=round(sum(each.rows for each in visits)),
        table_rows=sum(part.rows for part in parts),
        table_pages=sum(part.pages for part in parts),
    )


def _order(visit: _Visit, table: Measured, orders: Sequence[Sequence[SortKey]]) -> list[str]:
    """The order in which the first few of this scan's rows are wanted. An index scan does not print it."""
    for node in visit.ancestors:
        if node["Node Type"] == "Limit":
            break
        if node["Node Type"] in ("Aggregate", "WindowAgg", "Unique", "Group"):
            return []
    else:
        return []
    alias = visit.node["Alias"]
    owners = {(), (alias,), (re.sub(r"_\d+$", "", alias),)}
    matching = (
        keys
        for keys in orders
        if all(key.name[-1] in table.columns and key.name[-2:-1] in owners for key in keys)
    )
    return [key.spelled for key in next(matching, ())]


def _conditions(scan: Scan, visit: _Visit, table: Measured) -> list[Condition]:
    alias = visit.node["Alias"]
    # Above an Append, the partition `o_1` goes by its parent's alias `o`.
    source = Source({alias, re.sub(r"_\d+$", "", alias)} if scan["partitions"] else {alias}, table.columns)
    own = [asked for key in _SCAN_CONDITIONS for asked in asked_of(source, visit.node.get(key, ""))]
    needs: dict[Asked, float] = dict.fromkeys(own, scan["estimated_rows"])
    needs |= dict(_join_keys(source, visit))
    needs |= dict.fromkeys(_order_keys(source, visit), 1)
    return [
        Condition(
            scan=scan["scan"],
            column=asked.column,
            test=asked.test,
            expression=asked.expression,
            estimated_share=round(min(1, rows / max(1, scan["table_rows"])), 6),
        )
        for asked, rows in needs.items()
    ]


def _join_keys(source: Source, visit: _Visit) -> Iterator[tuple[Asked, float]]:
    """An index on a join key helps when both the join's result and its other side are small."""
    below = visit.node
    for height, join in enumerate(visit.ancestors):
        above = visit.ancestors[height + 1 :]
        if "Join Type" in join:
            sides = [side for side in join["Plans"] if side["Parent Relationship"] in ("Outer", "Inner")]
            others = [_Visit(side, (join, *above)) for side in sides if side is not below]
            rows = max(each.rows for each in (_Visit(join, above), *others))
            for key in _JOIN_CONDITIONS:
                for asked in asked_of(source, join.get(key, "")):
                    yield replace(asked, test="join"), rows
        below = join


def _order_keys(source: Source, visit: _Visit) -> Iterator[Asked]:
    """ORDER BY with LIMIT, and min or max: an index would give the first rows without reading the rest."""
    keys: list[str] = []
    for node in visit.ancestors:
        if node["Node Type"] == "Sort":
            keys = node["Sort Key"][:1]
        elif node["Node Type"] == "Limit":
            break
        elif node["Node Type"] == "Aggregate" and node["Strategy"] == "Plain":
            extremes = [
                re.fullmatch(r"(?:PARTIAL )?(?:min|max)\((.*)\)", each) for each in node.get("Output", ())
            ]
            keys = [match[1] for match in extremes if match] if all(extremes) else []
            # Output, unlike a condition, leaves the alias out when there is only one table.
            keys = [key if "." in key else f"{spell(visit.node['Alias'])}.{key}" for key in keys]
            break
        elif (
            node["Node Type"] not in _PASSES_ROWS and "Join Type" not in node and node["Node Type"] != "Hash"
        ):
            return
    else:
        return
    for key in keys:
        # A computed order, such as random() or a distance, is not one that a plain index holds.
        if (asked := operand(source, key, "order")) and asked.expression is None:
            yield asked


def _tree(node: Node) -> dict[str, Any]:
    shown: dict[str, Any] = {"node": "Parallel " * node["Parallel Aware"] + node["Node Type"]}
    if "Relation Name" in node:
        shown["table"] = spell(*_name(node))
    if "Index Name" in node:
        shown["index"] = node["Index Name"]
    for key in (*_SCAN_CONDITIONS, *_JOIN_CONDITIONS, "Sort Key", "Group Key"):
        if value := node.get(key):
            shown[key.lower().replace(" ", "_")] = mask(value if isinstance(value, str) else ", ".join(value))
    shown |= {"estimated_rows": node["Plan Rows"], "cost": node["Total Cost"]}
    children = node.get("Plans", [])
    if len(children) > _SHOWN_CHILDREN:
        shown["children_left_out"] = len(children) - _SHOWN_CHILDREN
        children = sorted(children, key=lambda child: -child["Total Cost"])[:_SHOWN_CHILDREN]
    return {**shown, "children": [_tree(child) for child in children]}
