"""`hark sync`."""

import os
from collections.abc import Iterable
from difflib import unified_diff
from pathlib import Path

import click

from hark.cli.context import every_item, open_api, workspace_option
from hark.cli.experience import one_scope
from hark.domain.errors import BadInput
from hark.domain.transport import Transport
from hark.domain.values import JsonObject
from hark.formats.repositories import shared_scope
from hark.formats.synced_block import with_block
from hark.redaction.personal import mask_personal
from hark.redaction.places import mask_places

_CHARACTERS = 3_000
_FEWEST_RUNS = 2
_HEADING = "## What earlier runs found out\n\n`hark sync` writes this block, and replaces any edit to it."
_SECTIONS = {"fact": "Facts:", "recipe": "These work:", "lesson": "Mistakes to avoid:"}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if the block is out of date.")
@click.option("--skill")
@click.option("--workflow")
@click.option("--environment", help="[default: this repository's, or the only one]")
@workspace_option
def sync(file: Path, check: bool, workspace: str | None, **stated: str | None) -> None:
    """Keep a block of an AGENTS.md or SKILL.md equal to what is known.

    It has the approved facts, and the lessons and recipes that two runs bear out.
    """
    with open_api(workspace) as api:
        scope = _scope(api, stated, file)
        body = block_of(every_item(api, "/v1/memories", {**scope, "state": "in_use"}))
    try:
        # So that whatever else the file holds is written back byte for byte.
        before = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
        if "\0" in before:
            raise BadInput("It is not UTF-8 text. Save it as UTF-8.")
        after = with_block(before, body)
        if after != before and not check:
            file.write_bytes(after.encode(errors="surrogateescape"))
    except OSError as error:
        raise BadInput(f"Cannot use {file}: {error.strerror}.") from error
    except BadInput as error:
        raise BadInput(f"{file}: {error.message}") from error
    if after == before:
        click.echo(f"{file} is up to date.")
    elif check:
        lines = unified_diff(before.splitlines(), after.splitlines(), str(file), "known", lineterm="", n=0)
        click.echo("\n".join([*lines, f"{file} is out of date. `hark sync` without --check mends it."]))
        raise SystemExit(1)
    else:
        click.echo(f"Updated {file}.")


def block_of(memories: Iterable[JsonObject]) -> str:
    """The costliest that fit, without figures and in a fixed order: one more run should change nothing."""
    chosen: dict[str, set[str]] = {kind: set() for kind in _SECTIONS}
    room = _CHARACTERS
    for memory in sorted(
        filter(_belongs, memories), key=lambda each: (not each["pinned"], each["kind"] != "fact")
    ):
        line = "- " + mask_places(mask_personal(memory["text"]))
        if len(line) < room and line not in chosen[memory["kind"]]:
            chosen[memory["kind"]].add(line)
            room -= len(line) + 1
    sections = (
        "\n".join([f"{_SECTIONS[kind]}\n", *sorted(lines)]) for kind, lines in chosen.items() if lines
    )
    return "\n\n".join([_HEADING, *sections])


def _scope(api: Transport, stated: dict[str, str | None], file: Path) -> JsonObject:
    here = shared_scope(str(file.absolute().parent) if file.parent.is_dir() else os.curdir)
    if not any(stated.values()) and api.request("GET", "/v1/scopes", query=here)["items"]:
        return here
    scope = one_scope(api, stated)
    # A misspelt name would otherwise empty the block.
    if not api.request("GET", "/v1/scopes", query=scope)["items"]:
        raise BadInput("No known scope matches. Names are compared exactly, and `hark runs` shows them.")
    return scope


def _belongs(memory: JsonObject) -> bool:
    """Nothing that is one user's or one machine's, disputed, or short of a held command."""
    is_common = not memory["user"] and (memory["machines"] is None or "" in memory["machines"])
    if not is_common or not memory["text"] or memory["kind"] not in _SECTIONS:
        return False
    if memory["state"] != "active" and memory["kind"] != "lesson":
        return False
    if memory["kind"] == "fact":
        return bool(memory["approved"])
    is_chosen = any(memory[name] for name in ("pinned", "reworded", "approved", "promoted_from"))
    return is_chosen or bool(memory["runs"] >= _FEWEST_RUNS)
