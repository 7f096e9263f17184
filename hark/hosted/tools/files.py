"""Reads, lists and searches the files under a root."""

import errno
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.formats.text import as_text
from hark.hosted.tools.arguments import Parameter, Signature
from hark.hosted.tools.declarations import Declaration, Site
from hark.hosted.tools.output import fit
from hark.hosted.tools.paths import confined, is_private
from hark.hosted.tools.toolbox import timed_out

_NOT_WALKED = {"node_modules", "__pycache__", ".venv", "venv", ".tox", ".mypy_cache", ".ruff_cache"}
_LINE_CHARACTERS = 2000
_GLOB = {"description": "Which paths, as in *.py or src/*; * also matches /", "default": "*"}
_PARAMETERS: dict[str, dict[str, JsonObject]] = {
    "read": {
        "path": {"description": "The file's path from the root"},
        "start": {
            "description": "The first line; negative counts from the end",
            "type": "integer",
            "default": 1,
        },
        "lines": {
            "description": "How many lines",
            "type": "integer",
            "minimum": 1,
            "maximum": 5000,
            "default": 200,
        },
    },
    "list": {"glob": _GLOB},
    "search": {"text": {"description": "Text to find, in any case; not a pattern"}, "glob": _GLOB},
}


class FilesTool(Declaration):
    files: Literal["read", "list", "search"] = Field(description="one of those")
    include: list[str] = Field(["*"], min_length=1, description='the paths allowed, as in ["logs/*.log"]')

    def signature(self, name: str) -> Signature:
        return Signature(
            name, {key: Parameter(**table).field for key, table in _PARAMETERS[self.files].items()}
        )

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> Any:
        root, deadline = site.root, _Deadline(seconds)
        if self.files == "read":
            return self._read(root, arguments, site.output_characters, deadline)
        paths = (path for path in self._walk(root, deadline) if fnmatchcase(path, arguments["glob"]))
        if self.files == "list":
            return fit("files", paths, site.output_characters)
        return fit("matches", _search(root, paths, arguments["text"], deadline), site.output_characters)

    def probe(self, site: Site, seconds: float) -> str:
        if next(self._walk(site.root, _Deadline(seconds)), None) is None:
            raise ToolError("No file under the target matches include.", kind="missing")
        return "the folder has files to read"

    def _includes(self, path: str) -> bool:
        return any(fnmatchcase(path, pattern) for pattern in self.include)

    def _read(self, root: Path, arguments: JsonObject, characters: int, deadline: "_Deadline") -> str:
        path, start = arguments["path"], arguments["start"]
        file = confined(root, path)
        if not self._includes(file.relative_to(root).as_posix()):
            message = f"Access denied to '{path}': the tool reads only {', '.join(self.include)}."
            raise ToolError(message, kind="denied", code="not_included")
        try:
            file.stat()
            if not file.is_file() or _is_binary(file):
                raise ToolError(f"'{path}' is not a text file.", kind="invalid", code="not_text")
            first = max(0, sum(1 for _ in _lines(file, deadline)) + start if start < 0 else start - 1)
            chosen = islice(_lines(file, deadline), first, None)
            kept: list[str] = []
            for line in chosen:
                characters -= len(line) + 1
                if len(kept) == arguments["lines"] or (kept and characters < 100):
                    kept.append(f"[... more from line {first + len(kept) + 1} ...]")
                    break
                kept.append(line)
            return "\n".join(kept)
        except OSError as error:
            kind = {errno.ENOENT: "missing", errno.ENOTDIR: "missing", errno.EACCES: "denied"}.get(
                error.errno or 0
            )
            code = errno.errorcode.get(error.errno or 0)
            raise ToolError(f"{error.strerror}: '{path}'", kind=kind or "invalid", code=code) from None

    def _walk(self, root: Path, deadline: "_Deadline") -> Iterator[str]:
        """Nearest first, so that a cut listing still shows the top. Links are not followed."""
        folders = [root]
        for folder in folders:
            deadline.check()
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in sorted(entries, key=lambda each: each.name):
                    path = Path(entry.path).relative_to(root).as_posix()
                    if is_private(entry.name):
                        continue
                    if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_WALKED:
                        folders.append(Path(entry.path))
                    elif entry.is_file(follow_symlinks=False) and self._includes(path):
                        yield path


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise timed_out(self._seconds)


def _is_binary(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"\0" in stream.read(4096)


def _lines(file: Path, deadline: _Deadline) -> Iterator[str]:
    """A very long line is cut, and never held whole."""
    with file.open("rb") as content, as_text(content) as stream:
        while line := stream.readline(_LINE_CHARACTERS):
            rest, cut = line, False
            while rest and not rest.endswith("\n"):
                deadline.check()
                rest = stream.readline(1_000_000)
                cut = cut or bool(rest.strip())
            deadline.check()
            yield f"{line} [...]" if cut else line.removesuffix("\n")


def _search(root: Path, paths: Iterable[str], text: str, deadline: _Deadline) -> Iterator[JsonObject]:
    for path in paths:
        with suppress(OSError):
            for number, line in enumerate(
                () if _is_binary(root / path) else _lines(root / path, deadline), 1
            ):
                if text.casefold() in line.casefold():
                    yield {"path": path, "line": number, "text": line.strip()[:300]}
