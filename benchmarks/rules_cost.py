"""Processor time that the lesson rules take: on first use, on each call, and as a run grows.

Usage: python benchmarks/rules_cost.py FILE...   (recorded runs)
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from hark.domain.recordings import RecordedStep
from hark.domain.runs import Call, Result, Step
from hark.formats.importers import read_runs


def milliseconds(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return 1000 * (time.thread_time() - start)


def main(paths: list[Path]) -> None:
    print(f"import the rules        {milliseconds(lambda: import_module('hark.learning')):7.1f} ms")
    from hark import learning

    for name, call in (
        ("shell", Call("bash", {"command": "ls"})),
        ("SQL", Call("sql", {"query": "SELECT 1"})),
    ):
        print(f"{f'first {name} call':24}{milliseconds(partial(learning.call_keys, call)):7.1f} ms")

    def check_and_record(step: RecordedStep) -> None:
        learning.call_keys(step.call)
        read = learning.read_step(step.call, step.result)
        learning.step_keys(read)
        if read.failure:
            learning.recovery_keys(step.call, read.failure)

    steps = [step for run in read_runs(paths, print) for step in run.steps]
    cuts = statistics.quantiles([milliseconds(partial(check_and_record, step)) for step in steps], n=100)
    print(f"check and record a step {cuts[49]:7.2f} ms median, {cuts[98]:.2f} ms 99th percentile")

    def derive(length: int) -> float:
        made = ((Call("bash", {"command": f"tool{n % 50} src/{n}.py"}), n % 5 > 0) for n in range(length))
        run = [
            Step(n, call, Result(ok, "" if ok else "error: it broke")) for n, (call, ok) in enumerate(made, 1)
        ]
        return milliseconds(partial(learning.derive, run))

    short, long = derive(1_000), derive(10_000)
    print(f"derive 10,000 steps     {long:7.0f} ms, {long / short:.1f} times 1,000 steps")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]]) if sys.argv[1:] else sys.exit(__doc__)
