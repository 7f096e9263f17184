"""Whether a later call does the job of one that failed, and whether one run is enough to believe so."""

import re
from dataclasses import dataclass, replace

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning.blame import bare_name, culprit, suspects
from hark.learning.calls import Activity, Command, PlainCall, Reading, ShellCall, SqlCall
from hark.learning.calls.arguments import is_name, leaves, spelling, vocabulary
from hark.learning.edits import shell
from hark.learning.edits.arguments import is_content, without_own_values
from hark.learning.edits.pieces import likeness, pieces, stem, way_between
from hark.learning.edits.sql import is_small_change, renames
from hark.learning.parts import Facet, parts_of

_SEARCHES = vocabulary("list search glob grep ls stat info find")
_TESTS = re.compile(r"test|spec|jest|mocha|tox|nox")


@dataclass(frozen=True)
class Link:
    # The part of the later call that does the job. For a retry, the failed call itself.
    call: Call
    # Equal in runs that made the same change. Empty for a retry.
    way: str = ""
    # The change is plainly about the error, and brings in nothing that may be the task's own.
    sure: bool = False
    # In scripts: the places of the failed command and of the later one.
    old: int | None = None
    new: int | None = None


def link_between(failed: Reading, failure: Failure, later: Reading, *, is_next: bool) -> Link | None:
    if isinstance(failed, ShellCall):
        return _script_link(failed, failure, later) if isinstance(later, ShellCall) else None
    if isinstance(later, ShellCall):
        return None
    if failed.call.tool != later.call.tool:
        return _tool_link(failed, failure, later, is_next)
    if isinstance(failed, SqlCall) and isinstance(later, SqlCall) and failed.text != later.text:
        return _statement_link(failed, failure, later)
    return _argument_link(failed, failure, later)


def is_named(failure: Failure, added: set[str]) -> bool:
    """The error speaks of something that the cure brings in."""
    said = {piece.lower() for piece in pieces(failure.fingerprint)}
    return any(len(piece) > 2 and piece.lower() in said for piece in added)


def _script_link(failed: ShellCall, failure: Failure, later: ShellCall) -> Link | None:
    if failure.cause == "rejected_operator":
        is_same = [each.values for each in failed.commands] == [each.values for each in later.commands]
        return (
            Link(later.call, "join", sure=True)
            if is_same and failure.subject not in later.text.split()
            else None
        )
    if not failed.commands:
        return Link(failed.call) if failed.text == later.text else None
    found = []
    for new, command in enumerate(later.commands):
        old = shell.original(failed, failure, command)
        # A command that the failed script also had, and that was not at fault, cures nothing.
        is_bystander = any(
            command.values == each.values
            for at, each in enumerate(failed.commands)
            if at not in suspects(failed, failure)
        )
        if old is not None and not is_bystander and (link := _command_link(failed, old, failure, later, new)):
            found.append(replace(link, old=old, new=new))
    return max(found, key=lambda link: (link.sure, bool(link.way)), default=None)


