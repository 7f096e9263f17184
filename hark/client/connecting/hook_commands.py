"""The shell command that a client runs for an event, and how it is known again."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

# One whole command, as `hook_command` or a person writes it. A script that merely includes it is its owner's.
_WORD = r"""(?:[^\s'";&|]|'[^']*'|"[^"]*")"""
_OURS = re.compile(
    r"""(?:event=\$\(grep -E '[^']*'\) && printf %s "\$event" \| )?"""
    rf"""(?:PATH={_WORD}+ )?(?:(?:{_WORD}*/)?hark|{_WORD}+ -P -m hark) hook [a-z-]+(?: {_WORD}+)*"""
    r"(?: \|\| true)?"
)


def hook_command(client: str, options: Sequence[str], project: Path, project_variable: str | None) -> str:
    """Finds this Hark off the PATH and a teammate's on it. Without one, it does nothing, in silence."""
    program = _own_program()
    if program is None:
        hark = f"{_portable(Path(sys.executable), project, project_variable)} -P -m hark"
    else:
        hark = f'PATH={_portable(program.parent, project, project_variable)}:"$PATH" hark'
    return f"{hark} hook {client} {shlex.join(options)}".rstrip() + " 2>/dev/null || true"


def only_if_matching(pattern: str, command: str) -> str:
    """Spares most events the start of a Python process."""
    return f"""event=$(grep -E '{pattern}') && printf %s "$event" | {command}"""


def is_ours(command: str) -> bool:
    return _OURS.fullmatch(command) is not None


def _own_program() -> Path | None:
    candidates = (Path(sys.argv[0]).absolute(), Path(sysconfig.get_path("scripts"), "hark"))
    usable = (path for path in candidates if path.name == "hark" and ":" not in str(path))
    return next((path for path in usable if path.is_file() and os.access(path, os.X_OK)), None)


def _portable(path: Path, project: Path, project_variable: str | None) -> str:
    """A shell word. The settings may be committed, so it avoids naming this user's folders where it can."""
    bases = {project: f'"${{{project_variable}:-.}}"'} if project_variable else {}
    for base, variable in (bases | {Path.home(): '"$HOME"'}).items():
        if path.is_relative_to(base) and base != base.parent:
            return f"{variable}/{shlex.quote(str(path.relative_to(base)))}"
    return shlex.quote(str(path))
