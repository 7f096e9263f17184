"""`hark import`."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from hark.cli.context import in_workspace, json_option, open_api, print_json, workspace_option
from hark.client.destination import Destination
from hark.client.outbox import Outbox
from hark.client.upload import Counts, Upload
from hark.discovery import has_server
from hark.domain import limits
from hark.domain.errors import BadInput
from hark.domain.recordings import RecordedRun
from hark.domain.runs import Scope
from hark.domain.transport import Transport
from hark.formats.importers.files import UnreadableFile, files_in, read_path
from hark.formats.importers.sessions.histories import client_folders
from hark.formats.repositories import aliases_of
from hark.formats.text import GZIP_ERRORS, as_text, uncompressed
from hark.redaction import clean, redact

_SHOWN_PROBLEMS = 200
_HEADER_CHARACTERS = 100_000


def _scope_name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and (not name.strip() or len(name) > limits.NAME_CHARACTERS or redact(name) != name):
        raise click.BadParameter(f"use 1 to {limits.NAME_CHARACTERS} printable characters, and no secret.")
    return name


@click.command("import")
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@click.option("--skill", callback=_scope_name, help="In place of the one that the files name or imply.")
@click.option("--workflow", callback=_scope_name, help="Likewise.")
@click.option("--environment", callback=_scope_name, help="Likewise. Lessons hold within one environment.")
@click.option("--contents", is_flag=True, help="Also send file contents and the output of successful calls.")
@click.option("--yes", "-y", is_flag=True, help="With no FILE, import every history that is found, unasked.")
@workspace_option
@json_option
def import_files(
    paths: Sequence[str], contents: bool, yes: bool, workspace: str | None, as_json: bool, **scope: str | None
) -> None:
    """Learn from recorded runs, in files or folders.

    With no FILE, finds the sessions of Claude Code, Codex, Gemini CLI and OpenCode, and offers them. Also
    reads OpenAI and Anthropic messages, ATIF, OTLP JSON and Hark's own run lines and exports. Importing
    again adds only what is new. `-` is standard input.
    """
    named = [Path("/dev/stdin" if path == "-" else path) for path in paths] or _chosen_histories(yes)
    exports = [path for path in named if _is_export(path)]
    recordings = [path for path in named if path not in exports]
    counts, unreadable, landed_in = Counts(), 0, workspace
    for path in exports:
        landed_in = _restore(path, workspace, counts)
    if recordings:
        landed_in = workspace
        names = {field: name for field, name in scope.items() if name is not None}
        with open_api(workspace, embeds=True, imports=True) as api:
            if workspace is None:
                _deliver_spool(api)
            unreadable = _upload(api, recordings, names, contents, counts)
    if as_json:
        print_json({"runs": counts.runs, "steps": counts.steps, "failures": counts.failures})
    elif unreadable < len(named):
        click.echo(_summary(counts, landed_in))
    if unreadable:
        raise SystemExit(1)


def _chosen_histories(yes: bool) -> list[Path]:
    found = {title: (folder, _size(folder)) for title, folder in client_folders().items()}
    if not any(size for _, size in found.values()):
        raise BadInput(
            "Found no sessions of Claude Code, Codex, Gemini CLI or OpenCode. Name a file or folder."
        )
    chosen = []
    for title, (folder, size) in found.items():
        if size:
            click.echo(f"{title}: {max(size / 1e6, 0.1):,.1f} MB of sessions in {folder}", err=True)
    for title, (folder, size) in found.items():
        try:
            if size and (yes or click.confirm(f"Import {title}'s?", default=True, err=True)):
                chosen.append(folder)
        except click.Abort:
            raise BadInput("Nothing was imported. `hark import --yes` imports them all.") from None
    return chosen


def _is_export(path: Path) -> bool:
    # A pipe can be read only once.
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file, as_text(uncompressed(file)) as text:
            lines = (text.readline(_HEADER_CHARACTERS).strip() for _ in range(100))
            header = json.loads(next(filter(None, lines), ""))
    except (OSError, ValueError, RecursionError, *GZIP_ERRORS):
        return False
    return isinstance(header, dict) and "hark_export" in header


def _restore(path: Path, workspace: str | None, counts: Counts) -> str | None:
    if not has_server():
        raise BadInput(f"{path} is an export, which only the full `hark` can restore. This is hark-client.")
    from hark.cli.data import restore

    restored, workspace = restore(path, workspace)
    counts.known_runs += restored["known_runs"]
    counts.runs += restored["runs"]
    counts.steps += restored["steps"]
    counts.failures += restored["failures"]
    return workspace


class _OpenedDestination(Destination):
    """The hooks' destination, which this command has opened, perhaps without a server."""

    def __init__(self, api: Transport) -> None:
        super().__init__()
        self._api = api

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Any:
        return self._api.request(method, path, body, query)


