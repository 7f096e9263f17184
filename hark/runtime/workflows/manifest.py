"""Reads a folder's workflow.toml."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from hark.runtime.workflows.format import Manifest
from hark.runtime.workflows.problems import MANIFEST, BrokenWorkflow, Problem, broken, read_text


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    try:
        return Manifest.model_validate(tomllib.loads(read_text(file)))
    except tomllib.TOMLDecodeError as error:
        raise broken(file, "", f"This is not TOML: {error}. Mend that line.") from None
    except ValidationError as error:
        problems = [Problem(file, ".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()]
        raise BrokenWorkflow(problems) from None
