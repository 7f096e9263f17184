"""A workflow's Python, loaded by path as one private package."""

import sys
import traceback
from collections.abc import Callable
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from hark.domain.values import digest
from hark.hosted.workflows.problems import MANIFEST, broken, no_file
from hark.redaction import redact

_IMPORT_FIX = "Install the package beside Hark, or write `from .name import ...` for a file of this folder."


def load_function(folder: Path, key: str, reference: str) -> Callable[..., Any]:
    """`reference` is "file.py:function", found under `key` of the folder's workflow.toml."""
    file, _, name = reference.partition(":")
    if not (folder / file).is_file():
        raise broken(folder / MANIFEST, key, no_file(Path(file).name))
    try:
        module = import_module(f"{_package(folder)}.{file.removesuffix('.py').replace('/', '.')}")
    except (Exception, SystemExit) as error:
        place, line = _origin(error, folder) or (folder / file, None)
        fix = _IMPORT_FIX if isinstance(error, ImportError) else "Mend the code."
        cause = redact(f"Importing it failed with {type(error).__name__}: {error}.")
        raise broken(place, f"line {line}" if line else "", f"{cause} {fix}") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise broken(
            folder / MANIFEST, key, f"{file} has no function {name}. Define it, or correct the name."
        )
    return function


def _package(folder: Path) -> str:
    # An edit gives a new name, so a running server sees it.
    versions = sorted((file.name, file.stat().st_mtime_ns) for file in folder.glob("*.py") if file.is_file())
    name = f"_hark_workflow_{digest(folder, versions)[:16]}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules.setdefault(name, module_from_spec(spec))
        invalidate_caches()
    return name


def _origin(error: BaseException, folder: Path) -> tuple[Path, int | None] | None:
    """The last line of the workflow's own that the error passed through."""
    places = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno))
    return next((place for place in reversed(places) if place[0].is_relative_to(folder)), None)
