"""The command through which any agent with a shell works on a ticket."""

import json
import shlex
import sys

from benchmarks.trial.place import Tool, TrialError
from benchmarks.trial.session import Session
from benchmarks.trial.shell import SOURCE, write_files
from benchmarks.trial.tickets import Folder, Ticket


def write_launcher(folder: Folder) -> None:
    """FOLDER/trial runs this checkout on this folder, from anywhere."""
    command = shlex.join([sys.executable, "-P", "-m", "benchmarks.trial", "--folder", str(folder.path)])
    script = f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(SOURCE))} exec {command} "$@"\n'
    write_files(folder.path, {"trial.new": script})
    (folder.path / "trial.new").replace(folder.path / "trial")


def instruction(folder: Folder, ticket: Ticket) -> str:
    return (
        f"Run `{_prefix(folder, ticket.id)} task` and do what it says. "
        "Its calls act on a mock workplace, set up for you alone in a sealed sandbox; the files, settings "
        "and local services in there are yours to use. Outside it, use no other program and read no file. "
        "When it says that you are done, reply: done."
    )


def act(folder: Folder, ticket_id: str, action: str, words: list[str]) -> str:
    prefix = _prefix(folder, ticket_id)

    def how(action: str) -> str:
        operand = {"task": "", "answer": " NUMBER"}.get(action, " 'TEXT'")
        return f"`{prefix} {action}{operand}`" + " (or TEXT on standard input)" * ("TEXT" in operand)

    with folder.held(ticket_id) as ticket:
        session = Session(folder, ticket, how)
        tools = session.place.tools
        if action == "task":
            return f"{session.task()}\n\n{_usage(prefix, tools)}"
        if action != "call":
            actions = {"answer": session.answer, "learned": session.learned, "notes": session.notes}
            if action not in actions:
                raise TrialError(f"There is no action '{action}'. Begin with {how('task')}.")
            return actions[action](_text(words))
        if len(tools) == 1:
            words = words[1:] if words[:1] == [tools[0].name] else words
            if len(words) > 1 or not (text := _text(words)).strip():
                raise TrialError(f"Not run: give one quoted argument.\n{_usage(prefix, tools)}")
            return session.call(tools[0].name, dict.fromkeys(tools[0].parameters, text))
        name = words[0] if words else ""
        reads = words[1:] or any(tool.name == name and tool.parameters for tool in tools)
        try:
            arguments = json.loads(_text(words[1:])) if reads else {}
        except ValueError as error:
            raise TrialError(f"Not run: the arguments are not JSON ({error}).") from None
        return session.call(name, arguments)


def _prefix(folder: Folder, ticket_id: str) -> str:
    return shlex.join([str(folder.path / "trial"), ticket_id])


def _text(words: list[str]) -> str:
    return " ".join(words) if words and words != ["-"] else sys.stdin.read().strip()


def _usage(prefix: str, tools: tuple[Tool, ...]) -> str:
    only = "The task is on another system, which you reach only in this way. Each use is one tool call."
    if len(tools) == 1:
        operand = next(iter(tools[0].parameters)).upper()
        return (
            f"Your tool is {tools[0].name}. {tools[0].description}\n{only}\n\n"
            f"{prefix} call '{operand}'\n\n"
            f"or, with no need for quoting:\n\n{prefix} call <<'END'\n{operand}\nEND"
        )
    listed = "\n".join(f"- {tool.name} {json.dumps(tool.parameters)}: {tool.description}" for tool in tools)
    return f"Your tools, with the fields that each needs:\n{listed}\n{only}\n\n{prefix} call TOOL 'JSON'"
