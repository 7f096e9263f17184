import threading
from concurrent.futures import Future
from queue import SimpleQueue

import pytest

from hark.domain.deadlines import in_time


def test_the_works_own_timeout_is_not_taken_for_lateness():
    def work():
        raise TimeoutError("its own")

    outcome = in_time(work, 600)
    with pytest.raises(TimeoutError, match="its own"):
        outcome()


def test_only_a_late_result_is_discarded():
    go, discarded = threading.Event(), SimpleQueue()
    assert in_time(lambda: "prompt", float("inf"), discard=discarded.put)() == "prompt"
    assert in_time(lambda: go.wait() and "late", -1, discard=discarded.put) is None
    go.set()
    assert discarded.get(timeout=200) == "late"


def test_the_wait_ends_when_it_is_called_off():
    never, called_off = threading.Event(), Future()
    assert in_time(lambda: called_off.set_result(None) or never.wait(), 600, unless=called_off) is None
    never.set()
