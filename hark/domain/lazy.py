"""Lets a package export names that a cold start need not import."""

import sys
from collections.abc import Callable
from importlib import import_module


def on_first_use(package: str, *modules: str) -> Callable[[str], object]:
    """A `__getattr__` that finds a name of the package's `__all__` in the first of these modules with it."""

    def find(name: str) -> object:
        if name in sys.modules[package].__all__:
            for module in (import_module(f"{package}.{each}") for each in modules):
                if hasattr(module, name):
                    setattr(sys.modules[package], name, getattr(module, name))
                    return getattr(module, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
