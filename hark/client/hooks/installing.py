"""Adds Hark's hooks to a Claude Code settings file, and takes them out, leaving all else as it was."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hark.domain.errors import BadInput, SetupError

Json = dict[str, Any]

_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd")
# A backstop: the hook keeps to a shorter limit of its own.
_TIMEOUT_SECONDS = 15
# One whole command, as `hook_command` or a person writes it. A script that merely includes it is its owner's.
_WORD = r"""(?:[^\s'";&|]|'[^']*'|"[^"]*")"""
_OURS = re.compile(
    rf"""(?:PATH={_WORD}+ )?(?:(?:{_WORD}*/)?hark|{_WORD}+ -P -m hark) hook claude-code(?: {_WORD}+)*"""
    r"(?: \|\| true)?"
)


def hook_command(project: Path, options: Sequence[str]) -> str:
    """Finds this Hark off the PATH and a teammate's on it. Without one, it does nothing, in silence."""
    program = _own_program()
    if program is None:
        hark = f"{_portable(Path(sys.executable), project)} -P -m hark"
    else:
        hark = f'PATH={_portable(program.parent, project)}:"$PATH" hark'
    return f"{hark} hook claude-code {shlex.join(options)}".rstrip() + " 2>/dev/null || true"


def with_hooks(settings: Json, command: str, *, before_calls: bool) -> Json:
    """A warning before a call reaches the model only as a denial, so only then is it asked for."""
    merged = without_hooks(settings)
    hooks = dict(merged.get("hooks", {}))
    for event in (*_EVENTS, "PreToolUse") if before_calls else _EVENTS:
        group: Json = {"matcher": "*"} if "ToolUse" in event else {}
        group["hooks"] = [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]
        hooks[event] = [*hooks.get(event, []), group]
    return settings | {"hooks": hooks}


def without_hooks(settings: Json) -> Json:
    """What held nothing but Hark's hooks goes with them."""
    before = settings.get("hooks", {})
    hooks = {}
    for event, groups in before.items():
        kept = [rest for group in groups if (rest := _without_ours(group)) is not None]
        if kept or not groups:
            hooks[event] = kept
    if hooks == before:
        return settings
    return settings | {"hooks": hooks} if hooks else {k: v for k, v in settings.items() if k != "hooks"}


def read_settings(path: Path) -> Json:
    try:
        settings = json.loads(path.read_text("utf-8-sig").strip() or "{}", object_pairs_hook=_unique)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path} is not valid JSON, so it was left as it is: {error}. Mend it first."
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise BadInput(
            f'{path} was left as it is. It should be an object, whose "hooks" gives a list for each event.'
        )
    return dict(settings)


def write_settings(path: Path, settings: Json) -> None:
    """At once or not at all, through a link, and with the file's own indentation and permissions."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if not settings and not path.is_symlink():
            path.unlink(missing_ok=True)
            if not any(path.parent.iterdir()) and not path.parent.is_symlink():
                path.parent.rmdir()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        indented = None
        if target.exists():
            shutil.copymode(target, draft)
            indented = re.search(r'\n([ \t]+)"', target.read_text("utf-8"))
        text = json.dumps(settings, indent=indented[1] if indented else 2, ensure_ascii=False)
        draft.write_text(text + "\n", "utf-8", "backslashreplace")
        draft.replace(target)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from error


def _without_ours(group: Any) -> Any:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(hooks, list) or not hooks:
        return group
    others = [h for h in hooks if not (isinstance(h, dict) and _OURS.fullmatch(str(h.get("command"))))]
    return group | {"hooks": others} if others else None


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    """Writing back an object with a repeated name would lose one of its values."""
    names = [name for name, _ in pairs]
    if len(set(names)) < len(names):
        raise ValueError(f"{max(names, key=names.count)!r} is given twice")
    return dict(pairs)


def _own_program() -> Path | None:
    candidates = (Path(sys.argv[0]).absolute(), Path(sysconfig.get_path("scripts"), "hark"))
    usable = (path for path in candidates if path.name == "hark" and ":" not in str(path))
    return next((path for path in usable if path.is_file() and os.access(path, os.X_OK)), None)


def _portable(path: Path, project: Path) -> str:
    """A shell word. The settings may be committed, so it avoids naming this user's folders where it can."""
    for base, variable in ((project, '"${CLAUDE_PROJECT_DIR:-.}"'), (Path.home(), '"$HOME"')):
        if path.is_relative_to(base) and base != base.parent:
            return f"{variable}/{shlex.quote(str(path.relative_to(base)))}"
    return shlex.quote(str(path))
