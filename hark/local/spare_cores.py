"""Processes for work that would otherwise keep one core busy and the others idle."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

# One process stores what they read, and cannot keep up with more.
_MOST_PROCESSES = 3
SAFE_PATH = "PYTHONSAFEPATH"


@contextmanager
def spare_cores() -> Iterator[Executor | None]:
    """No process starts before it has work. None on one core, and where the system has no semaphores."""
    count = min((os.cpu_count() or 1) - 1, _MOST_PROCESSES)
    with ExitStack() as stack:
        stack.enter_context(spawning_safely())
        pool = None
        if count:
            with suppress(OSError, NotImplementedError):
                pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _begin)
                stack.callback(pool.shutdown, cancel_futures=True)
        yield pool


@contextmanager
def spawning_safely() -> Iterator[None]:
    """multiprocessing starts Python with `-c`, which would import a `signal.py` in the current folder."""
    was_set = SAFE_PATH in os.environ
    os.environ.setdefault(SAFE_PATH, "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ[SAFE_PATH]


def collect_seldom() -> None:
    """Reading runs makes many small objects and few cycles."""
    gc.set_threshold(100_000)


def _begin() -> None:
    # Ctrl-C reaches every process of the terminal, and is the parent's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The pool's processes would wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
