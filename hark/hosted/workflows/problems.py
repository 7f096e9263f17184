"""Mistakes in a workflow's files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hark.domain.errors import BadInput, Unavailable
from hark.formats.text import decode
from hark.redaction import clean

MANIFEST = "workflow.toml"
_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Problem:
    file: Path
    # A dotted key, a line, or "" for the whole file.
    key: str
    # The cause, then the fix.
    message: str

    def __str__(self) -> str:
        place = f"{self.file.parent.name}/{self.file.name}"
        return clean(f"{place}, {self.key}: {self.message}" if self.key else f"{place}: {self.message}")


class BrokenWorkflow(BadInput):
    code = "broken_workflow"

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def broken(file: Path, key: str, message: str) -> BrokenWorkflow:
    return BrokenWorkflow([Problem(file, key, message)])


def no_file(name: str) -> str:
    return f"There is no file {name}. Create it, or correct the path."


def is_file(path: Path) -> bool:
    """Also false for a path that is too long or may not be looked at."""
    return os.path.isfile(path)  # noqa: PTH113


def read_text(file: Path) -> str:
    try:
        if not is_file(file):
            raise broken(file, "", "There is no such file. Create it, or correct the path that names it.")
        if file.stat().st_size > _FILE_BYTES:
            raise broken(file, "", "The file is over 1 MB. Make it smaller.")
        return decode(file.read_bytes())
    except OSError as error:
        raise broken(
            file, "", f"The file cannot be read ({error.strerror}). Check its permissions."
        ) from None


class NoTarget(BadInput):
    code = "no_target"


class Unreachable(Unavailable):
    """A system that is away, with the key that names it."""

    def __init__(self, cause: BrokenWorkflow) -> None:
        super().__init__(cause.message)
        self.problems = cause.problems
