"""Loads a corpus into Hark's tables in bulk, as the rows that finished runs leave there."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate, islice
from typing import Any
from uuid import UUID

import psycopg
from pgvector import Vector
from pgvector.psycopg import register_vector

from benchmarks.speed.corpus import Corpus, Item, Prepared, path_of
from hark import learning
from hark.domain.access import Access
from hark.domain.recordings import RecordedStep
from hark.domain.runs import Call, Result, Scope, Start
from hark.domain.values import derived_id, digest
from hark.learning import read_step
from hark.learning.knowhow import STRUGGLE, effort_of
from hark.memory.derivation import experience_id
from hark.memory.recall.briefs import compose
from hark.memory.recall.index import partition_id
from hark.memory.runs.records import start_digest
from hark.memory.runs.steps import content_of, next_link, stored_reading
from hark.memory.service import Memory

OUTPUT = "region | count\nnorth | 412\nsouth | 388\neast | 97\nwest | 1204\n(4 rows)"
_BATCH = 5_000
_OPENING = {**compose().answer, "threshold": Prepared.default_threshold, "held_out": False}

Rows = dict[str, list[dict[str, Any]]]


@cache
def _effort(topic: int) -> dict[str, int | None]:
    efforts = [effort_of(read_step(call, Result(True, OUTPUT))) for call in path_of(topic)]
    asked = next((number for number, total in enumerate(accumulate(efforts), 1) if total >= STRUGGLE), None)
    return {"effort": sum(efforts), "searching_steps": sum(map(bool, efforts)), "asked_at_step": asked}


@cache
def scope_of(number: int) -> Scope:
    return Scope("reporting", "benchmark", f"shop-{number:05}")


def copy_rows(connection: psycopg.Connection[Any], table: str, rows: Sequence[dict[str, Any]]) -> None:
    columns = ", ".join(rows[0])
    described = connection.execute(f"SELECT {columns} FROM {table} LIMIT 0").description or ()
    with connection.cursor().copy(f"COPY {table} ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([column.type_code for column in described])
        for row in rows:
            copy.write_row(list(row.values()))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def load_experiences(url: str, workspace_id: UUID, corpus: Corpus, *, with_steps: bool) -> None:
    """Recall reads no step, so a store that is only recalled from can do without them."""
    scopes = [scope_of(number) for number in range(len(corpus.sizes))]
    places = [(scope.id, partition_id(workspace_id, scope.id, Prepared.space)) for scope in scopes]
    own = {"workspace_id": workspace_id}
    partitions = [
        own | {"id": partition, "scope_id": scope, "space": Prepared.space} for scope, partition in places
    ]
    # Equally old and equally successful, so that Hark's ranking is by similarity alone, as the peers' is.
    at = datetime.now(UTC) - timedelta(hours=1)
    with psycopg.connect(url, autocommit=True) as connection:
        register_vector(connection)
        copy_rows(
            connection,
            "hark.scopes",
            [
                own | {"id": scope.id, "rules_version": str(learning.VERSION)} | vars(scope)
                for scope in scopes
            ],
        )
        copy_rows(connection, "hark.shelves", partitions)
        for batch in batches(corpus):
            tables: Rows = {}
            for item in batch:
                for table, rows in _rows(workspace_id, *places[item.scope], item, at, with_steps).items():
                    tables.setdefault(table, []).extend(rows)
            for table, rows in tables.items():
                if rows:
                    copy_rows(connection, f"hark.{table}", rows)


def _rows(
    workspace_id: UUID, scope_id: UUID, partition: UUID, item: Item, at: datetime, with_steps: bool
) -> Rows:
    run_id, vector = derived_id("benchmark", item.number), Vector(item.vector)
    memory_id, group_id = experience_id(run_id), derived_id(partition, "succeeded", vector.to_binary().hex())
    chain = started = start_digest(Start(run_id, scope_of(item.scope), item.task))
    steps, contents, readings = [], [], []
    for place, content, reading in _steps(item.topic) if with_steps else ():
        chain = next_link(chain, place["digest"])
        steps.append({"workspace_id": workspace_id, "run_id": run_id, "at": at, "chain": chain} | place)
        contents.append({"workspace_id": workspace_id, "run_id": run_id} | content)
        readings.append({"workspace_id": workspace_id, "run_id": run_id} | reading)
    own = {"workspace_id": workspace_id, "scope_id": scope_id}
    run: dict[str, Any] = own | {
        "id": run_id,
        "kind": "reported",
        "status": "succeeded",
        "task": item.task,
        "opening": _OPENING,
        "summary": item.summary,
        "findings": [],
        "start_digest": started,
        "finish_digest": digest("succeeded", item.summary, [], None),
        "step_count": len(steps),
        "chain": chain,
        "started_at": at,
        "last_step_at": at if steps else None,
        "finished_at": at,
        **(_effort(item.topic) if with_steps else {}),
    }
    placed = {"group_id": group_id, "embedding": vector}
    experience = own | placed | {
        "id": memory_id,
        "run_id": run_id,
        "outcome": "succeeded",
        "content": {"task": item.task, "findings": [], **item.details},
        "space": Prepared.space,
        "created_at": at,
    }  # fmt: skip
    return {
        "runs": [run],
        "steps": steps,
        "step_contents": contents,
        "step_readings": readings,
        "experiences": [experience],
        "recall_index": [placed | {"shelf_id": partition, "experience_id": memory_id, "copies": 1}],
    }


@cache
def _steps(topic: int) -> list[tuple[dict[str, Any], ...]]:
    steps = [RecordedStep(call, Result(True, OUTPUT), str(n)) for n, call in enumerate(path_of(topic), 1)]
    return [
        (
            {
                "number": number,
                "key": step.id,
                "tool": step.call.tool,
                "ok": True,
                "digest": digest(content_of(step)),
            },
            {"number": number, "content": json.dumps(content_of(step), ensure_ascii=False)},
            {"number": number, **stored_reading(learning.read_step(step.call, step.result))},
        )
        for number, step in enumerate(steps, 1)
    ]


def dead_end(number: int) -> tuple[Call, Result]:
    table = f"archive_{number}"
    error = f'ERROR: relation "{table}" does not exist'
    return Call("sql", {"query": f"SELECT * FROM {table}"}), Result(False, error, "42P01")


def teach(memory: Memory, access: Access, scope: Scope, lessons: int, url: str) -> None:
    """Report failing runs, the first of them to `dead_end(0)`, until the scope has that many lessons."""
    failures = 0
    while (missing := lessons - count_lessons(url, scope)) > 0:
        run_id = memory.start(access, scope, "Read the archive")["id"]
        for _ in range(min(50, max(1, missing // 5))):
            memory.step(access, run_id, *dead_end(failures))
            failures += 1
        memory.finish(access, run_id, "failed")
    # As if more runs had borne them out. One run's word would hold back only the first run that is timed.
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE hark.lessons SET runs_to_probe = NULL WHERE scope_id = %s", [scope.id])


def count_lessons(url: str, scope: Scope) -> int:
    with psycopg.connect(url) as connection:
        counting = "SELECT count(*) FROM hark.lessons WHERE scope_id = %s AND state = 'active'"
        [(count,)] = connection.execute(counting, [scope.id])
    return int(count)
