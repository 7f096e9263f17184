"""What has yet to reach Hark: one private file a request, in a folder of bounded size.

A request is written before it is sent, so that a process may be killed at any moment. Its author keeps it
locked during that first attempt, which tells other processes that it is under way and not left behind.
"""

import fcntl
import json
import os
import time
from contextlib import contextmanager, suppress

from hark.discovery import private_file, private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# ruff: noqa: PTH104, PTH108, PTH116, PTH118, PTH123, PTH208

MOST_ENTRIES = 5_000
MOST_BYTES = 20_000_000
LONGEST_SECONDS = 7 * 24 * 3600
# The order in which a run's requests must arrive, whatever the clock did. A note is a run of its own.
KINDS = ("start", "step", "fact", "finish", "note")


class Entry:
    """All but the body is in the file's name, so that listing the folder is enough to plan."""

    __slots__ = ("destination", "kind", "name", "run_id", "size", "written_ns")

    def __init__(self, name: str) -> None:
        self.name = name
        written_ns, self.destination, self.run_id, kind, size, _ = name.split(".")
        self.written_ns, self.size, self.kind = int(written_ns), int(size), KINDS[KINDS.index(kind)]


class Spool:
    def __init__(self, home: str) -> None:
        self.folder = os.path.join(home, "spool")
        # What could not be written, on a full or read-only disk, lasts as long as the process.
        self._in_memory: dict[str, str] = {}

    def entries(self) -> list[Entry]:
        """Oldest first."""
        names = list(self._in_memory)
        with suppress(OSError):
            names += os.listdir(self.folder)
        entries = []
        for name in sorted(names):
            try:
                entries.append(Entry(name))
            except ValueError:
                self._sweep(name)
        return entries

    @contextmanager
    def adding(self, destination: str, run_id: str, kind: str, body: object) -> "Iterator[Entry]":
        """The entry is under way until the block ends."""
        text = json.dumps(body)
        entry = Entry(
            f"{time.time_ns():020d}.{destination}.{run_id}.{kind}.{len(text)}.{os.urandom(4).hex()}"
        )
        path, held = os.path.join(self.folder, entry.name), None
        try:
            private_folder(self.folder)
            held = private_file(f"{path}.draft", os.O_WRONLY | os.O_CREAT)
            fcntl.flock(held, fcntl.LOCK_EX)
            with open(held, "w", closefd=False) as draft:
                draft.write(text)
            os.rename(f"{path}.draft", path)
        except OSError:
            self._in_memory[entry.name] = text
        try:
            yield entry
        finally:
            if held is not None:
                os.close(held)

    def is_under_way(self, entry: Entry) -> bool:
        with suppress(OSError), open(os.path.join(self.folder, entry.name)) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def body(self, entry: Entry) -> "Any":
        """None when another process has delivered it, or a power cut left it incomplete."""
        try:
            if text := self._in_memory.get(entry.name):
                return json.loads(text)
            with open(os.path.join(self.folder, entry.name)) as file:
                return json.load(file)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def remove(self, entry: Entry) -> None:
        self._in_memory.pop(entry.name, None)
        with suppress(OSError):
            os.unlink(os.path.join(self.folder, entry.name))

    def trim(self) -> list[Entry]:
        """Keep to the bounds, and return what remains."""
        entries = self.entries()
        dropped = excess(entries, time.time_ns())
        for entry in dropped:
            self.remove(entry)
        return self.entries() if dropped else entries

    def _sweep(self, name: str) -> None:
        """A draft whose author was killed."""
        path = os.path.join(self.folder, name)
        with suppress(OSError):
            if name.endswith(".draft") and time.time() - os.stat(path).st_mtime > 3600:
                os.unlink(path)


def excess(entries: list[Entry], now_ns: int) -> list[Entry]:
    """Whole runs go, the longest idle first, as half a run could teach a wrong lesson.

    A run that fills the spool alone keeps its beginning and its end.
    """
    count, size = len(entries), sum(entry.size for entry in entries)
    runs: dict[str, list[Entry]] = {}
    for entry in entries:
        runs.setdefault(entry.run_id, []).append(entry)
    by_last_write = sorted(runs.values(), key=lambda run: run[-1].written_ns)
    dropped: list[Entry] = []
    for run in by_last_write:
        expired = now_ns - run[-1].written_ns > LONGEST_SECONDS * 10**9
        whole = expired or run is not by_last_write[-1]
        for group in [run] if whole else ([entry] for entry in reversed(run) if entry.kind == "step"):
            if not expired and count <= MOST_ENTRIES and size <= MOST_BYTES:
                return dropped
            dropped += group
            count, size = count - len(group), size - sum(entry.size for entry in group)
    return dropped
