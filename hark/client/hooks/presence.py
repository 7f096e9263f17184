"""Looks for what a lesson says is missing. It may have been installed or written since."""

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# ruff: noqa: PTH111, PTH113, PTH118, PTH120


def is_there(missing: "dict[str, str] | None", cwd: str, arguments: "dict[str, Any]") -> bool:
    if not missing or not (name := missing["name"]):
        return False
    moves = re.findall(r"""\bcd +["']?([^\s;&|"']+)""", str(arguments.get("command", "")))
    folders = [os.path.join(cwd, *map(os.path.expanduser, moves[:count])) for count in range(len(moves) + 1)]
    if missing["kind"] == "program" and "/" not in name:
        programs = (os.path.join(folder, name) for folder in _agents_path())
        return any(os.path.isfile(program) and os.access(program, os.X_OK) for program in programs)
    paths = (os.path.join(folder, os.path.expanduser(name)) for folder in folders)
    return missing["kind"] in ("program", "path") and any(map(os.path.exists, paths))


def checked_brief(opening: "dict[str, Any]", root: str) -> str:
    """The brief, less each lesson about something that is there now, and any heading left bare."""
    brief: str = opening["brief"]
    outdated = [
        each["text"] for each in opening.get("lessons", ()) if is_there(each.get("missing"), root, {})
    ]
    if not outdated:
        return brief
    for text in outdated:
        brief = brief.replace(f"\n- {text}", "")
    preamble, *sections = brief.split("\n\n")
    kept = [section for section in sections if "\n" in section or not section.endswith(":")]
    return "\n\n".join([preamble, *kept]) if kept else ""


def _agents_path() -> list[str]:
    """The hook's command puts Hark's own folder first, which the agent's shell does not."""
    path = os.get_exec_path()
    return path[1:] if path and path[0] == os.path.dirname(sys.argv[0]) else path
