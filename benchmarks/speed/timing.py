"""Times contenders in turn, so that whatever else the machine does falls on all of them alike."""

import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

# Enough for every connection to have prepared its statements and settled on their plans.
WARM_UP = 20


@dataclass
class Timings:
    milliseconds: list[float] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)

    def figures(self) -> dict[str, float]:
        return {
            "median_ms": round(statistics.median(self.milliseconds), 3),
            "p95_ms": round(statistics.quantiles(self.milliseconds, n=20)[-1], 3),
        }


def interleaved(contenders: Mapping[str, Callable[[int], Any]], rounds: int) -> dict[str, Timings]:
    """Each is called with the round's number, in a new order every round. The warm-up comes on top."""
    timings = {name: Timings() for name in contenders}
    luck = random.Random(0)
    for number in range(WARM_UP + rounds):
        for name in luck.sample(list(contenders), len(contenders)):
            began = time.perf_counter()
            answer = contenders[name](number)
            elapsed = time.perf_counter() - began
            if number >= WARM_UP:
                timings[name].milliseconds.append(1000 * elapsed)
                timings[name].answers.append(answer)
    return timings
