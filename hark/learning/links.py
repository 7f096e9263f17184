"""Whether a later call does the job of one that failed, and what it changed."""

import posixpath
import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, get_close_matches
from enum import StrEnum

from hark.domain.runs import Failure, FailureKind
from hark.learning import shell
from hark.learning.blame import CLEAR_KINDS, bare_name, culprit, failing_command, failing_query
from hark.learning.calls.statements import Statement
from hark.learning.effects import aims, does_something, edits, only_looks, searches, way_of
from hark.learning.reading import Reading

_COMPARED_TOKENS = 150


class Change(StrEnum):
    RETRY = "retry"  # the same call, after a repair
    RENAME = "rename"  # another name for the subject
    METHOD = "method"  # another tool, program or form of call, for the same target
    VALUE = "value"  # other values, which suit this call alone
    DETOUR = "detour"  # whatever came next; believed only when runs agree on it


@dataclass(frozen=True)
class Link:
    change: Change
    # Equal in runs that took the same way.
    way: str = ""
    # For a rename: the wrong name and the right one.
    names: tuple[str, ...] = ()
    # In a script, the command that does the job.
    command: shell.Command | None = None
    # It shows the way without doing the job, so a later call may be better.
    is_partial: bool = False


def link_between(failed: Reading, failure: Failure, later: Reading, *, is_next: bool) -> Link | None:
    if later.exact == failed.exact:
        return Link(Change.RETRY)
    if query := failing_query(failed, failure):
        if later.query and later.query.context == query.context:
            return _sql_link(query, failure, later.query)
        if not later.query or later.query.text != query.text:
            return None
    if failed.script_name and later.script_name:
        return _script_link(failed, failure, later)
    if failed.statement and later.statement:
        link = _sql_link(failed, failure, later)
    elif failed.call.tool == later.call.tool:
        return _argument_link(failed, failure, later)
    else:
        is_related = bool(aims(failed) & aims(later)) and _is_same_job(failed, later)
        link = Link(Change.METHOD, way_of(later)) if is_related else None
    is_detour = is_next and failure.kind in CLEAR_KINDS and not failed.script_name
    if link is None and is_detour and does_something(later) and _is_same_job(failed, later):
        return Link(Change.DETOUR, way_of(later), is_partial=True)
    return link


def renames(old: Statement, new: Statement, wrong: str) -> list[tuple[str, str]]:
    """What became of the old statement's names.

    Whatever took the place of the `wrong` name is its correction. Any other name counts as corrected only
    if its successor resembles it, since the run may simply have changed its question.
    """
    before, after = old.tokens[:_COMPARED_TOKENS], new.tokens[:_COMPARED_TOKENS]
    texts = [token.text for token in before], [token.text for token in after]
    pairs = [
        (one.text, other.text)
        for tag, start, end, new_start, new_end in SequenceMatcher(None, *texts, autojunk=False).get_opcodes()
        if tag == "replace" and end - start == new_end - new_start
        for one, other in zip(before[start:end], after[new_start:new_end], strict=True)
        if one.is_name
        and other.is_name
        and (one.text == wrong or one.text in other.text or _likeness(one.text, other.text) > 0.5)
    ]
    pairs = [
        pair
        for pair in pairs
        if pair[0] == wrong or pair[0] not in old.table_names or _likeness(*pair) > 0.65
    ]
    # A statement that was rearranged as well still shows its corrected spellings.
    for olds, news in ((old.table_names, new.table_names), (old.column_names, new.column_names)):
        for name in sorted(olds - news - {name for name, _ in pairs})[:12]:
            pairs += [(name, like) for like in get_close_matches(name, sorted(news - olds)[:12], 1, 0.75)]
    return list(dict.fromkeys(pairs))


