"""The places where the agent works. Whoever tunes Hark on the trial should not read this package."""

from importlib import import_module

from benchmarks.trial.place import Place

NAMES = ("repository", "service", "warehouse", "operations", "pipeline", "monorepo")


def load(name: str, changed: bool) -> Place:
    place: Place = import_module(f"{__name__}.{name}").PLACE(changed)
    return place
