"""Agent Skills, loaded as leniently as published ones need. Departures from the specification are noted."""

import hashlib
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hark.domain.values import JsonObject, digest
from hark.domain.workflows import Skill, ToolSpec
from hark.formats.synced_block import without_block
from hark.hosted.tools.arguments import Parameter, Signature, invalid
from hark.hosted.tools.toolbox import Tool
from hark.hosted.workflows.problems import Problem, broken, is_file, read_text
from hark.redaction import clean

_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
REFERENCE_TOOL = "read_skill_reference"
SKILL_NAME = r"^[a-z0-9]+(-[a-z0-9]+)*$"


@dataclass(frozen=True)
class LoadedSkill:
    skill: Skill
    # Files that a model may ask for, by their path from the Skill's folder.
    references: Sequence[str]
    read_reference: Callable[[str], str]
    departures: Sequence[Problem] = ()


def skill_file(path: Path) -> Path:
    """The path may name the Skill's folder, and the file may be in lower case."""
    candidates = (path, path / "SKILL.md", path / "skill.md", path.parent / path.name.lower())
    return next(filter(is_file, candidates), path)


def load_skill(path: Path) -> LoadedSkill:
    file = skill_file(path)
    text = read_text(file)
    references = {name: read_text(each) for name, each in _references(file, text).items()}
    fingerprint = hashlib.sha256(without_block(text).encode()).hexdigest()
    skill, departures = parse_skill(
        text,
        file,
        digest(fingerprint, {name: without_block(each) for name, each in references.items()})
        if references
        else fingerprint,
    )
    return LoadedSkill(skill, list(references), references.__getitem__, departures)


def linked_files(text: str) -> list[str]:
    """The Markdown files in the Skill's own folder that it links to."""
    links = re.findall(
        r"\]\((?:\./)?((?:[\w-][\w.-]{0,99}/){0,5}[\w-][\w.-]{0,99}\.md)(?:#[^)]{0,200})?\)", text
    )
    return sorted(set(links) - {"SKILL.md"})


def reference_tool(loaded: LoadedSkill, characters: int) -> Tool:
    """References stay out of the prompt until a model asks for one."""
    signature = Signature(
        REFERENCE_TOOL,
        {
            "path": Parameter.model_validate({"enum": list(loaded.references)}).field,
            "page": Parameter.model_validate({"type": "integer", "minimum": 1, "default": 1}).field,
        },
    )
    size = int(characters * 0.9)

    def run(arguments: JsonObject, seconds: float) -> str:
        asked = signature.parse(arguments)
        text, page = loaded.read_reference(asked["path"]), asked["page"]
        pages = max(1, math.ceil(len(text) / size))
        if page > pages:
            raise invalid(f"The last page is {pages}.")
        return text[(page - 1) * size : page * size] + (f"\n[page {page} of {pages}]" if pages > 1 else "")

    description = "Read one of the Skill's reference files. It is guidance, and no evidence about the system."
    return Tool(ToolSpec(REFERENCE_TOOL, description, signature.schema), run)


def parse_skill(text: str, file: Path, fingerprint: str) -> tuple[Skill, list[Problem]]:
    text = clean(text)
    match = _FRONTMATTER.match(text)
    fields = _fields(match[1]) if match else {}
    instructions = (text[match.end() :] if match else text).strip()
    name, description = (" ".join(str(fields.get(key) or "").split()) for key in ("name", "description"))
    if not instructions and not description:
        raise broken(file, "", "The Skill is empty. Write what an agent should do.")

    notes = [
        (key, "The specification has no such key. Move it under metadata.")
        for key in fields
        if key not in _KEYS
    ]
    if not name:
        notes.append(("name", "It is missing, so the folder's name is used. Add it between two --- lines."))
    elif len(name) > 64 or not re.fullmatch(SKILL_NAME, name):
        notes.append(
            ("name", "Other agents may refuse it. Use up to 64 lowercase letters, digits and hyphens.")
        )
    elif name != file.parent.name:
        notes.append(("name", f"Other agents expect the folder's name. Rename the folder to {name}."))
    if not description:
        notes.append(("description", "It is missing. Say what the Skill does and when to use it."))
    elif len(description) > 1024:
        notes.append(("description", "It is over 1,024 characters. Shorten it."))
    if instructions.count("\n") > 500:
        notes.append(("", "It is over 500 lines, sent with every turn. Move detail into references/."))
    skill = Skill((name or file.parent.name)[:200], description, instructions, fingerprint)
    return skill, [Problem(file, key, message) for key, message in notes]


def _fields(frontmatter: str) -> dict[str, Any]:
    import yaml

    try:
        # The base loader keeps every value as text, so `name: no` is not False.
        fields = yaml.load(frontmatter, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = None
    if isinstance(fields, dict):
        return {str(key): value if isinstance(value, str) else None for key, value in fields.items()}
    # Most often an unquoted colon in the description: a key runs to the next unindented line.
    entries = re.findall(
        r"^([\w-]+)[ \t]*:[ \t]*(?:[>|][+-]?$)?(.*(?:\n[ \t]+.*)*)", frontmatter, re.MULTILINE
    )
    return {key: value.strip().strip("\"'") for key, value in entries}


def _references(file: Path, text: str) -> dict[str, Path]:
    """What is under references/, and the Markdown files that the Skill links to, within its folder."""
    folder = file.parent.resolve()
    linked = (folder / link for link in linked_files(text))
    found = {}
    for path in sorted({*(folder / "references").rglob("*"), *linked}):
        real = Path(os.path.realpath(path))
        if (
            real.is_relative_to(folder)
            and os.access(real, os.R_OK)
            and is_file(real)
            and real != file.resolve()
        ):
            name = real.relative_to(folder).as_posix()
            with real.open("rb") as stream:
                is_text = b"\0" not in stream.read(1024)
            if is_text and real.stat().st_size <= 1_000_000 and "/." not in f"/{name}":
                found[name] = real
    return found