def _sql_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    old, new = failed.statement, later.statement
    if not old or not new or old.verb != new.verb or (new.is_lookup and not old.is_lookup):
        return None
    blamed = culprit(failed, failure)
    if old.tokens == new.tokens:
        return Link(Change.VALUE, way_of(later))
    if blamed and blamed in later.features:
        return Link(Change.RETRY)
    wrong = bare_name(blamed)
    pairs = renames(old, new, wrong)
    rights = [right for name, right in pairs if name == wrong]
    right = max(rights, key=lambda name: _likeness(wrong, name), default=None)
    shared = len(_content(old) & _content(new))
    is_peek = bool(old.columns) and not new.columns and not new.functions
    is_only_change = [right if token.text == wrong else token.text for token in old.tokens] == [
        token.text for token in new.tokens
    ]
    if right and (
        shared or _likeness(wrong, right) > 0.65 or (is_only_change and failure.kind is FailureKind.MISSING)
    ):
        return Link(Change.RENAME, right, (wrong, right), is_partial=is_peek)
    if shared and not is_peek and 3 * shared >= len(_content(old)):
        return Link(Change.METHOD if failure.subject else Change.VALUE, way_of(later))
    return None


def _content(statement: Statement) -> set[str]:
    """Its names and literals: what makes it this question and not another."""
    return {token.text for token in statement.tokens if token.is_name or token.text[:1] in "'0123456789"}


def _script_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    old = failing_command(failed, failure)
    is_same_script = failed.text == later.text
    if is_same_script and failed.commands == later.commands:
        return Link(Change.METHOD, way_of(later))
    links = (_command_link(old, failure, new) for new in later.commands) if old else ()
    return next((link for link in links if link), None)


def _command_link(old: shell.Command, failure: Failure, new: shell.Command) -> Link | None:
    subject = _last_part(failure.subject or "")
    is_missing = failure.kind is FailureKind.MISSING
    is_absent = is_missing and subject in map(_last_part, (*old.entry, *(old.imports & new.imports)))
    is_same_setup = (old.entry, old.settings, old.directory) == (new.entry, new.settings, new.directory)
    if is_same_setup and (is_absent or (old.arguments, old.stdin) == (new.arguments, new.stdin)):
        return Link(Change.RETRY, command=new)
    if not _is_same_sort(old, new) or (old.only_looks and failure.kind is FailureKind.UNKNOWN):
        return None
    way = " ".join((*new.settings, *map(posixpath.normpath, new.entry)))
    method = Link(Change.METHOD, way, command=new)

    if is_missing and (swap := _swapped_name(old, subject, new)):
        return swap
    wrong = next((word for word in old.operands if _last_part(word) == subject), None)
    if wrong and is_missing:
        moved = (word for word in new.operands if word not in old.operands and _is_same_file(wrong, word))
        if right := next(moved, None):
            return Link(Change.RENAME, right, (wrong, right), new)
        return method if wrong in new.operands and old.place != new.place else None
    if old.inline_code or new.inline_code:
        return method if old.inline_code == new.inline_code else None
    # A test file that is run as a script usually runs no test, and `--version` does no job at all.
    if (new.interprets and _stems(new.entry[1:]) & _stems(old.operands)) or {"--version", "--help"} & set(
        new.options
    ):
        return None
    if old.entry == new.entry:
        is_kept = _stems(old.operands) <= _stems(new.operands) or bool(
            subject and old.operands and new.operands
        )
        return (
            Link(Change.METHOD, " ".join((way, *new.options)), command=new)
            if is_kept and new.decisive
            else None
        )
    is_respelled = subject in map(_last_part, new.entry) or _likeness(subject, _last_part(new.program)) > 0.8
    is_same_aim = _aim(old) & _aim(new)
    if is_same_aim and old.program == new.program and not old.interprets:
        # Another subcommand may be only the repair: build, then run.
        return replace(method, is_partial=True)
    return method if is_same_aim or (is_absent and is_respelled) else None