def _deliver_spool(api: Transport) -> None:
    """What hooks recorded goes first. Arriving after its transcript, it would count a second time."""
    destination = _OpenedDestination(api)
    # A database that is named for this one command is not the one that the hooks meant.
    if destination.url or not os.environ.get("HARK_DATABASE_URL", "").strip():
        Outbox(destination, math.inf, lambda _: None).catch_up(math.inf)


def _upload(
    api: Transport, paths: Sequence[Path], scope: Mapping[str, str], contents: bool, counts: Counts
) -> int:
    """Returns how many of the paths could not be read at all."""
    unreadable = 0
    with _display(paths, counts) as (on_problem, on_bytes):
        upload = Upload(api, counts, on_problem, keep_scope=not scope)
        for path in paths:
            try:
                for run in read_path(path, on_problem, on_bytes, contents=contents):
                    upload.add(_moved(run, scope) if scope else run)
            except UnreadableFile as error:
                on_problem(error.message)
                unreadable += 1
        upload.flush()
    return unreadable


def _moved(run: RecordedRun, names: Mapping[str, str]) -> RecordedRun:
    scope = replace(run.scope, **names)
    aliases = aliases_of(asdict(scope)) if run.aliases else []
    return replace(run, scope=scope, aliases=[Scope(**alias) for alias in aliases])


@contextmanager
def _display(
    paths: Sequence[Path], counts: Counts
) -> Iterator[tuple[Callable[[str], None], Callable[[int], None]]]:
    """Problems and a bar of the bytes read, on standard error."""
    total = sum(map(_size, paths))
    is_shown = total > 0 and sys.stderr.isatty()
    clear_line = "\r\033[K" if is_shown else ""
    bar: Any = click.progressbar(
        length=total,
        label="Importing",
        item_show_func=lambda _: _counted(counts.runs, "new run"),
        hidden=not is_shown,
        file=sys.stderr,
        update_min_steps=total // 500,
    )
    problems = 0

    def on_problem(problem: str) -> None:
        nonlocal problems
        problems += 1
        if problems <= _SHOWN_PROBLEMS or "unknown format" in problem:
            click.echo(clear_line + clean(problem), err=True)

    with bar:
        yield on_problem, bar.update
    if problems > _SHOWN_PROBLEMS:
        click.echo(f"There were {problems:,} problems in all.", err=True)


def _size(path: Path) -> int:
    size = 0
    for file in files_in(path):
        with suppress(OSError):
            size += file.stat().st_size
    return size


def _summary(counts: Counts, workspace: str | None) -> str:
    known = f" Hark already had {_counted(counts.known_runs, 'run')}." if counts.known_runs else ""
    if not counts.runs and not counts.steps:
        return f"Nothing new.{known}" if known else "Nothing new: no run with a tool call was found."
    return (
        f"Imported {_counted(counts.runs, 'run')}, {_counted(counts.steps, 'step')} and "
        f"{_counted(counts.failures, 'failure')}.{known}\n"
        f"See what your agent keeps getting wrong with `{in_workspace('hark lessons', workspace)}`."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
