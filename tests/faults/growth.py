"""Tells linear time from worse by CPU time, of which waiting for a busy machine takes none."""

import gc
import time

GROWTH = 8
# One large input against GROWTH small ones: linear work takes as long, and quadratic work 8 times as long.
_MOST_SLOWDOWN = 3
_PLAINLY_LINEAR = 1.5
_ROUNDS = 5
# Below this, a timing is noise.
_NOTICEABLE_SECONDS = 0.002 * GROWTH


def _cpu_seconds(work, value):
    gc.disable()
    try:
        began = time.thread_time()
        work(value)
        return time.thread_time() - began
    finally:
        gc.enable()


def is_linear(work, make, size):
    """`make(size)` gives an input. Noise only ever adds time, so each side counts its quickest round."""
    small = large = float("inf")
    for number in range(_ROUNDS):
        # Shorter each time by more than a repeated unit, so that no cache can answer.
        shortened = size - number * size // 50
        small = min(small, GROWTH * _cpu_seconds(work, make(shortened)))
        large = min(large, _cpu_seconds(work, make(shortened * GROWTH)))
        slowdown = large / max(small, _NOTICEABLE_SECONDS)
        # The first round also pays for imports and compiled patterns, which would flatter the large input.
        if slowdown < _PLAINLY_LINEAR and (number or large < _NOTICEABLE_SECONDS):
            break
    return slowdown < _MOST_SLOWDOWN


def repeated(unit, before="", after=""):
    return lambda size: before + unit * (size // len(unit)) + after
