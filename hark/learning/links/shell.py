"""Whether a command of a later script does the job of one that failed."""

import re
from dataclasses import replace

from hark.domain.runs import Failure, FailureKind
from hark.learning.blame import suspects
from hark.learning.calls import Activity, Command, ShellCall
from hark.learning.edits.pieces import likeness, pieces, way_between, without_extension
from hark.learning.edits.shell import change_of_folder, is_respelling, original
from hark.learning.links.link import Link, Match, correction, does_nothing, is_named, is_same_request
from hark.learning.links.sql import statement_link

_TESTS = re.compile(r"test|spec|jest|mocha|tox|nox")


def runs_tests(command: Command) -> bool:
    return _TESTS.search(" ".join(command.entry)) is not None


def script_link(failed: ShellCall, failure: Failure, later: ShellCall) -> Link | None:
    if failure.cause == "rejected_operator":
        is_same = [each.values for each in failed.commands] == [
            each.values for each in later.commands[: len(failed.commands)]
        ]
        return (
            Link(later.call, "join", sure=True)
            if is_same and failure.subject not in later.text.split()
            else None
        )
    places = suspects(failed, failure)
    if not places:
        return Link(failed.call) if failed.text == later.text else None
    # A command that the failed script also had, and that was not at fault, cures nothing.
    bystanders = {each.values for at, each in enumerate(failed.commands) if at not in places}
    found = []
    for new, command in enumerate(later.commands):
        old = original(failed, places, command)
        if command.values not in bystanders and (link := _command_link(failed, old, failure, later, new)):
            found.append(replace(link, old=old, new=new))
    return max(found, key=lambda link: (link.sure, bool(link.way)), default=None)


def _command_link(failed: ShellCall, at: int, failure: Failure, later: ShellCall, place: int) -> Link | None:
    old, new = failed.commands[at], later.commands[place]
    asked, answered = failed.queries.get(at), later.queries.get(place)
    if asked and answered and asked.text != answered.text:
        link = statement_link(asked, failure, answered) if asked.context == answered.context else None
        return link and replace(link, call=later.with_text(new.source) if link.way else failed.call)
    sent, resent = failed.requests.get(at), later.requests.get(place)
    if sent and resent and not is_same_request(sent, failure, resent):
        return None
    is_same = (old.values, old.stdin) == (new.values, new.stdin)
    is_like = _is_same_sort(old, new) or _has_moved(old, failure, new)
    match = Match.SURE if is_same else _match(old, failure, new) if is_like else Match.NONE
    if not match:
        return None
    scene = _scene(failed, later, place, with_repairs=is_same)
    if new.directory != old.directory:
        scene.append(change_of_folder(old.directory, new.directory))
    before, after = old.typed, new.typed
    if not scene and before == after:
        return Link(failed.call)
    added = pieces(*scene, *new.settings) - pieces(before)
    # A folder or a value with a number in it may be one task's.
    is_plain = not any(piece[-1].isdigit() or piece == "tmp" for piece in added) or is_named(failure, added)
    is_powershell = new.joined_by == ";" and re.search(r"\$env:|Set-Location|\.ps1", later.text)
    call = later.with_text(("; " if is_powershell else " && ").join((*scene, new.source)))
    cwd = failed.call.cwd if old.directory == failed.directory else old.directory
    way = way_between(before, " ".join((*scene, after)))
    return Link(replace(call, cwd=cwd), way, match is Match.SURE and is_plain)


def _scene(failed: ShellCall, later: ShellCall, place: int, *, with_repairs: bool) -> list[str]:
    """What the later script does first and the failed one did not."""
    had = {each.values for each in failed.commands}
    return [
        each.source
        for each in later.commands[:place]
        if each.values not in had
        and not (
            each.moves_to
            or each.edits
            or each.nested
            or each.piped
            or each.only_looks
            or each.program == "set"
        )
        and (with_repairs or each.activity in (Activity.PREPARES, Activity.INSTALLS))
    ]


