"""`hark verify`, `hark export` and `hark erase`, and the part of `hark import` that restores an export."""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TextIO

import click

from hark.cli.context import (
    is_from_afar,
    json_option,
    local_access,
    open_api,
    open_as_owner,
    open_store,
    print_json,
    progress,
    workspace_option,
)
from hark.cli.relearn import catch_up
from hark.cli.rendering import counted
from hark.cli.runs import find
from hark.domain.errors import BadInput
from hark.formats.importers.records import RECORD_CHARACTERS, TOO_LONG
from hark.formats.text import GZIP_ERRORS, as_text, uncompressed


@click.command()
@click.option(
    "--digest", "kept", metavar="DIGEST", help="Also check one that an earlier `hark verify` printed."
)
@workspace_option
@json_option
def verify(kept: str | None, workspace: str | None, as_json: bool) -> None:
    """Check that no step was altered, removed or reordered.

    Prints a digest to keep elsewhere. Exits with 1 when it finds a problem.
    """
    from hark.memory.governance import verification

    kept = kept and kept.strip()
    with open_as_owner(workspace) as api:
        found = verification.gathered(
            lambda cursor: api.request("POST", "/v1/verify", {"digest": kept, "cursor": cursor}), kept
        )
    if as_json:
        print_json({"ok": not found.problems, **vars(found)})
    elif found.problems:
        click.echo("\n".join(found.problems))
    else:
        erased = f" ({found.erased_runs:,} erased)" if found.erased_runs else ""
        matches = " The digest that you kept matches." if kept else ""
        click.echo(
            f"Verified {counted(found.runs, 'run')}{erased} and {counted(found.steps, 'step')}.{matches}"
        )
        click.echo(f"Keep this digest elsewhere, and check it later with --digest:\n{found.digest}")
    if found.problems:
        raise SystemExit(1)


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@workspace_option
def export(file: Path | None, workspace: str | None) -> None:
    """Write a whole workspace to FILE, or to standard output.

    A name that ends in .gz is compressed. `hark import` restores it.
    """
    from hark.memory.governance import exports

    # Whole first, so that a failure leaves an earlier export of that name as it was.
    with tempfile.TemporaryFile("w+", encoding="ascii") as draft:
        if is_from_afar():
            with open_api(workspace) as api:
                counts = exports.export_from_pages(
                    lambda cursor: api.request("GET", "/v1/export", query={"cursor": cursor}), draft
                )
        else:
            with open_store() as instance:
                workspace_id = local_access(instance, workspace).workspace_id
                counts = exports.export(instance.maintenance, workspace_id, draft)
        draft.seek(0)
        if file is None or str(file) == "-":
            shutil.copyfileobj(draft, sys.stdout)
        else:
            _replace(file, draft)
    progress(f"Exported {counted(counts['runs'], 'run')} and {counted(counts['steps'], 'step')}.")


def restore(path: Path, workspace: str | None = None) -> tuple[dict[str, int], str | None]:
    """Into the named workspace, else that of HARK_API_KEY, else one named as in the export.

    Gives the counts, and the workspace's name unless it is the key's.
    """
    from hark.memory.governance import exports

    lines = partial(_lines, path)
    name = exports.exported_workspace(lines)
    with open_store() as instance:
        by_key = workspace is None and instance.settings.text("HARK_API_KEY")
        name = workspace or name
        workspace_id = (
            local_access(instance).workspace_id if by_key else instance.services.keys.workspace(name)
        )
        counts = exports.restore(instance.maintenance, workspace_id, lines)
        # An earlier release's memory stands under keys that today's rules would not find.
        catch_up(instance.services.memory, workspace_id)
    if by_key:
        return counts, None
    progress(f"The export is in the workspace {name}. Keys are not exported: `hark keys create` makes one.")
    return counts, name


@click.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", help="Kept in the audit trail.")
@click.option("--yes", is_flag=True, help="Do not ask first. It asks only at a terminal.")
@workspace_option
def erase(references: tuple[str, ...], reason: str | None, yes: bool, workspace: str | None) -> None:
    """Remove runs' content or notes for good, with all that came of them."""
    with open_as_owner(workspace) as api:
        found = [find(api, reference) for reference in references]
        for kind, each in found:
            if kind != "runs" and each["kind"] != "note":
                raise BadInput(f"{each['id']} is a {each['kind']}, which goes when its runs are erased.")
        nouns = ["run" if kind == "runs" else "note" for kind, _ in found]
        if not yes and sys.stdin.isatty():
            what = " and ".join(counted(nouns.count(noun), noun) for noun in dict.fromkeys(nouns))
            click.confirm(f"Erase {what}? This cannot be undone.", abort=True)
        for noun, (kind, each) in zip(nouns, found, strict=True):
            if api.request("POST", f"/v1/{kind}/{each['id']}/erase", {"reason": reason or None})["erased"]:
                click.echo(f"Erased {noun} {each['id']}.")
            else:
                click.echo(f"The {noun} {each['id']} is out of use. The server's next upkeep erases it.")


def _replace(path: Path, text: TextIO) -> None:
    try:
        with ExitStack() as stack:
            draft = stack.enter_context(tempfile.NamedTemporaryFile(dir=path.parent, delete=False))
            stack.callback(Path(draft.name).unlink, missing_ok=True)
            opener = gzip.open if path.suffix == ".gz" else open
            with opener(draft.name, "wt", encoding="ascii") as file:
                shutil.copyfileobj(text, file)
            Path(draft.name).replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from error


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file, as_text(uncompressed(file)) as text:
            for number, line in enumerate(iter(partial(text.readline, RECORD_CHARACTERS + 2), ""), 1):
                if len(line) > RECORD_CHARACTERS + 1:
                    raise BadInput(f"{path}:{number}: {TOO_LONG}. Nothing was imported.")
                yield line
    except (OSError, *GZIP_ERRORS) as error:
        raise BadInput(f"Cannot read {path}: {error}. Nothing was imported.") from error
