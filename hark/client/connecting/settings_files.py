"""Reads and writes a client's JSON settings, of which Hark changes only "hooks"."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from hark.domain.errors import BadInput, SetupError

Json = dict[str, Any]

_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"(?s){_STRING}|(//[^\n]*|/\*.*?\*/)")


def read_settings(path: Path, *, comments: bool = False) -> Json:
    """`comments`: the client allows them in this file."""
    try:
        text = path.read_text("utf-8-sig")
        text = _without_comments(text) if comments else text
        settings = json.loads(text.strip() or "{}", object_pairs_hook=_unique)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON, so it was left as it is: {error}. Fix it first.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise BadInput(
            f'{path} was left as it is. It should be an object, whose "hooks" gives a list for each event.'
        )
    return dict(settings)


def write_settings(path: Path, settings: Json) -> None:
    """With the file's own indentation and comments. A file that would hold nothing is removed."""
    before = path.read_text("utf-8-sig") if path.exists() else ""
    indented = re.search(r'\n([ \t]+)"', before)
    indent = indented[1] if indented else "  "
    if _without_comments(before) != before:
        write_file(path, _with_hooks_replaced(path, before, settings.get("hooks"), indent))
    elif settings or path.is_symlink():
        write_file(path, json.dumps(settings, indent=indent, ensure_ascii=False) + "\n")
    else:
        remove_file(path)


def write_file(path: Path, text: str) -> None:
    """At once or not at all, through a link, and with the file's own permissions."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_text(text, "utf-8", "backslashreplace")
        draft.replace(target)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from error


def remove_file(path: Path) -> None:
    """And its folder, if nothing else is in it."""
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot remove {path}: {error.strerror}.") from error
    with suppress(OSError):
        path.parent.rmdir()


def _without_comments(text: str) -> str:
    """Everything else keeps its place."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text
    )


def _with_hooks_replaced(path: Path, text: str, hooks: Json | None, indent: str) -> str:
    """Rewrites that one member, so that the comments around it stay."""
    if not _without_comments(text).strip():
        text += "\n{\n}\n"
    bare = _without_comments(text)
    value = json.dumps(hooks, indent=indent, ensure_ascii=False).replace("\n", f"\n{indent}")
    member = f'\n{indent}"hooks": {value}'
    span = _hooks_span(bare)
    if span is None:
        start = bare.index("{") + 1
        return text[:start] + member + ("," if json.loads(bare) else "") + text[start:]
    start, end = span
    if bare[start:end] != text[start:end]:
        raise BadInput(
            f'{path} was left as it is: the comments inside its "hooks" would be lost. Move them out.'
        )
    if hooks:
        return text[:start] + member.lstrip() + text[end:]
    head, tail = text[:start].removesuffix(f"\n{indent}"), text[end:]
    if bare[end:].lstrip().startswith(","):
        comma = bare.index(",", end) - end
        return head + tail[:comma] + tail[comma + 1 :]
    comma = len(bare[:start].rstrip()) - 1
    return (head[:comma] + head[comma + 1 :] if bare[comma] == "," else head) + tail


def _hooks_span(bare: str) -> tuple[int, int] | None:
    depth = 0
    for token in re.finditer(rf"{_STRING}(\s*:\s*)?|[{{}}\[\]]", bare):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 1 and token[1] and token[0].startswith('"hooks"'):
            return token.start(), json.JSONDecoder().raw_decode(bare, token.end())[1]
    return None


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    """Writing back an object with a repeated name would lose one of its values."""
    names = [name for name, _ in pairs]
    if len(set(names)) < len(names):
        raise ValueError(f"{max(names, key=names.count)!r} is given twice")
    return dict(pairs)