def _swapped_name(old: shell.Command, subject: str, new: shell.Command) -> Link | None:
    """The same command with another script, target, branch or resource in place of the missing one."""
    if old.program != new.program or old.only_looks or len(old.arguments) != len(new.arguments):
        return None
    changes = [pair for pair in zip(old.arguments, new.arguments, strict=True) if pair[0] != pair[1]]
    if len(changes) != 1 or not new.decisive:
        return None
    wrong, right = changes[0]
    # Files have a rule of their own, and a numbered thing that is nearly the same is another thing.
    if _last_part(wrong) != subject or re.search(r"[.\d]", subject) or right.startswith("-"):
        return None
    if subject in _last_part(right) or _likeness(subject, _last_part(right)) > 0.75:
        return Link(Change.RENAME, right, (wrong, right), new)
    return Link(Change.DETOUR, right, (wrong, right), new, is_partial=True)


def _aim(command: shell.Command) -> set[str]:
    return _stems(command.makes if command.installs else (*command.entry[1:], *command.operands))


def _is_same_sort(old: shell.Command, new: shell.Command) -> bool:
    """Viewing, editing, installing and running do not stand in for each other."""
    is_chore = new.name in ("cd", "echo", "rm", "git", "chmod", *shell.FILE_MAKERS)
    sorts = {(command.only_looks, command.edits, command.installs) for command in (old, new)}
    return len(sorts) == 1 and old.piped >= new.piped and (new.name == old.name or not is_chore)


def _argument_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    old, new = aims(failed), aims(later)
    blamed = culprit(failed, failure)
    wrong = blamed.names[0] if blamed else None
    # An id or an address that is nearly the same is somebody else's, and a copy of what is denied is no cure.
    if (
        wrong
        and wrong not in new
        and not re.search(r"\d{3}|\w@", wrong)
        and failure.kind is not FailureKind.DENIED
    ):
        for right in sorted(new - old):
            if _is_same_file(wrong, right) or ("/" not in wrong and _likeness(wrong, right) > 0.65):
                return Link(Change.RENAME, right, (wrong, right))
    is_invalid = failure.kind is FailureKind.INVALID
    if failed.shape != later.shape and (is_invalid or (wrong in new if wrong else old & new or not old)):
        return Link(Change.METHOD, way_of(later))

    differences = set(failed.leaves) ^ set(later.leaves)
    is_rewritten = all(isinstance(leaf.value, str) for leaf in differences) and edits(failed)
    if old and old == new and is_rewritten and not is_invalid:
        # Only the text to be written differs, as it does whenever a model writes it again.
        return Link(Change.RETRY)
    changed = {leaf.path[0] for leaf in differences}
    if is_invalid:
        is_mended = len(changed) == 1 or bool(old & new)
    elif wrong and wrong not in new:
        # What is denied for one target and allowed for another has not been put right.
        is_mended = len(changed) == 1 and bool(old & new) and failure.kind is FailureKind.MISSING
    else:
        is_mended = len(changed) == 1 and not wrong and (old <= new or bool(old & new))
    return Link(Change.VALUE, way_of(later)) if is_mended else None


def _is_same_job(failed: Reading, later: Reading) -> bool:
    """Looking at a thing does not do the job of changing it, nor the reverse; nor is a search a read."""
    if only_looks(later) and (edits(failed) or (failed.commands and not only_looks(failed))):
        return False
    return not (only_looks(failed) and edits(later)) and (searches(failed) or not searches(later))


def _last_part(path: str) -> str:
    return posixpath.basename(path.rstrip("/"))


def _stems(paths: tuple[str, ...]) -> set[str]:
    """The same for tests/test_a.py, tests/test_a.py::case and tests.test_a."""
    names = (re.sub(r"\.[a-z]{1,3}$", "", _last_part(path.partition("::")[0])) for path in paths[:50])
    return {name.rpartition(".")[2] for name in names if not name.isdigit()} - {"-m", "run", ""}


def _is_same_file(wrong: str, right: str) -> bool:
    """It is in another folder, or has another extension, or is a module and not a package."""
    one, other = (_last_part(re.sub(r"(?:/index|/__init__)?\.\w{1,4}$", "", path)) for path in (wrong, right))
    return one == other != ""


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:60].lower(), other[:60].lower()).ratio()