def _command_link(failed: ShellCall, at: int, failure: Failure, later: ShellCall, place: int) -> Link | None:
    old, new = failed.commands[at], later.commands[place]
    if (
        at in failed.queries
        and place in later.queries
        and failed.queries[at].text != later.queries[place].text
    ):
        is_same_database = failed.queries[at].context == later.queries[place].context
        link = (
            _statement_link(failed.queries[at], failure, later.queries[place]) if is_same_database else None
        )
        return link and replace(link, call=later.with_text(new.source) if link.way else failed.call)
    is_same = (old.values, old.stdin) == (new.values, new.stdin)
    sure = True if is_same else _does_the_job(old, failure, new)
    if sure is None:
        return None
    had = {each.values for each in failed.commands}
    scene = [
        each.source
        for each in later.commands[:place]
        if each.values not in had
        and not (each.moves_to or each.edits or each.nested or each.only_looks or each.program == "set")
        and (is_same or each.activity in (Activity.PREPARES, Activity.INSTALLS))
    ]
    if new.directory != old.directory:
        scene.append(shell.change_of_folder(old.directory, new.directory))
    if not scene and [word.text for word in old.words] == [word.text for word in new.words]:
        return Link(failed.call)
    join = "; " if new.joined_by == ";" and re.search(r"\$env:|Set-Location|\.ps1", later.text) else " && "
    before, after = (" ".join(word.text for word in each.words) for each in (old, new))
    added = pieces(*scene, *new.settings) - pieces(before)
    # A folder or a value with a number in it may be one task's.
    is_plain = not any(piece[-1].isdigit() or piece == "tmp" for piece in added) or is_named(failure, added)
    call = later.with_text(join.join((*scene, new.source)))
    cwd = failed.call.cwd if old.directory == failed.directory else old.directory
    return Link(replace(call, cwd=cwd), way_between(before, " ".join((*scene, after))), sure and is_plain)


def _does_the_job(old: Command, failure: Failure, new: Command) -> bool | None:
    """True if it plainly does, False if only runs that agree can tell, and None if it does not."""
    if not _is_same_sort(old, new):
        return None
    have, had = pieces(*new.values, new.directory), pieces(*old.values, old.directory)
    subject = pieces(failure.subject or "")
    dropped = {
        value
        for flag, value in zip(old.arguments, old.arguments[1:], strict=False)
        if flag in old.options and flag not in new.options
    }
    given = [word for word in old.arguments if word[:1] != "-" and word not in dropped]
    lost = [word for word in given if not pieces(re.sub(r"\.[a-z]{1,4}$", "", word)) <= have]
    brought = [
        word for word in new.arguments if word[:1] != "-" and word not in new.entry and pieces(word) - had
    ]
    if (
        old.activity is Activity.BUILDS
        and any("/" in word and _TESTS.search(word) for word in brought)
        and not subject & pieces(*given)
    ):
        # Failing tests are not cured by running others.
        return None
    if len(brought) > len(lost) and old.directory != new.directory and old.operands:
        return None
    is_program_at_fault = failure.kind is FailureKind.MISSING and bool(subject & pieces(*old.entry))
    if not shell.is_respelling(old, new):
        if set(old.operands) - set(lost) and set(lost) <= set(old.entry):
            is_like = is_program_at_fault or old.activity is Activity.INSTALLS
            return is_like and not brought if is_like or not old.only_looks else None
        if old.activity is Activity.BUILDS and (is_program_at_fault or failure.cause == "missing_module"):
            return bool(given) and not lost and not brought
        return False if is_program_at_fault and given and not lost else None
    if not lost:
        names = pieces(*new.options, *(word.partition(":")[0] for word in brought if ": " in word)) - had
        is_subject_mended = (
            bool(subject) and any(subject & pieces(word) for word in brought) and len(brought) == 1
        )
        return not brought or is_named(failure, names) or is_subject_mended
    if len(lost) > 1:
        return False if set(lost) <= set(old.entry) and old.operands else None
    others = [word for word in new.arguments if word not in old.arguments and word[:1] != "-"]
    closest = max(others, key=lambda word: likeness(lost[0], word), default="")
    if subject & pieces(lost[0]):
        return _is_correction(lost[0], closest, failure) if closest else None
    if lost[0] in old.entry:
        return False if old.operands else None
    is_value = old.arguments[old.arguments.index(lost[0]) - 1] in new.options
    return False if is_value or likeness(lost[0], closest) > 0.6 else None


def _is_correction(wrong: str, right: str, failure: Failure) -> bool | None:
    """For another name in place of the one that the error is about."""
    if failure.cause == "missing_path":
        return True if stem(wrong) == stem(right) else None
    # A like number or address is somebody else's, and a copy of what is denied is no cure.
    if failure.kind is FailureKind.DENIED or re.search(r"\d{3}|\w@", failure.subject or ""):
        return None
    return likeness(wrong, right) > 0.75 and not re.search(r"\d", right)


