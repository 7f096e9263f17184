"""Which steps between a failure and a success were the repair."""

from dataclasses import replace

from hark.domain.runs import Call, Failure
from hark.learning import provisions
from hark.learning.calls import Activity, HttpCall, PlainCall, Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import singular_words, words
from hark.learning.edits.arguments import is_content, without_own_values
from hark.learning.links import Link


def providers(failure: Failure, link: Link, between: list[Reading]) -> list[Reading]:
    """The step that installed or made what was missing, or the program that then worked."""
    names = (
        [failure.subject] if failure.subject and (not link.way or failure.cause == "missing_module") else []
    )
    worked = read_call(link.call)
    for command in worked.commands if link.way and isinstance(worked, ShellCall) else ():
        activated = command.operands[:1] if command.activity is Activity.PREPARES else ()
        # The folder that the program is in, such as a new virtual environment.
        names += [word.split("/bin/")[0] for word in (*command.entry, *activated)]
    needed = set(map(provisions.key_of, names))
    return [step for step in between if needed & provisions.made(step) and not edits_files(step)][-1:]


def likely_repairs(failed: Reading, failure: Failure, between: list[Reading]) -> list[Reading]:
    """The steps that may be why the same call then worked."""
    if isinstance(failed, ShellCall | SqlCall):
        acts = [step for step in between if step.text_name and _does_something(step)]
        return [step for step in acts if step.activity is Activity.INSTALLS] or acts
    said, aims = set(words(failure.fingerprint)) - {"file"}, {leaf.value for leaf in failed.targets}
    if isinstance(failed, HttpCall):
        sent = (step for step in between if isinstance(step, HttpCall) and not step.only_looks)
        if makers := [step for step in sent if _names(failure, step.request.path, failed.request.path)]:
            return [makers[-1]]
    others = [step for step in between if step.family != failed.family]
    named = [step for step in others if said.intersection(words(step.call.tool))]
    related = [step for step in named or others if aims.intersection(leaf.value for leaf in step.targets)]
    # Looking at some other thing repairs nothing.
    named = [step for step in named if not (aims and step.only_looks)]
    return related[-1:] or named or [step for step in others if _does_something(step)]


def _names(failure: Failure, path: str, failed_path: str) -> bool:
    """The error speaks of what another endpoint makes: "no draft", and `/drafts`."""
    said, made, own = map(singular_words, (failure.fingerprint, path, failed_path))
    return bool(said & made - own)


def edits_files(step: Reading) -> bool:
    """What a run writes into a file is for its own task."""
    if isinstance(step, ShellCall):
        return any(command.edits for command in step.commands)
    has_text = any(is_content(leaf.name, leaf.value) for leaf in step.leaves)
    return (
        isinstance(step, PlainCall)
        and step.activity is Activity.WRITES
        and has_text
        and (bool(step.paths) or "patch" in step.call.tool)
    )


def as_repair(failed: Reading, step: Reading) -> Call:
    """The step, less what was only its run's looking around."""
    if isinstance(step, SqlCall):
        return step.call
    if not isinstance(step, ShellCall):
        given = step.call.arguments
        ranges = {
            name
            for name in given.keys() - failed.call.arguments
            if step.only_looks and type(given[name]) is int
        }
        kept = {name: value for name, value in given.items() if name not in ranges}
        return without_own_values(failed.call, replace(step.call, arguments=kept))
    acts = [at for at, command in enumerate(step.commands) if not command.only_looks]
    if not acts or any(each.nested or each.heredoc for each in step.commands) or "(" in step.text:
        return step.call
    first = acts[0]
    while step.commands[first].piped:
        first -= 1
    return step.with_text(step.text[step.commands[first].start : step.commands[acts[-1]].end])


def _does_something(step: Reading) -> bool:
    """Code that is typed in to be tried is an experiment."""
    if not isinstance(step, ShellCall) or not step.commands:
        return not step.only_looks
    return any(
        step.activity_of(at) is not Activity.LOOKS and not each.inline_code
        for at, each in enumerate(step.commands)
    )
