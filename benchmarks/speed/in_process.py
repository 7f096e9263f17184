"""Recall, check and step in this process, with embedding left out."""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from benchmarks.speed.bench import FEW_LESSONS, MANY_LESSONS, Bench
from benchmarks.speed.corpus import BIG, SMALL_ROWS, Query, path_of
from benchmarks.speed.loading import OUTPUT, count_lessons, dead_end, scope_of
from benchmarks.speed.timing import WARM_UP, interleaved
from hark.domain.runs import Call, Result, Scope
from hark.memory.service import Memory

Figures = dict[str, dict[str, float]]
Search = Callable[[Query], list[str]]

TENFOLD, FULLER = "Hark, tenfold", "Hark, tenfold, scope of 800"
FAILED_STEP = "Hark, failed step"
# Outside the corpus, so that writing leaves the next run's exact answers as they are.
_WRITTEN_SCOPE = 99_999


def small_scopes(bench: Bench, rounds: int) -> Figures:
    """Each query goes to a scope drawn from all the small ones."""
    count, base, tenfold = WARM_UP + rounds, bench.base, bench.tenfold
    larger = {TENFOLD: tenfold.scopes_of(SMALL_ROWS), FULLER: tenfold.scopes_of(10 * SMALL_ROWS)}
    return _recalls(bench, base.queries(base.scopes_of(SMALL_ROWS), count), larger)


def big_scope(bench: Bench, rounds: int) -> Figures:
    count = WARM_UP + rounds
    return _recalls(bench, bench.base.queries([BIG], count), {TENFOLD: [BIG]})


def _recalls(bench: Bench, queries: Sequence[Query], larger: dict[str, list[int]]) -> Figures:
    asked: dict[str, tuple[Search, Sequence[Query]]] = {"Hark": (bench.hark.search, queries)}
    asked |= {peer.name: (peer.search, queries) for peer in (*bench.peers, bench.bare)}
    if bench.hark_tenfold:
        for name, scopes in larger.items():
            asked[name] = bench.hark_tenfold.search, bench.tenfold.queries(scopes, len(queries))
    bench.embedder.vectors |= {query.task: query.vector for _, own in asked.values() for query in own}

    def ask(search: Search, own: Sequence[Query], number: int) -> list[str]:
        return search(own[number])

    bench.warm()
    timings = interleaved({name: partial(ask, *pair) for name, pair in asked.items()}, len(queries) - WARM_UP)
    return {
        name: timed.figures() | {"recall_at_5": _share_found(asked[name][1][WARM_UP:], timed.answers)}
        for name, timed in timings.items()
    }


def _share_found(queries: Sequence[Query], answers: Sequence[list[str]]) -> float:
    found = [len(query.nearest.intersection(tasks)) for query, tasks in zip(queries, answers, strict=True)]
    return round(statistics.mean(found) / 5, 4)


def lessons(bench: Bench, rounds: int) -> Figures:
    """A call that may go, one that is a dead end, and a brief, with few lessons in the scope and many."""
    memory, access = bench.hark.memory, bench.hark.access
    vector = bench.base.vectors[0].tolist()
    bench.embedder.vectors |= {f"Read archive {number}": vector for number in range(WARM_UP + rounds)}

    def go(run_id: UUID, number: int) -> bool:
        return memory.check(access, run_id, path_of(number)[2]) is None

    def avoid(run_id: UUID, number: int) -> bool:
        return memory.check(access, run_id, dead_end(0)[0]) is not None

    def brief(scope: Scope, number: int) -> bool:
        return bool(memory.recall(access, scope, f"Read archive {number}").briefing.answer["lessons"])

    contenders: dict[str, Callable[[int], Any]] = {}
    counts = {}
    for scope in (FEW_LESSONS, MANY_LESSONS):
        # Reporting the failure again keeps a lesson in a kept home from falling due for a probe.
        _without_vectors(bench, scope, *dead_end(0))
        run_id = memory.start(access, scope, "Read archive 0")["id"]
        size = scope.environment
        counts[size] = count_lessons(bench.hark.store.owner_url, scope)
        contenders |= {
            f"go, {size}": partial(go, run_id),
            f"avoid, {size}": partial(avoid, run_id),
            f"brief, {size}": partial(brief, scope),
        }
    timings = interleaved(contenders, rounds)
    if wrong := [name for name, timed in timings.items() if not all(timed.answers)]:
        raise RuntimeError(f"Hark answered wrongly: {wrong}")
    return {name: timed.figures() | {"lessons": counts[name.split()[-1]]} for name, timed in timings.items()}


def _without_vectors(bench: Bench, scope: Scope, call: Call, result: Result) -> None:
    memory, access = Memory(bench.hark.memory.database, None), bench.hark.access
    run_id = memory.start(access, scope, "Read the archive")["id"]
    memory.step(access, run_id, call, result)
    memory.finish(access, run_id, "failed")


def writes(bench: Bench, rounds: int) -> Figures:
    """One tool call and its output, committed: Hark's step, and each peer's add."""
    memory, access = bench.hark.memory, bench.hark.access
    # New vectors on every run: HNSW takes one that a kept home already holds without linking it.
    queries = bench.base.queries([BIG], WARM_UP + rounds, seed=time.time_ns())
    bench.embedder.vectors |= {query.task: query.vector for query in queries}
    worked, failed = (
        memory.start(access, scope_of(_WRITTEN_SCOPE), query.task)["id"] for query in queries[:2]
    )

    def add(write: Callable[[int, str, dict[str, Any]], None], number: int) -> None:
        write(_WRITTEN_SCOPE, queries[number].task, path_of(number)[2].to_json() | {"output": OUTPUT})

    contenders: dict[str, Callable[[int], Any]] = {
        "Hark": lambda number: memory.step(access, worked, path_of(number)[2], Result(True, OUTPUT)),
        FAILED_STEP: lambda number: memory.step(access, failed, *dead_end(number)),
    }
    contenders |= {peer.name: partial(add, peer.add) for peer in (*bench.peers, bench.bare)}
    return {name: timed.figures() for name, timed in interleaved(contenders, rounds).items()}
