"""Makes a recovery's edit in a new call, by the kind of call."""

from collections.abc import Sequence

from hark.domain.runs import Call, Failure
from hark.learning.blame import suspects
from hark.learning.calls import Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import INCIDENTAL, spelling
from hark.learning.edits import arguments, shell, sql
from hark.learning.edits.pieces import Bindings


def apply(
    failed: Call, earlier: Failure, cure: Sequence[Call], call: Call, failure: Failure
) -> tuple[Call, ...]:
    """`cure` is any repairs and then the call that worked. Empty where it does not fit `call`."""
    then, now = read_call(failed), read_call(call)
    *repairs, worked = cure
    is_retry = spelling(worked.arguments) == spelling(failed.arguments) and worked.tool == failed.tool
    last = call if is_retry else _edited(then, earlier, read_call(worked), now, failure)
    if last is None or (
        spelling(last.arguments) == spelling(call.arguments) and last.tool == call.tool and not repairs
    ):
        return ()
    fitted = [_repair(then, earlier, repair, now, failure) for repair in repairs]
    return () if None in fitted else (*filter(None, fitted), last)


def _edited(then: Reading, earlier: Failure, worked: Reading, now: Reading, failure: Failure) -> Call | None:
    if isinstance(then, ShellCall) and isinstance(worked, ShellCall) and isinstance(now, ShellCall):
        text = shell.edited(then, earlier, worked, now, failure)
    elif type(then) is not type(now) or isinstance(now, ShellCall):
        return None
    elif (
        isinstance(then, SqlCall)
        and isinstance(worked, SqlCall)
        and isinstance(now, SqlCall)
        and then.text != worked.text
    ):
        text = sql.edited(then, earlier, worked, now, failure)
    else:
        return arguments.edited(then.call, worked.call, now.call)
    return now.with_text(text) if text else None


def _repair(then: Reading, earlier: Failure, repair: Call, now: Reading, failure: Failure) -> Call | None:
    """Aimed at this call's operands, and in the form of its tool."""
    reading = read_call(repair)
    if not isinstance(then, ShellCall) or not isinstance(now, ShellCall):
        return arguments.Values(then.call, now.call).call(repair)
    if not isinstance(reading, ShellCall):
        return repair
    bindings = Bindings((), "", "")
    folders = Bindings((), "", "")
    for place in suspects(then, earlier)[:1]:
        old = then.commands[place]
        for other in shell.counterparts(old, now, failure)[:1]:
            bindings = shell.bindings(then, old, now, other)
            # A repair that went where the failed command ran goes where this one runs.
            if any(each.directory == old.directory != reading.directory for each in reading.commands):
                pair = old.directory, now.commands[other].directory
                folders = Bindings([pair], *pair)
    text = bindings.applied(reading.text)
    text = text and folders.applied(text)
    if text is None:
        return None
    if reading.directory != now.directory:
        text = f"({shell.change_of_folder(now.directory, reading.directory)} && {text})"
    made = now.with_text(text)
    return Call(
        made.tool,
        {name: value for name, value in made.arguments.items() if not INCIDENTAL.match(name)},
        made.cwd,
    )