def _is_same_sort(old: Command, new: Command) -> bool:
    """Looking, writing, installing, testing and running do not stand in for each other."""
    only_asks = {"--help", "--version", "--dry-run"}.intersection(new.arguments).difference(old.arguments)
    if old.inline_code != new.inline_code or new.piped > old.piped or only_asks:
        return False
    both_run = min(old.activity, new.activity) >= Activity.RUNS
    if old.program == new.program:
        return old.entry == new.entry or old.activity is new.activity or both_run
    if shell.is_respelling(old, new):
        # `which pytest` and `pip install pytest` name the program without running it.
        after = (
            new.arguments[new.arguments.index(old.program) + 1 :] if old.program in new.arguments else None
        )
        return new.activity >= Activity.RUNS or (
            bool(old.arguments) and (after is None or after[:1] == old.arguments[:1])
        )
    if old.activity is Activity.BUILDS:
        # A test file that is run as a script usually runs no test.
        is_test, is_other = (_TESTS.search(" ".join(each.entry)) is not None for each in (old, new))
        return new.activity is Activity.BUILDS and is_test == is_other and new.source_file not in old.operands
    # Hark may not know what one of the two programs does.
    is_unknown = Activity.RUNS in (old.activity, new.activity) and not (old.interprets or new.interprets)
    return old.activity is new.activity or (is_unknown and new.name not in ("git", "cat", "ls", "cd"))


def _statement_link(failed: SqlCall, failure: Failure, later: SqlCall) -> Link | None:
    old, new = failed.statement, later.statement
    if not old or not new or old.verb != new.verb or (new.is_lookup and not old.is_lookup):
        return None
    blamed = culprit(parts_of(failed), failure)
    if blamed in parts_of(later) or (
        [token.text for token in old.tokens] == [token.text for token in new.tokens]
        and failed.text.count("`") + failed.text.count('"') == later.text.count("`") + later.text.count('"')
    ):
        return Link(failed.call)
    wrong = bare_name(blamed)
    rights = [right for name, right in renames(old, new, wrong) if name == wrong]
    right = max(rights, key=lambda name: likeness(wrong, name), default=None)
    is_peek = bool(old.columns) and not new.columns and not new.functions
    is_only_change = [right if token.text == wrong else token.text for token in old.tokens] == [
        token.text for token in new.tokens
    ]
    if right and (old.content & new.content or likeness(wrong, right) > 0.65 or is_only_change):
        is_likely = likeness(wrong, right) > 0.65 or failure.kind is FailureKind.MISSING
        return Link(later.call, way_between(wrong, f"{right} ."), sure=is_likely and not is_peek)
    if is_peek or not is_small_change(old, new):
        return None
    is_qualified = bool(wrong) and old.content <= new.content and len(new.content - old.content) == 1
    return Link(later.call, way_between(failed.text, later.text), new.content <= old.content or is_qualified)


