"""Writes a workflow that runs as it is."""

import re
from collections.abc import Collection
from pathlib import Path

from hark.domain.errors import BadInput

_TEMPLATE = Path(__file__).with_name("template")


def scaffold(folder: Path, taken: Collection[str] = ()) -> str:
    """Gives the workflow's name. A SKILL.md that is already there is kept, and nothing is overwritten."""
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:64].strip("-") or "my-workflow"
    files = {folder / file.relative_to(_TEMPLATE): file for file in _TEMPLATE.rglob("*") if file.is_file()}
    try:
        if (folder / "SKILL.md").exists():
            del files[folder / "SKILL.md"]
        if present := next((path for path in files if path.exists() or path.is_symlink()), None):
            raise BadInput(f"{present} exists already. Choose another folder.")
        if name in taken:
            raise BadInput(f"A workflow named {name} is installed. Choose another name for the folder.")
        for path, template in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(template.read_text().replace("NAME", name))
    except OSError as error:
        raise BadInput(f"{folder} cannot be written ({error.strerror}). Choose another folder.") from None
    return name
