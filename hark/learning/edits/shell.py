"""Makes a command's correction in another script."""

import posixpath
import re
from collections.abc import Sequence

from hark.domain.runs import Failure
from hark.learning.blame import suspects
from hark.learning.calls import Activity, Command, ShellCall, Word
from hark.learning.edits import sql
from hark.learning.edits.merging import Merge, Text
from hark.learning.edits.pieces import Bindings, likeness, pieces


def original(failed: ShellCall, places: Sequence[int], cured: Command) -> int:
    """Of the commands that may have failed, the place of the one that `cured` stands for."""
    have = pieces(*cured.values)

    def closeness(place: int) -> float:
        had = pieces(*failed.commands[place].values)
        return len(had & have) / (len(had | have) or 1)

    return max(places, key=closeness)


def is_respelling(old: Command, new: Command) -> bool:
    """One runs the other's program, or nearly so: `uv run pytest`, `docker compose`, `python3`."""
    name, other = posixpath.basename(old.program), posixpath.basename(new.program)
    is_wrapped = pieces(name) <= pieces(*new.values) or new.program in old.arguments
    return is_wrapped or other.startswith(name) or likeness(name, other) > 0.75


def change_of_folder(start: str, end: str) -> str:
    if end[0] not in "/~$" or end.startswith(f"{start}/"):
        # Against a made-up root, so that the server's own folder plays no part.
        end = posixpath.relpath(posixpath.join("/a/b/c/d", end), posixpath.join("/a/b/c/d", start))
    return f'cd "{end}"' if " " in end else f"cd {end}"


def edited(
    failed: ShellCall, earlier: Failure, worked: ShellCall, now: ShellCall, failure: Failure
) -> str | None:
    """`worked` is the command that did the job, after any that set the scene for it."""
    if earlier.cause == "rejected_operator":
        return _rejoined(failed, worked, now)
    blamed = suspects(failed, earlier)
    if not blamed or not worked.commands:
        return None
    place = original(failed, blamed, worked.commands[-1])
    old, last = failed.commands[place], len(worked.commands) - 1
    if (
        place in failed.queries
        and last in worked.queries
        and failed.queries[place].text != worked.queries[last].text
    ):
        for query in now.queries.values():
            if text := sql.edited(failed.queries[place], earlier, worked.queries[last], query, failure):
                return _with_query(now.text, query.text, text)
        return None
    places = counterparts(old, now, failure)
    # A program or an option that is missing is missing each time that the script uses it.
    is_everywhere = earlier.cause in ("missing_program", "rejected_option") and last == 0
    text = now.text
    for at in sorted(places if is_everywhere else places[:1], reverse=True):
        changed = _edited_command(failed, old, worked, now, at)
        if changed is not None:
            text = changed if text == now.text else _after(now, at, changed, text)
    return text if text != now.text else None


def _after(now: ShellCall, place: int, changed: str, edited_later: str) -> str:
    """Both of two edits, of which the first is at `place` and the other further on."""
    end = now.commands[place].end
    return changed[: len(changed) - (len(now.text) - end)] + edited_later[end:]


def counterparts(old: Command, now: ShellCall, failure: Failure) -> list[int]:
    """The places of this script's commands that stand for the one that failed, likeliest first."""
    blamed, had = suspects(now, failure), pieces(*old.values)
    places = [at for at, command in enumerate(now.commands) if _runs_the_same(old, command)]
    return sorted(
        places,
        key=lambda at: (
            now.commands[at].entry != old.entry,
            at not in blamed,
            -len(had & pieces(*now.commands[at].values)),
        ),
    )


def _runs_the_same(one: Command, other: Command) -> bool:
    """The same program, that program as a module, or two scripts in one folder."""
    are_scripts = "/" in one.program and posixpath.dirname(one.program) == posixpath.dirname(other.program)
    return one.name == other.name or are_scripts or _module(one) == other.name or _module(other) == one.name


def _module(command: Command) -> str:
    return command.entry[2] if command.arguments[:1] == ("-m",) and len(command.entry) == 3 else ""


def _as_module(reading: ShellCall, command: Command) -> Text:
    """With `python -m pytest` as the one word `pytest`."""
    words, at = command.words, command.program_at
    if not _module(command):
        return _words(reading, command)
    return Text(reading.text, [*words[:at], words[at + 2]._replace(start=words[at].start), *words[at + 3 :]])


def bindings(failed: ShellCall, old: Command, now: ShellCall, place: int) -> Bindings:
    before = _words(failed, old)
    return Merge(before, before, _words(now, now.commands[place])).bindings


def _edited_command(
    failed: ShellCall, old: Command, worked: ShellCall, now: ShellCall, place: int
) -> str | None:
    command, new = now.commands[place], worked.commands[-1]
    setup = worked.text[: new.start]
    split = _as_module if old.name != command.name else _words
    merge = Merge(split(failed, old), _words(worked, new), split(now, command), setup)
    if _module(new) and _module(command) and old.name != command.name:
        return None
    text: str | None
    if is_respelling(old, new):
        text = merge.result()
    elif command.activity is not old.activity:
        # Another program may not have this one's other subcommands.
        return None
    elif old.activity is Activity.BUILDS and pieces(*old.arguments).isdisjoint(
        pieces(*new.arguments) - {"test"}
    ):
        # The job is done another way altogether, as `make test` does pytest's.
        whole = merge.bindings.applied(worked.text[new.words[0].start : new.words[-1].end])
        text = whole and now.text[: command.words[0].start] + whole + now.text[command.words[-1].end :]
    else:
        text = merge.result()
    if text is None or not setup:
        return text
    moves = any(each.moves_to for each in worked.commands)
    scene = merge.bindings.applied(setup)
    if scene is None or command.piped or (moves and command.directory != old.directory) or scene in now.text:
        return None
    end = command.end + len(text) - len(now.text)
    is_followed = any(not later.piped for later in now.commands[place + 1 :])
    opening, closing = "()" if moves and is_followed and not command.heredoc else ("", "")
    return f"{text[: command.start]}{opening}{scene}{text[command.start : end]}{closing}{text[end:]}"


def _words(reading: ShellCall, command: Command) -> Text:
    """A header and its option are one word, since a command may have several."""
    found: list[Word] = []
    for word in command.words:
        if found and found[-1].text in ("-H", "--header") and ":" in word.text:
            found[-1] = Word(f"{found[-1].text} {word.text}", found[-1].start, word.end)
        else:
            found.append(word)
    return Text(reading.text, found)


def _with_query(script: str, old: str, new: str) -> str | None:
    """None if the new text would end the shell's quotes, or mean something inside them."""
    start = script.find(old)
    special = {'"': '"`$\\', "'": "'"}.get(script[start - 1], "")
    is_safe = start > 0 and all(old.count(sign) == new.count(sign) for sign in special)
    return script.replace(old, new, 1) if is_safe else None


def _rejoined(failed: ShellCall, worked: ShellCall, now: ShellCall) -> str:
    pairs = zip(failed.commands, worked.commands, strict=False)
    joins = {old.joined_by: new.joined_by for old, new in pairs if old.joined_by != new.joined_by}
    text = now.text
    for before, command in reversed(list(zip(now.commands, now.commands[1:], strict=False))):
        if join := joins.get(command.joined_by):
            gap = re.sub(
                rf" *{re.escape(command.joined_by)}", join, text[before.end : command.start], count=1
            )
            text = text[: before.end] + gap + text[command.start :]
    return text
