"""Says what a cure changes, in words that hold none of the task's operands."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from hark.domain.runs import Call
from hark.learning.calls import Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import leaves
from hark.learning.calls.commands import CLUSTER
from hark.learning.edits.merging import ATOMS
from hark.learning.edits.pieces import PIECE, pieces, squeezed, stem, without_extension
from hark.learning.fixes import Fix
from hark.redaction.personal import mask_personal

_LONGEST = 120
_AS_SHOWN = "write it as the cure shows"
# A word that was put in quotes, or given a schema or a folder.
_WRAPPED = re.compile(r"(?:.*\W)?<name>\W*")


def advice_for(failed: Reading, fix: Fix, subject: str | None) -> str:
    """An order, such as "use `pnpm add` in place of `npm install`"."""
    said = [f"{_repair(failed, call)} first" for call in fix.repairs]
    worked = read_call(fix.link.call)
    if fix.is_retry:
        return " and ".join(said)
    if isinstance(failed, ShellCall) and isinstance(worked, ShellCall):
        if fix.link.old is None or not worked.commands:
            return "join commands with `;`"
        *scene, new = worked.commands
        asked, answered = failed.queries.get(fix.link.old), worked.queries.get(len(scene))
        if asked and answered and asked.text != answered.text:
            said += _statement_changes(asked.text, answered.text, subject)
            return " and ".join(said[:4]) or _AS_SHOWN
        said += [f"start with {_code(command.line)}" for command in scene]
        changes = _changes(
            *([word.text for word in each.words] for each in (failed.commands[fix.link.old], new))
        )
        # Where the variable that the error names is set, the rest is the agent moving on with its task.
        sets_it = [each for each in (*said, *changes) if subject and f"{subject}=" in each]
        said = sets_it if sets_it and "start with" in sets_it[0] else said + changes
    elif failed.call.tool != worked.call.tool:
        said.append(f"use the tool {_code(worked.call.tool)}")
    elif isinstance(failed, SqlCall) and failed.text != worked.text:
        said += _statement_changes(failed.text, worked.text, subject)
    else:
        said += _argument_changes(failed.call, worked.call)
    return " and ".join(said[:4]) or _AS_SHOWN


def _statement_changes(old: str, new: str, subject: str | None) -> list[str]:
    """A statement that is written again changes in ways that have nothing to do with the error."""
    changes = _changes(old.split(), new.split())
    name = (subject or "").rpartition(".")[2].lower()
    return [change for change in changes if name and name in change.lower()] or changes


def _repair(failed: Reading, call: Call) -> str:
    reading = read_call(call)
    if not isinstance(reading, ShellCall | SqlCall):
        return f"call {_code(call.tool)}"
    own = {word for word in failed.text.split() if "/" in word or "." in word}
    said = ("<path>" if word in own else word for word in reading.text.split() if word != "2>&1")
    return f"run {_code(' '.join(said))}"


def _changes(old: Sequence[str], new: Sequence[str]) -> list[str]:
    said = []
    blocks = SequenceMatcher(None, old[:200], new[:200], autojunk=False).get_opcodes()
    for tag, start, end, new_start, new_end in blocks:
        brought = " ".join(new[new_start:new_end])
        if tag == "replace" and end - start == 1 == new_end - new_start:
            said += _change_of_word(old[start], brought)
        elif tag == "replace":
            gone = " ".join([old[start], *takewhile(str.isalpha, old[start + 1 : end])])
            said.append(_swap(gone, brought))
        elif tag == "insert":
            files = {stem(word) for word in old if word != without_extension(word)}
            said.append(f"{'add' if start else 'start with'} {_code(_unnamed(brought, files))}")
        elif tag == "delete" and (old[start][0] == "-" or not start or old[start].isupper()):
            said.append(f"leave out {_code(old[start])}")
    return list(dict.fromkeys(said))


def _change_of_word(old: str, new: str) -> list[str]:
    """Only the stretch that changed, with the digits of a date or an id as N."""
    if CLUSTER.match(old) and CLUSTER.match(new):
        return _changes(*([f"-{letter}" for letter in word[1:]] for word in (old, new)))
    bare = old.strip("'\"")
    if bare and _WRAPPED.fullmatch(wrapped := new.replace(old if old in new else bare, "<name>")):
        return [f"write {_code(wrapped)}"]
    before, after = (list(ATOMS.finditer(word.strip("'\""))) for word in (old, new))
    for end in (0, -1):
        while before and after and before[end][0] == after[end][0]:
            del before[end], after[end]
    gone, brought = (
        each[0].string[each[0].start() : each[-1].end()] if each else "" for each in (before, after)
    )
    for digits in (
        (squeezed(gone), *re.findall(r"\d{2,}", gone)) if re.fullmatch(r"[\d/.:-]{8,}", gone) else ()
    ):
        brought, gone = (text.replace(digits, "N" * len(digits)) for text in (brought, gone))
    if gone and brought:
        return [_swap(gone, brought)]
    return [f"add {_code(brought)}" if brought else f"leave out {_code(gone)}"] if gone or brought else []


def _swap(gone: str, brought: str) -> str:
    """What both sides have is the task's own."""
    kept = (pieces(gone) & pieces(brought)) - {gone}
    return f"use {_code(_unnamed(brought, kept))} in place of {_code(_unnamed(gone, kept))}"


def _unnamed(text: str, names: set[str]) -> str:
    return PIECE.sub(
        lambda piece: "<name>" if piece[0] in names and len(set(piece[0])) > 1 else piece[0], text
    )


def _argument_changes(failed: Call, worked: Call) -> list[str]:
    old, new = (
        {".".join(leaf.path): leaf.value for leaf in leaves(each.arguments)} for each in (failed, worked)
    )
    said = [f"leave out {_code(name)}" for name in old if name not in new]
    for name, value in new.items():
        if name not in old:
            said.append(f"give {_code(name)}" + ("" if value in old.values() else f" as {_code(str(value))}"))
        elif str(value) != str(old[name]):
            said += [f"{change} in {_code(name)}" for change in _changes([str(old[name])], [str(value)])]
    retyped = (
        name
        for name, value in failed.arguments.items()
        if type(worked.arguments.get(name, value)) is not type(value)
    )
    return said + [f"give {_code(name)} as a {type(worked.arguments[name]).__name__}" for name in retyped]


def _code(text: str) -> str:
    line = " ".join(mask_personal(text)[: 4 * _LONGEST].split())
    line = line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"
    return f"`` {line} ``" if "`" in line else f"`{line}`"
