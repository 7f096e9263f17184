"""A ticket is one task in one arm: what the agent was shown, what it did, and what it answered."""

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.trial import shell
from benchmarks.trial.place import Json, TrialError

ARMS = ("none", "notes", "hark-no-facts", "hark")
# The arm of the teaching runs, which serve all the others.
TEACHING = "teaching"


@dataclass
class Ticket:
    id: str
    phase: str
    arm: str
    place: str
    number: int
    task: str
    contents: bool = False
    hark_url: str = ""
    hark_key: str = ""
    run_id: str = ""
    memory: str = ""
    begun: bool = False
    # In order: {"tool", "arguments", "result", "advice"} for a call, {"learned"} for a statement.
    events: list[Json] = field(default_factory=list)
    warned: list[str] = field(default_factory=list)
    asked: bool = False
    answer: str | None = None
    right: bool = False
    notes: str | None = None
    fault: str | None = None

    @property
    def calls(self) -> list[Json]:
        return [event for event in self.events if "tool" in event]

    @property
    def done(self) -> bool:
        return self.answer is not None and (self.arm != TEACHING or self.notes is not None)


class Folder:
    """Where one trial keeps its tickets."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def copy_of_place(self, ticket: Ticket) -> Path:
        return self._file(ticket.id).with_name("place")

    def tickets(self) -> list[Ticket]:
        found = (self._read(path) for path in self.path.glob("tickets/*/ticket.json"))
        return sorted(found, key=lambda ticket: (ticket.place, ticket.number, ticket.arm))

    def save(self, ticket: Ticket) -> None:
        self.copy_of_place(ticket).mkdir(parents=True, exist_ok=True)
        path = self._file(ticket.id)
        draft = path.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(asdict(ticket), indent=1))
        draft.replace(path)

    @contextmanager
    def held(self, ticket_id: str) -> Iterator[Ticket]:
        """One command at a time for each ticket, since an agent may make several calls at once."""
        path = self._file(ticket_id)
        if not ticket_id.isalnum() or not path.exists():
            raise TrialError(f"There is no ticket {ticket_id}.")
        with path.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            ticket = self._read(path)
            try:
                yield ticket
            finally:
                self.save(ticket)

    def set_aside(self, ticket: Ticket) -> None:
        """Its transcript is kept, and no longer counts."""
        shell.stop(self.copy_of_place(ticket))
        (self.path / "reset").mkdir(exist_ok=True)
        self._file(ticket.id).replace(self.path / "reset" / f"{ticket.id}.json")
        shutil.rmtree(self._file(ticket.id).parent)

    def _file(self, ticket_id: str) -> Path:
        return self.path / "tickets" / ticket_id / "ticket.json"

    def _read(self, path: Path) -> Ticket:
        return Ticket(**json.loads(path.read_text()))