def _is_same_sort(old: Command, new: Command) -> bool:
    """Looking, writing, installing, testing and running do not stand in for each other."""
    is_idle = does_nothing(set(new.arguments) - set(old.arguments)) or (
        new.interprets and new.arguments[-1:] == ("-h",)
    )
    if old.inline_code != new.inline_code or new.piped > old.piped or is_idle:
        return False
    if old.program == new.program:
        return (
            old.entry == new.entry
            or old.activity is new.activity
            or min(old.activity, new.activity) >= Activity.RUNS
        )
    if is_respelling(old, new):
        # `which pytest` and `pip install pytest` name the program without running it.
        is_given = old.program in new.arguments
        rest = new.arguments[new.arguments.index(old.program) + 1 :] if is_given else old.arguments
        return new.activity >= Activity.RUNS or (bool(old.arguments) and rest[:1] == old.arguments[:1])
    if old.activity is Activity.BUILDS:
        # A test file that is run as a script usually runs no test.
        is_like = new.activity is Activity.BUILDS and runs_tests(old) == runs_tests(new)
        return is_like and new.source_file not in old.operands
    # Hark may not know what one of the two programs does.
    is_unknown = Activity.RUNS in (old.activity, new.activity) and not (old.interprets or new.interprets)
    return old.activity is new.activity or (is_unknown and new.name not in ("git", "cat", "ls", "cd"))


def _has_moved(old: Command, failure: Failure, new: Command) -> bool:
    """Other words stand for a subcommand that is not there, and all that followed it is kept."""
    if (
        failure.cause != "missing_subcommand"
        or old.program != new.program
        or failure.subject not in old.arguments
    ):
        return False
    rest = old.arguments[old.arguments.index(failure.subject) + 1 :]
    is_idle = does_nothing(set(new.arguments) - set(old.arguments))
    return bool(rest) and set(rest) <= set(new.arguments) and not is_idle


def _match(old: Command, failure: Failure, new: Command) -> Match:
    """It is the same job if the operands are kept, or the one that changed was at fault."""
    have, had = pieces(*new.values, new.directory), pieces(*old.values, old.directory)
    flagged = zip(old.arguments, old.arguments[1:], strict=False)
    dropped = {value for flag, value in flagged if flag in old.options and flag not in new.options} - {
        *new.arguments
    }
    given = [word for word in old.arguments if word[:1] != "-" and word not in dropped]
    lost = [word for word in given if not pieces(without_extension(word)) <= have]
    brought = [
        word for word in new.arguments if word[:1] != "-" and word not in new.entry and pieces(word) - had
    ]
    subject = pieces(failure.subject or "")
    runs_other_tests = runs_tests(old) and any("/" in word and _TESTS.search(word) for word in brought)
    has_moved_on = len(brought) > len(lost) and old.directory != new.directory and old.operands
    if (runs_other_tests and not subject & pieces(*given)) or has_moved_on:
        return Match.NONE
    if not is_respelling(old, new):
        return _other_program(old, failure, new, [word for word in given if word not in lost], lost, brought)
    if not lost:
        names = pieces(*new.options, *(word.partition(":")[0] for word in brought if ": " in word)) - had
        is_completed = len(brought) == 1 and subject & pieces(brought[0])
        return Match.sure_if(not brought or is_named(failure, names) or is_completed)
    others = [word for word in new.arguments if word not in old.arguments and word[:1] != "-"]
    closest = max(others, key=lambda word: likeness(lost[0], word), default="")
    if len(lost) == 1 and subject & pieces(lost[0]):
        return correction(lost[0], closest, failure)
    if _has_moved(old, failure, new):
        return Match.LIKELY
    if len(lost) > 1 or lost[0] in old.entry:
        # Another subcommand that leaves this one's values behind does another job, such as looking one up.
        return Match.likely_if(set(lost) <= set(old.entry) and old.operands and not dropped)
    is_value = old.arguments[old.arguments.index(lost[0]) - 1] in new.options
    return Match.likely_if(
        is_value or likeness(lost[0], closest) > 0.6 or (closest and len(old.operands) > 1)
    )


def _other_program(
    old: Command, failure: Failure, new: Command, kept: list[str], lost: list[str], brought: list[str]
) -> Match:
    is_at_fault = failure.kind is FailureKind.MISSING and bool(
        pieces(failure.subject or "") & pieces(*old.entry)
    )
    has_same_aim = any(word in old.operands or old.interprets for word in kept) and set(lost) <= set(
        old.entry
    )
    if has_same_aim and (is_at_fault or old.activity is Activity.INSTALLS):
        return Match.sure_if(not brought)
    if has_same_aim:
        return Match.likely_if(not old.only_looks)
    if old.activity is Activity.BUILDS and (is_at_fault or failure.cause == "missing_module"):
        return Match.sure_if(kept and not lost and not brought)
    return Match.likely_if(is_at_fault and not lost and (kept or (old.piped and new.piped)))
