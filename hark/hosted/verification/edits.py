"""A patch as replacements of text: what it changes, whether it may, and its diff."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from hark.domain.errors import ToolError
from hark.domain.workflows import PATCH_REJECTED
from hark.hosted.tools.paths import confined
from hark.hosted.verification.format import VerifyTable
from hark.redaction import MASK, redact

_DIFF_CHARACTERS = 8_000


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str = Field(min_length=1, max_length=250)
    old: str
    new: str


@dataclass(frozen=True)
class Change:
    path: str
    # None for a new file.
    before: str | None
    after: str


def rejected(why: str) -> ToolError:
    return ToolError(why, kind="invalid", code=PATCH_REJECTED)


def changes_of(edits: Sequence[Edit], root: Path, rules: VerifyTable) -> list[Change]:
    """Reads the files under `root`, and writes none."""
    changes: dict[str, Change] = {}
    for edit in edits:
        path = _allowed(edit.path, root, rules)
        before = _text(root, path)
        after = _edited(changes[path].after if path in changes else before, edit)
        changes[path] = Change(path, before, after)
    made = [change for change in changes.values() if change.after != change.before]
    if not made:
        raise rejected("The patch changes nothing.")
    for change in made:
        _require_no_weakening(change, rules)
    return made


def diff_of(changes: Sequence[Change]) -> str:
    """For `git apply`. What is reported must be what was tried, so nothing in it may be masked or cut."""
    diff = "".join(line for change in changes for line in _diff_lines(change))
    if len(diff) > _DIFF_CHARACTERS:
        raise rejected(f"The patch's diff is over {_DIFF_CHARACTERS} characters. Make a smaller change.")
    if MASK in diff or redact(diff) != diff:
        raise rejected("The patch holds a secret, or is next to one, so it could not be shown.")
    return diff


def _allowed(given: str, root: Path, rules: VerifyTable) -> str:
    try:
        real = confined(root, given).relative_to(root)
    except ToolError as error:
        raise rejected(error.message) from None
    globs = [*rules.protected, *rules.shared, *rules.uncopied]
    if any(
        fnmatch(part.lower(), glob.lower()) for part in (*Path(given).parts, *real.parts) for glob in globs
    ):
        raise rejected(f"{given} is protected: a patch may not change the tests or how they are run.")
    return real.as_posix()


def _text(root: Path, path: str) -> str | None:
    try:
        return (root / path).read_bytes().decode()
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError):
        raise rejected(f"{path} is not a file of UTF-8 text.") from None


def _edited(text: str | None, edit: Edit) -> str:
    if text is None:
        if edit.old:
            raise rejected(f"There is no file {edit.path}. For a new file, leave `old` empty.")
        return edit.new
    ending = "\r\n" if "\r\n" in text else "\n"
    old, new = (re.sub(r"\r?\n", ending, each) for each in (edit.old, edit.new))
    if (count := text.count(old)) != 1:
        raise rejected(f"`old` occurs {count} times in {edit.path}. Copy text that occurs exactly once.")
    return text.replace(old, new)


def _require_no_weakening(change: Change, rules: VerifyTable) -> None:
    before, after = (
        Counter(map(str.strip, text.splitlines())) for text in (change.before or "", change.after)
    )
    for verb, lines, pattern in (
        ("removes", before - after, rules.keep_lines),
        ("adds", after - before, rules.refuse_lines),
    ):
        for line in lines:
            if pattern and re.search(pattern, line):
                raise rejected(
                    f"The patch could weaken the tests: it {verb} `{line[:200]}` in {change.path}."
                )


def _diff_lines(change: Change) -> Iterator[str]:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (change.before or "", change.after))
    source = "/dev/null" if change.before is None else f"a/{change.path}"
    for line in difflib.unified_diff(before, after, source, f"b/{change.path}"):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
