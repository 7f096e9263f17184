"""Walks files and folders, and hands each record to the reader that recognises it."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from hark.domain.errors import BadInput
from hark.domain.recordings import RecordedRun
from hark.formats.importers.atif import Atif
from hark.formats.importers.claude_code import ClaudeCode
from hark.formats.importers.messages import Messages
from hark.formats.importers.otlp import Otlp
from hark.formats.importers.reader import BadRecord, Reader
from hark.formats.importers.records import DAMAGED, END_OF_ARRAY, Records
from hark.formats.importers.run_lines import RunLines
from hark.formats.importers.text import text_chunks
from hark.formats.privacy import without_file_contents, without_quoted_contents

_READERS: tuple[type[Reader], ...] = (ClaudeCode, Atif, Otlp, RunLines, Messages)
_FORMATS = "run lines, Claude Code transcripts, OpenAI and Anthropic messages, ATIF and OTLP JSON"
# A file with this many bad lines before any known record is of some other kind.
_MOST_EARLY_PROBLEMS = 1000


class UnreadableFile(BadInput):
    """Nothing could be read from it."""


class UnknownFormat(UnreadableFile):
    pass


def read_runs(paths: Iterable[Path], on_problem: Callable[[str], None]) -> Iterator[RecordedRun]:
    """Every run in these files and folders, in order. What cannot be read is reported and passed over."""
    for path in paths:
        try:
            yield from read_path(path, on_problem)
        except UnreadableFile as error:
            on_problem(error.message)


def files_in(path: Path) -> Iterator[Path]:
    """A folder's own files come first, which puts a transcript before those of its subagents."""
    if not path.is_dir():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if name != ".git")
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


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
        except UnknownFormat:
            unknown.append(str(file.relative_to(path)))
        except UnreadableFile as error:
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
        self._readers = [reader(str(path), self._report_here) for reader in _READERS]

    def runs(self, on_bytes: Callable[[int], None]) -> Iterator[RecordedRun]:
        self._records = Records(text_chunks(self._path, self._report_here, on_bytes), self._report)
        empty = True
        try:
            for record in self._records:
                empty = empty and record is END_OF_ARRAY
                yield from self._read(record)
        except OSError as error:
            raise UnreadableFile(f"{self._path}: cannot be read ({error.strerror}).") from error
        if self._early_problems is None:
            for reader in self._readers:
                yield from self._finished(reader, reader.end_of_file())
        elif empty and not self._early_problems:
            self._on_problem(f"{self._path}: holds no records")
        elif empty and DAMAGED in self._early_problems[0]:
            raise UnreadableFile(f"{self._early_problems[0]}. The file holds no whole record.")
        else:
            raise self._unknown_format()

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
                yield run if self._contents or isinstance(reader, RunLines) else _without_contents(run)
        except BadRecord as error:
            self._report_here(str(error))
        except RecursionError:
            self._report_here("the record is nested too deeply")

    def _report_here(self, reason: str) -> None:
        self._report(self._records.line, reason)

    def _report(self, line: int, reason: str) -> None:
        problem = f"{self._path}:{line}: {reason}"
        if self._early_problems is None:
            self._on_problem(problem)
        elif len(self._early_problems) < _MOST_EARLY_PROBLEMS:
            self._early_problems.append(problem)
        else:
            raise self._unknown_format()

    def _unknown_format(self) -> UnknownFormat:
        first = f" The first fault is at {self._early_problems[0]}." if self._early_problems else ""
        return UnknownFormat(f"{self._path}: unknown format. Hark reads {_FORMATS}.{first}")


def _without_contents(run: RecordedRun) -> RecordedRun:
    steps = []
    for step in run.steps:
        tool, arguments = step.call.tool, step.call.arguments
        output = "" if step.result.ok else without_quoted_contents(tool, arguments, step.result.output)
        call = replace(step.call, arguments=without_file_contents(tool, arguments))
        steps.append(replace(step, call=call, result=replace(step.result, output=output)))
    # An agent's closing words often quote what it read.
    return replace(run, steps=steps, summary=None)
