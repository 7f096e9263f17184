import time


def eventually(look, seconds=240, every=0.02):
    """What `look` gives, once that is true. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return found
