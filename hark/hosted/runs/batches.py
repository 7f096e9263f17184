"""The calls of one decision that run side by side."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

from hark.domain.runs import Call
from hark.domain.workflows import Workbench
from hark.hosted.runs.journal import Pending, Record

T = TypeVar("T")


def next_batch(workbench: Workbench, pending: Pending) -> list[Pending]:
    """The pending call, and those after it that may run with it."""
    number, index = pending.step_id.split(".")
    calls = pending.decision.calls
    batch = next(batch for batch in _batches(workbench, calls) if int(index) in batch)
    later = [Pending(f"{number}.{at}", calls[at], pending.decision, False) for at in batch if at > int(index)]
    return [pending, *later]


def seconds_used(workbench: Workbench, record: Record) -> float:
    """A batch takes as long as its slowest call."""
    overlap = 0.0
    for number, turn in enumerate(record.turns, 1):
        for batch in _batches(workbench, turn.decision.calls):
            durations = [record.durations.get(f"{number}.{at}", 0) for at in batch]
            overlap += math.fsum(durations) - max(durations)
    return record.seconds_used - overlap


def side_by_side(works: Sequence[Callable[[], T]]) -> list[T]:
    """Daemon threads, unlike an executor's, do not hold up a command that is interrupted."""
    if len(works) == 1:
        return [works[0]()]

    def resolve(work: Callable[[], T], future: Future[T]) -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    futures: list[Future[T]] = [Future() for _ in works]
    for work, future in zip(works, futures, strict=True):
        Thread(target=copy_context().run, args=(resolve, work, future), daemon=True).start()
    return [future.result() for future in futures]


def _batches(workbench: Workbench, calls: Sequence[Call]) -> list[list[int]]:
    """Positions in `calls`. A call never joins its own double, which a guard may have to refuse."""
    together = {spec.name for spec in workbench.tools.specs if spec.side_by_side}
    batches: list[list[int]] = []
    for position, call in enumerate(calls):
        others = [calls[at] for at in batches[-1]] if batches else []
        if (
            0 < len(others) < workbench.limits.at_once
            and {call.tool, others[0].tool} <= together
            and call not in others
        ):
            batches[-1].append(position)
        else:
            batches.append([position])
    return batches
