"""Walks files and folders, and hands each record to the reader that recognises it."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from io import BufferedReader
from pathlib import Path

from hark.domain.errors import BadInput
from hark.domain.recordings import RecordedRun
from hark.formats.importers.atif import Atif
from hark.formats.importers.messages import Messages
from hark.formats.importers.otlp import Otlp
from hark.formats.importers.payloads import is_known_by_its_calls, without_contents
from hark.formats.importers.reader import Reader
from hark.formats.importers.records import DAMAGED, END_OF_ARRAY, TOO_LONG, Records
from hark.formats.importers.run_lines import RunLines
from hark.formats.importers.sessions.claude_code import ClaudeCode
from hark.formats.importers.sessions.codex import Codex
from hark.formats.importers.sessions.gemini_cli import GeminiCli
from hark.formats.importers.sessions.histories import is_side_file, session_places
from hark.formats.importers.sessions.opencode import OpenCode, exported_sessions
from hark.formats.importers.values import BadRecord
from hark.formats.text import GZIP_ERRORS, as_text, uncompressed

_READERS: tuple[type[Reader], ...] = (GeminiCli, ClaudeCode, Codex, OpenCode, Atif, Otlp, RunLines, Messages)
_FORMATS = (
    "run lines, the sessions of Claude Code, Codex, Gemini CLI and OpenCode, OpenAI and Anthropic messages, "
    "ATIF and OTLP JSON"
)
_CHUNK_CHARACTERS = 1 << 13
# A file with this many bad lines before any known record is of some other kind.
_MOST_EARLY_PROBLEMS = 1000


class UnreadableFile(BadInput):
    """Nothing could be read from it."""


class UnknownFormat(UnreadableFile):
    pass


def read_runs(
    paths: Iterable[Path], on_problem: Callable[[str], None], *, contents: bool = True
) -> Iterator[RecordedRun]:
    """Every run in these files and folders, in order, less the repeats that a server would not store.

    What cannot be read is reported and passed over.
    """
    seen: set[object] = set()
    for path in paths:
        try:
            for run in read_path(path, on_problem, contents=contents):
                if new := _unseen(run, seen):
                    yield new
        except UnreadableFile as error:
            on_problem(error.message)


def _unseen(run: RecordedRun, seen: set[object]) -> RecordedRun | None:
    if not (run.partial and run.steps):
        whole = (run.id, run.scope, run.outcome, run.steps[-1].id if run.steps else None)
        is_new = whole not in seen
        seen.add(whole)
        return run if is_new else None
    holder = None if is_known_by_its_calls(run) else run.id
    steps = [step for step in run.steps if (holder, step.id) not in seen]
    seen.update((holder, step.id) for step in steps)
    return replace(run, steps=steps) if steps else None


def files_in(path: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    """Follows links, and gives a file once. A folder that cannot be listed is given too, to be reported."""
    visited = set() if visited is None else visited
    if (real := Path(os.path.realpath(path))) in visited:
        return
    visited.add(real)
    if not os.path.isdir(path):  # noqa: PTH112
        yield path
        return
    try:
        if (entries := session_places(path)) is None:
            # Its own files come first, which puts a transcript before those of its subagents.
            entries = sorted(path.iterdir(), key=lambda entry: (entry.is_dir(), entry.name))
        # To open a pipe would be to wait for ever.
        entries = [e for e in entries if e.name != ".git" and not (e.is_fifo() or e.is_socket())]
    except OSError:
        yield path
        return
    for entry in entries:
        yield from files_in(entry, visited)


def read_path(
    path: Path,
    on_problem: Callable[[str], None],
    on_bytes: Callable[[int], None] = lambda count: None,
    *,
    contents: bool = True,
) -> Iterator[RecordedRun]:
    """Raises `UnreadableFile` when nothing at the path can be read."""
    if not path.is_dir():
        yield from _File(path, on_problem, contents).runs(on_bytes)
        return
    unknown = []
    known = 0
    for file in files_in(path):
        try:
            yield from _File(file, on_problem, contents).runs(on_bytes)
            known += 1
        except UnreadableFile as error:
            if is_side_file(file):
                continue
            if isinstance(error, UnknownFormat):
                unknown.append(str(file.relative_to(path)))
            else:
                on_problem(error.message)
    names = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if len(unknown) > 3 else "")
    if not known:
        found = f"unknown format in {names}" if unknown else "no files to read"
        raise UnknownFormat(f"{path}: {found}. Hark reads {_FORMATS}.")
    if unknown:
        on_problem(f"{path}: passed over {names} (unknown format)")


class _File:
    def __init__(self, path: Path, on_problem: Callable[[str], None], contents: bool) -> None:
        self._path = path
        self._on_problem = on_problem
        self._contents = contents
        # Held back until a record is recognised: an unknown file gets one message, not one a line.
        self._early_problems: list[str] | None = []
        self._records: Records | None = None
        self._readers = [reader(str(path), self._report_here) for reader in _READERS]

    def runs(self, on_bytes: Callable[[int], None]) -> Iterator[RecordedRun]:
        empty = True
        try:
            with self._path.open("rb") as file:
                is_database = file.peek(16).startswith(b"SQLite format 3")
                for record in self._sessions(on_bytes) if is_database else self._parsed(file, on_bytes):
                    empty = empty and record is END_OF_ARRAY
                    yield from self._read(record)
        except OSError as error:
            raise UnreadableFile(f"{self._path}: cannot be read ({error.strerror}).") from error
        if self._early_problems is None:
            for reader in self._readers:
                yield from self._finished(reader, reader.end_of_file())
        elif empty and not self._early_problems:
            if not is_side_file(self._path):
                self._on_problem(f"{self._path}: holds no records")
        elif empty and any(fault in self._early_problems[0] for fault in (DAMAGED, TOO_LONG)):
            raise UnreadableFile(f"{self._early_problems[0]}. The file holds no whole record.")
        else:
            raise self._unknown_format()

    def _parsed(self, file: BufferedReader, on_bytes: Callable[[int], None]) -> Records:
        self._records = Records(self._chunks(file, on_bytes), self._report)
        return self._records

    def _chunks(self, file: BufferedReader, on_bytes: Callable[[int], None]) -> Iterator[str]:
        reported = 0
        try:
            with as_text(uncompressed(file)) as text:
                while chunk := text.read(_CHUNK_CHARACTERS):
                    if file.seekable() and file.tell() > reported:
                        on_bytes(file.tell() - reported)
                        reported = file.tell()
                    yield chunk
        except GZIP_ERRORS:
            self._report_here("the gzip data is cut off or damaged here; what came before is kept")

    def _sessions(self, on_bytes: Callable[[int], None]) -> Iterator[object]:
        try:
            yield from exported_sessions(self._path)
        except sqlite3.Error as error:
            if str(error).startswith("no such table"):
                raise self._unknown_format() from error
            raise UnreadableFile(f"{self._path}: cannot be read ({error}).") from error
        on_bytes(self._path.stat().st_size)

    def _read(self, record: object) -> Iterator[RecordedRun]:
        if record is END_OF_ARRAY:
            for reader in self._readers:
                yield from self._finished(reader, reader.end_of_array())
            return
        if isinstance(record, list):
            record = {"messages": record}
        if not isinstance(record, dict):
            self._report_here("a record must be a JSON object")
            return
        for reader in self._readers:
            if reader.recognises(record):
                for problem in self._early_problems or ():
                    self._on_problem(problem)
                self._early_problems = None
                yield from self._finished(reader, reader.read(record))
                return

    def _finished(self, reader: Reader, runs: Iterable[RecordedRun]) -> Iterator[RecordedRun]:
        try:
            for run in runs:
                yield run if self._contents or isinstance(reader, RunLines) else without_contents(run)
        except BadRecord as error:
            self._report_here(str(error))
        except RecursionError:
            self._report_here("the record is nested too deeply")

    def _report_here(self, reason: str) -> None:
        self._report(self._records.line if self._records else None, reason)

    def _report(self, line: int | None, reason: str) -> None:
        problem = f"{self._path}:{line}: {reason}" if line else f"{self._path}: {reason}"
        if self._early_problems is None:
            self._on_problem(problem)
        elif len(self._early_problems) < _MOST_EARLY_PROBLEMS:
            self._early_problems.append(problem)
        else:
            raise self._unknown_format()

    def _unknown_format(self) -> UnknownFormat:
        first = f" The first fault is at {self._early_problems[0]}." if self._early_problems else ""
        return UnknownFormat(f"{self._path}: unknown format. Hark reads {_FORMATS}.{first}")
