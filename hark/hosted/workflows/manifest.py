"""Reads a folder's workflow.toml, and finds the mistakes that need nothing run."""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from hark.domain.values import JsonObject
from hark.hosted.tools.commands import CommandTool
from hark.hosted.tools.declarations import Declaration
from hark.hosted.tools.tables import Mistake, unknown, within
from hark.hosted.workflows.drafts import Draft, read_draft
from hark.hosted.workflows.format import Manifest
from hark.hosted.workflows.problems import (
    MANIFEST,
    BrokenWorkflow,
    Problem,
    broken,
    is_file,
    no_file,
    read_text,
)
from hark.hosted.workflows.procedure_format import ProcedureTable
from hark.hosted.workflows.skills import skill_file


def read_manifest(folder: Path) -> Manifest:
    return parse_manifest(folder / MANIFEST, read_text(folder / MANIFEST))


def parse_manifest(file: Path, text: str) -> Manifest:
    draft = parse_draft(file, text)
    if draft.mistakes:
        raise broken_workflow(file, draft.mistakes)
    return draft.manifest


@lru_cache(maxsize=64)
def parse_draft(file: Path, text: str) -> Draft:
    """Raises only for what is not TOML."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).removesuffix(")").partition(" (at ")
        raise broken(file, place, f"This is not TOML: {cause}. {_syntax_fix(cause, place, text)}") from None
    draft = read_draft(document)
    draft.mistakes += filter(draft.is_independent, _mistakes(draft.manifest))
    return draft


def broken_workflow(file: Path, mistakes: Iterable[Mistake]) -> BrokenWorkflow:
    """Keys count the items of a list from 1, as a reader of the file does: examples[2].task."""
    return BrokenWorkflow(
        [
            Problem(file, re.sub(r"\.(\d+)(?=\.|$)", lambda m: f"[{int(m[1]) + 1}]", key), text)
            for key, text in mistakes
        ]
    )


def require_files(folder: Path, manifest: Manifest) -> None:
    skills = {
        f"environments.{name}.skill" if each.skill else "skill": manifest.skill_of(name)
        for name, each in manifest.environments.items()
    }
    files = {key: skill_file(folder / skill) for key, skill in skills.items() if isinstance(skill, str)}
    files |= {key: folder / reference.partition(":")[0] for key, reference in manifest.functions().items()}
    missing = [(key, no_file(file.name)) for key, file in files.items() if not is_file(file)]
    if missing:
        raise broken_workflow(folder / MANIFEST, missing)


def _syntax_fix(cause: str, place: str, text: str) -> str:
    if re.search("overwrite|twice", cause):
        return "Give each key and table once."
    if at := re.fullmatch(r"line (\d+), column (\d+)", place):
        rest = text.split("\n")[int(at[1]) - 1][int(at[2]) - 1 :]
        if rest.startswith("```"):
            return "Remove the Markdown fence."
        if not rest[:1].isascii():
            return f"Retype the {unicodedata.name(rest[0], 'character').lower()} there in plain ASCII."
    return "Put text in quotes, and a regular expression in 'single' ones."


def _mistakes(manifest: Manifest) -> Iterator[Mistake]:
    for name, tool in manifest.tools.items():
        if isinstance(tool, Declaration):
            yield from within(f"tools.{name}", tool.mistakes())
    for name, server in manifest.mcp.items():
        yield from within(f"mcp.{name}", server.mistakes())
    for name, count in Counter(manifest.tool_names()).items():
        if count > 1:
            yield "mcp", f"Two tools are named {name}. Give the server a prefix."
    yield from _environment_mistakes(manifest)
    if manifest.verify:
        yield from within("verify", manifest.verify.mistakes(manifest.tools))
        for name, tool in manifest.tools.items():
            if name in manifest.verify.runners and (not isinstance(tool, CommandTool) or tool.parameters):
                yield (
                    f"tools.{name}",
                    "[verify] runs the tests with it. Make it a command without parameters.",
                )
    if manifest.model == "explains" and manifest.procedure is None:
        yield "model", "There is no procedure whose answer it could explain. Declare one, or remove this."
    if isinstance(manifest.procedure, ProcedureTable):
        yield from within("procedure", manifest.procedure.mistakes())
        # What an adapter offers is known only once it is opened.
        if not any(each.adapter for each in manifest.environments.values()):
            schemas: dict[str, JsonObject | None] = dict.fromkeys(manifest.tool_names())
            yield from within("procedure", manifest.procedure.call_mistakes(schemas))


def _environment_mistakes(manifest: Manifest) -> Iterator[Mistake]:
    declared = [*manifest.tools, *manifest.mcp]
    for name, each in manifest.environments.items():
        key = f"environments.{name}"
        yield from unknown(f"{key}.tools", each.tools or (), declared, "tool or MCP server")
        if not each.adapter and not (declared if each.tools is None else each.tools):
            yield key, "It has no tools. Declare one, as in [tools.read_log], or give it an adapter."
        if each.writes and not each.adapter:
            yield (
                f"{key}.writes",
                "It lists an adapter's tools. For a declared tool, set writes = true on the tool.",
            )
    for position, example in enumerate(manifest.examples):
        key = f"examples.{position}"
        yield from unknown(
            f"{key}.environment", filter(None, [example.environment]), manifest.environments, "environment"
        )
        if example.folder and example.stage:
            yield key, "Both folder and stage give it a target. Keep one."
    if demo := manifest.demo:
        yield from unknown("demo.environment", [demo.environment], manifest.environments, "environment")
        if demo.environment in manifest.environments and not manifest.environments[demo.environment].target:
            yield (
                f"environments.{demo.environment}.target",
                "The demo passes its database here. Name a secret.",
            )
