"""What an agent can do with its ticket, and the words that it gets back."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from benchmarks.trial import shell
from benchmarks.trial.memory import HarkRun
from benchmarks.trial.phases import place_of
from benchmarks.trial.place import Json, TrialError
from benchmarks.trial.tickets import TEACHING, Folder, Ticket
from hark.domain.errors import HarkError

MOST_CALLS = 40
NOTES_WORDS = 120
_DONE = "Recorded. You are done."
_TYPES = {"string": str, "object": dict}


class Session:
    """`how(action)` says how this agent takes an action: by a command, or by a function."""

    def __init__(self, folder: Folder, ticket: Ticket, how: Callable[[str], str]) -> None:
        self.ticket, self._how = ticket, how
        self.place = place_of(ticket.place, ticket.phase)
        self._copy = folder.copy_of_place(ticket)
        self._reports = ticket.arm not in ("none", "notes")

    def task(self) -> str:
        ticket = self.ticket
        if not ticket.begun and self._reports:
            run = HarkRun(ticket)
            ticket.memory, ticket.run_id = run.start(ticket.task), run.id
        ticket.begun = True
        memory = f"From earlier work here:\n{ticket.memory}\n\n" if ticket.memory else ""
        return (
            f"{memory}Task: {ticket.task}\n\n"
            "Work as you normally would: get it right, without needless tool calls. "
            f"Then give the number alone, once, with {self._how('answer')}."
        )

    def call(self, tool: str, arguments: object) -> str:
        ticket = self.ticket
        self._require_open()
        if len(ticket.calls) >= MOST_CALLS:
            raise TrialError(f"No calls are left. Give your best answer with {self._how('answer')}.")
        arguments = self._checked(tool, arguments)
        result = self.place.call(self._copy, tool, arguments)
        told: list[str] = []
        ticket.events.append({"tool": tool, "arguments": arguments, "result": asdict(result), "advice": told})
        if self._reports:
            with self._noting_faults():
                advice, ask = HarkRun(ticket, ticket.run_id).report(tool, arguments, result, ticket.warned)
                told += advice * (ticket.arm != TEACHING)
                # Facts are asked for only where a later task could use them.
                if ask and (ticket.arm == TEACHING or (ticket.arm, ticket.phase) == ("hark", "changed-1")):
                    ticket.asked = True
                    told.append(f"{ask}\n(Here, do that with {self._how('learned')}. It is not a tool call.)")
        return "\n\n".join([result.output or "(no output)", *(f"[memory] {text}" for text in told)])

    def learned(self, text: str) -> str:
        ticket = self.ticket
        if not ticket.asked:
            raise TrialError("Nothing was asked of you.")
        if not text.strip():
            raise TrialError("The text is empty.")
        if ticket.answer is None:
            with self._noting_faults():
                HarkRun(ticket, ticket.run_id).state(text, ticket.events)
        ticket.events.append({"learned": text})
        return "Recorded."

    def answer(self, text: str) -> str:
        ticket = self.ticket
        self._require_open()
        numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", text))
        if len(numbers) != 1:
            raise TrialError("Not recorded: the answer must be one number, such as 1234 or 1234.56.")
        ticket.right = abs(float(numbers[0]) - self.place.task(ticket.number).answer) < 0.005
        self._end(text)
        if ticket.done:
            return _DONE
        return (
            "Recorded. One last step: other agents will do different tasks here, starting from nothing. "
            f"Write notes of up to {NOTES_WORDS} words that will save them the most work, "
            f"with {self._how('notes')}."
        )

    def notes(self, text: str) -> str:
        if self.ticket.answer is None or self.ticket.done:
            raise TrialError("Nothing was asked of you.")
        if not 0 < (words := len(text.split())) <= NOTES_WORDS:
            raise TrialError(f"Not recorded: that is {words} words. Write from 1 to {NOTES_WORDS}.")
        self.ticket.notes = text.strip()
        return _DONE

    def give_up(self) -> None:
        if self.ticket.answer is None:
            self._end("")
        if not self.ticket.done:
            self.ticket.notes = ""

    def _end(self, answer: str) -> None:
        self.ticket.answer = answer
        shell.stop(self._copy)
        if self._reports:
            with self._noting_faults():
                HarkRun(self.ticket, self.ticket.run_id).finish()

    def _require_open(self) -> None:
        if not self.ticket.begun:
            raise TrialError(f"Read the task first, with {self._how('task')}.")
        if self.ticket.answer is not None:
            raise TrialError("This task has been answered.")

    def _checked(self, name: str, arguments: object) -> Json:
        """A client checks a call against the tool's schema before it makes it, so a misfit is not counted."""
        tools = {tool.name: tool.parameters for tool in self.place.tools}
        if name not in tools:
            raise TrialError(f"There is no tool '{name}'. The tools are: {', '.join(tools)}.")
        wanted = {key: _TYPES[kind] for key, kind in tools[name].items()}
        if (
            not isinstance(arguments, dict)
            or {key: type(value) for key, value in arguments.items()} != wanted
        ):
            raise TrialError(f"{name} takes a JSON object with exactly these fields: {tools[name]}")
        return arguments

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        """The agent goes on, as it would with a hook, and the report leaves the ticket out."""
        try:
            yield
        except HarkError as error:
            self.ticket.fault = str(error)