def _argument_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    old, new = (
        {
            (leaf.path, repr(leaf.value)): leaf
            for leaf in list(leaves(each.call.arguments))[:200]
            if not is_content(leaf.name, leaf.value)
        }
        for each in (failed, later)
    )
    is_reshaped = any(
        type(value) is not type(later.call.arguments.get(name, value))
        for name, value in failed.call.arguments.items()
    )
    is_completed = (
        failure.kind is FailureKind.INVALID and later.call.arguments.keys() > failed.call.arguments.keys()
    )
    if old.keys() == new.keys() and not is_reshaped and not is_completed:
        # Text that was written afresh may itself have been the cure.
        is_same = parts_of(failed)[0] == parts_of(later)[0] or failure.kind is FailureKind.MISSING
        return Link(failed.call) if is_same or failure.cause == "out_of_order" else None
    worked = without_own_values(failed.call, later.call)
    have, had = (pieces(*(str(leaf.value).lower() for leaf in each.values())) for each in (new, old))
    paths = {leaf.path for leaf in new.values()}
    lost = [
        leaf for leaf in old.values() if leaf.path in paths and not pieces(str(leaf.value).lower()) <= have
    ]
    names = pieces(*(name for leaf in new.values() for name in leaf.path)) - pieces(
        *(name for leaf in old.values() for name in leaf.path)
    )
    brought = {piece for piece in have - had if piece not in ("true", "false")}
    sure: bool | None = not brought or (is_named(failure, names) and not any(map(str.isdigit, brought)))
    if len(lost) > 1 or (old and not have & had and failure.kind is not FailureKind.INVALID and not lost):
        return None
    for leaf in lost:
        wrong = str(leaf.value)
        right = max(
            (str(each.value) for each in new.values() if each.path == leaf.path),
            key=lambda text: likeness(wrong, text),
        )
        is_record = (
            failure.kind in (FailureKind.MISSING, FailureKind.DENIED)
            and re.search(r"\d{3}", wrong)
            and not failed.text_name
        )
        if is_record and len(old) == 1:
            sure = None
        elif wrong == failure.subject and failure.kind is not FailureKind.INVALID:
            sure = _is_correction(wrong, right, failure)
        else:
            is_tweak = failure.kind is FailureKind.INVALID or len(old) > 1 or likeness(wrong, right) > 0.6
            sure = False if is_tweak else None
    if (
        sure is not None
        and any(leaf.value == failure.subject for leaf in old.values())
        and failure.kind is FailureKind.MISSING
    ):
        # Only the name was wrong.
        renamed = {
            name: worked.arguments[name]
            for name, value in failed.call.arguments.items()
            if value == failure.subject and worked.arguments.get(name, value) != value
        }
        worked = replace(worked, arguments={**failed.call.arguments, **renamed}) if renamed else worked
    if failure.cause == "missing_path" and brought and not lost and failure.subject:
        sure = True if any(stem(str(leaf.value)) == stem(failure.subject) for leaf in new.values()) else None
    before, after = (
        spelling({name: value for name, value in each.arguments.items() if not is_content(name, value)})
        for each in (failed.call, worked)
    )
    return None if sure is None else Link(worked, way_between(before, after), sure)


def _tool_link(failed: Reading, failure: Failure, later: Reading, is_next: bool) -> Link | None:
    """Looking at a thing does not do the job of changing it, nor the reverse; nor is a search a read."""
    activities = {failed.activity, later.activity}
    searches = [
        isinstance(each, PlainCall) and not _SEARCHES.isdisjoint(each.verbs) for each in (failed, later)
    ]
    is_file = isinstance(failed, PlainCall) and bool(failed.paths) and failed.activity is Activity.WRITES
    if (
        activities == {Activity.LOOKS, Activity.WRITES}
        or searches == [False, True]
        or is_file
        or failure.kind is FailureKind.TRANSIENT
    ):
        return None
    aims, others = ({each.text, *(leaf.value for leaf in each.targets)} - {""} for each in (failed, later))
    is_clear = failure.kind in (FailureKind.DENIED, FailureKind.MISSING)
    is_note = not others and any(
        isinstance(leaf.value, str) and not is_name(leaf.value) for leaf in later.leaves
    )
    if not aims & others and not (is_next and is_clear and not is_note and failure.cause != "missing_path"):
        return None
    worked = without_own_values(failed.call, later.call, any_text=not aims & others)
    blamed = culprit(parts_of(failed), failure)
    is_same_target = (
        bool(aims & others) and others <= aims and not (blamed and blamed.facet is not Facet.TOOL)
    )
    return Link(worked, way_between("", f"{worked.tool} {' '.join(worked.arguments)}"), is_same_target)
