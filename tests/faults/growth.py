"""Tells linear time from worse by how CPU time grows, which a busy machine does not change."""

import gc
import time

GROWTH = 8
# Linear work takes 8 times as long, and quadratic work 64 times.
_MOST_SLOWDOWN = 3 * GROWTH
# Below this, a timing is noise.
_NOTICEABLE_SECONDS = 0.002


def _cpu_seconds(work, value):
    gc.disable()
    try:
        began = time.thread_time()
        work(value)
        return time.thread_time() - began
    finally:
        gc.enable()


def is_linear(work, make, size):
    """`make(size)` gives an input. Noise only ever adds time, so one good attempt in three is enough."""
    small = large = float("inf")
    for attempt in range(3):
        # Another size each time, so that no cache can answer.
        small = min(small, _cpu_seconds(work, make(size + attempt)))
        large = min(large, _cpu_seconds(work, make((size + attempt) * GROWTH)))
        if large < _MOST_SLOWDOWN * max(small, _NOTICEABLE_SECONDS):
            return True
    return False


def repeated(unit, before="", after=""):
    return lambda size: before + unit * (size // len(unit)) + after
