"""The tool by which a model says what it learned."""

from hark.client.sdk.runs import Run, possible_runs


def hark_remember(text: str) -> str:
    """Tell later runs what you found out here that would save them work. Use it when Hark asks you to."""
    runs = possible_runs()
    return remember_in(runs[0] if len(runs) == 1 else None, text)


REMEMBER_DESCRIPTION = hark_remember.__doc__


def remember_in(run: Run | None, text: str) -> str:
    if run is None or not text.strip():
        return "Nothing was kept."
    run.learned(text)
    return "Noted."
