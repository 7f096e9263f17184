"""Agent Skills, loaded as leniently as published ones need. Departures from the specification are noted."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hark.domain.values import digest
from hark.domain.workflows import Skill
from hark.redaction import clean
from hark.runtime.workflows.problems import Problem, broken, read_text

_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
SKILL_NAME = r"^[a-z0-9]+(-[a-z0-9]+)*$"


@dataclass(frozen=True)
class LoadedSkill:
    skill: Skill
    # Files that a model may ask for, by their path from the Skill's folder.
    references: dict[str, Path]
    departures: list[Problem]


def load_skill(file: Path) -> LoadedSkill:
    if file.is_dir():
        file /= "SKILL.md"
    if not file.exists() and file.with_name(file.name.lower()).exists():
        file = file.with_name(file.name.lower())
    text = read_text(file)
    references = _references(file, text)
    fingerprint = hashlib.sha256(text.encode()).hexdigest()
    if references:
        fingerprint = digest(fingerprint, {name: read_text(path) for name, path in references.items()})
    skill, departures = parse_skill(text, file, fingerprint)
    return LoadedSkill(skill, references, departures)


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
    linked = (folder / link for link in re.findall(r"\]\(([\w./-]{1,200}\.md)(?:#[^)]*)?\)", text))
    found = {}
    for path in sorted({*(folder / "references").rglob("*"), *linked}):
        real = path.resolve()
        if real.is_relative_to(folder) and real.is_file() and real != file.resolve():
            name = real.relative_to(folder).as_posix()
            with real.open("rb") as stream:
                is_text = b"\0" not in stream.read(1024)
            if is_text and real.stat().st_size <= 1_000_000 and "/." not in f"/{name}":
                found[name] = real
    return found
