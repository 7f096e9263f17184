"""Writes a pin into workflow.toml, keeping the author's comments and layout."""

import shutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from hark.domain.errors import BadInput, NotFound
from hark.hosted.tools.tables import choices
from hark.hosted.workflows.format import Pin
from hark.hosted.workflows.manifest import read_manifest
from hark.hosted.workflows.pins import fetch, measured
from hark.hosted.workflows.problems import MANIFEST, read_text

_UNMEASURED = "0" * 64


def pin_skill(folder: Path, environment: str | None, given: Mapping[str, str]) -> tuple[Pin, list[str]]:
    """`given` holds source, commit, path and perhaps sha256; an earlier pin supplies what it leaves out.

    Gives the pin, and the files that the Skill links to and its source lacks.
    """
    file, manifest = folder / MANIFEST, read_manifest(folder)
    if environment is not None and environment not in manifest.environments:
        raise NotFound(
            f"There is no environment {environment}. {choices(environment, manifest.environments)}"
        )
    current = manifest.skill if environment is None else manifest.skill_of(environment)
    fields = {**(current.model_dump() if isinstance(current, Pin) else {}), "sha256": _UNMEASURED, **given}
    if "path" in fields:
        fields["path"] = fields["path"].removesuffix("SKILL.md").strip("/")
    try:
        asked = Pin.model_validate(fields)
    except ValidationError as error:
        raise BadInput("\n".join(f"--{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None
    pin, absent = measured(asked)
    if asked.sha256 not in (_UNMEASURED, pin.sha256):
        raise BadInput(f"The Skill's SHA-256 is {pin.sha256}, not {asked.sha256}, so nothing was pinned.")

    text = _with_pin(read_text(file), environment, pin)
    draft = file.resolve().with_suffix(".toml.new")
    try:
        draft.write_text(text, encoding="utf-8")
        shutil.copymode(file, draft)
        draft.replace(file.resolve())
    except OSError as error:
        raise BadInput(f"{file} cannot be written ({error.strerror}). Pin in a copy of the folder.") from None
    return pin, absent


def fetch_pins(folder: Path) -> list[Pin]:
    """Downloads and verifies every pinned Skill and reference, so that runs work offline."""
    manifest = read_manifest(folder)
    skills = (manifest.skill_of(name) for name in manifest.environments)
    pins = list({skill.sha256: skill for skill in skills if isinstance(skill, Pin)}.values())
    for pin in pins:
        for file in ("SKILL.md", *pin.references):
            fetch(pin, file)
    return pins


def _with_pin(text: str, environment: str | None, pin: Pin) -> str:
    """A table of its own reads best. Among dotted keys or inline tables, only an inline one is valid."""
    fields = pin.model_dump(exclude_defaults=True)
    wanted = tomllib.loads(text)
    _owner(wanted, environment)["skill"] = fields
    block, inline = tomlkit.table(), tomlkit.inline_table()
    block.update(fields)
    block.add(tomlkit.nl())
    inline.update(fields)
    for table in (block, inline):
        with suppress(ValueError, TOMLKitError):
            document = tomlkit.parse(text)
            _owner(document, environment)["skill"] = table
            if tomllib.loads(written := tomlkit.dumps(document)) == wanted:
                return written
    raise BadInput(f"The pin does not fit the file's layout. Set skill to this table by hand: {fields}")


def _owner(document: Any, environment: str | None) -> Any:
    return document if environment is None else document["environments"][environment]
