"""What one hook process leaves for the next, in HARK_HOME. Files are written whole, and need no lock."""

import hashlib
import json
import os
import time
from contextlib import suppress

from hark.discovery import hark_home, private_file, private_folder, read_record, write_record
from hark.domain.errors import HarkError
from hark.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# ruff: noqa: PTH108, PTH110, PTH118, PTH123, PTH208

_SESSION_SECONDS = 30 * 24 * 3600
_OUTPUT_CHARACTERS = 50_000
_FILE_BYTES = 10_000_000


class Health:
    """For `hark status`, and so that one hook's timeout spares the next its wait."""

    def __init__(self, home: str | None = None) -> None:
        self._folder = os.path.join(home or hark_home(), "hooks")

    def recorded_at(self) -> float | None:
        at: float | None = read_record(self._folder, "recorded").get("at")
        return at

    def trouble(self) -> "dict[str, Any]":
        """`at` and `message` of the latest, unless a hook has recorded without trouble since."""
        return read_record(self._folder, "trouble")

    def resting_until(self, destination: str) -> float:
        trouble = self.trouble()
        return float(trouble["resting_until"]) if trouble.get("destination") == destination else 0.0

    def note_recorded(self) -> None:
        write_record(self._folder, "recorded", {"at": time.time()})

    def fired_at(self, client: str, project: str) -> float | None:
        at: float | None = self._connection(client, project).get("fired_at")
        return at

    def connections(self) -> list[tuple[str, str]]:
        """Each client and project that was connected, or whose hooks fired, on this machine."""
        folder = os.path.join(self._folder, "connections")
        with suppress(OSError):
            records = (read_record(folder, name) for name in sorted(os.listdir(folder)))
            return [(record["client"], record["project"]) for record in records if record]
        return []

    def note_connected(self, client: str, project: str) -> None:
        """New or changed hooks have yet to fire: the client may be waiting to be told to trust them."""
        self._note_connection(client, project, None)

    def note_fired(self, client: str, project: str) -> None:
        self._note_connection(client, project, time.time())

    def forget_trouble(self) -> None:
        with suppress(OSError):
            os.unlink(os.path.join(self._folder, "trouble"))

    def note_trouble(self, error: Exception, destination: str = "", resting_until: float = 0) -> None:
        message = error.message if isinstance(error, HarkError) else f"{type(error).__name__}: {error}"
        trouble = {"at": time.time(), "message": redact(message[:2000])[:500]}
        write_record(
            self._folder, "trouble", trouble | {"destination": destination, "resting_until": resting_until}
        )

    def _connection(self, client: str, project: str) -> "dict[str, Any]":
        return read_record(os.path.join(self._folder, "connections"), _file_name(client, project))

    def _note_connection(self, client: str, project: str, fired_at: float | None) -> None:
        record = {"client": client, "project": project, "fired_at": fired_at}
        write_record(os.path.join(self._folder, "connections"), _file_name(client, project), record)


class Session:
    def __init__(self, session_id: str) -> None:
        self._id = session_id
        self._sessions = os.path.join(hark_home(), "hooks", "sessions")
        self._folder = os.path.join(self._sessions, _file_name(session_id))

    @classmethod
    def last_in(cls, root: str) -> "Session | None":
        claim = read_record(os.path.join(hark_home(), "hooks", "claims"), _file_name(root))
        return cls(claim["session"]) if claim else None

    def claim(self, root: str) -> None:
        """Makes this the session that `hark remember` means in that repository."""
        write_record(os.path.join(hark_home(), "hooks", "claims"), _file_name(root), {"session": self._id})

    def current(self) -> tuple[str, bool]:
        """The latest prompt's run, and whether the client gave that prompt an id."""
        current = read_record(self._folder, "current")
        return current.get("run_id", ""), current.get("named", False)

    def open_run(self) -> str | None:
        run_id = self.current()[0]
        return run_id if run_id and not self.has("finished", run_id) else None

    def begin_run(self, run_id: str, named: bool) -> None:
        write_record(self._folder, "current", {"run_id": run_id, "named": named})
        self.mark("started", run_id)

    def close_run(self, run_id: str) -> None:
        self.mark("finished", run_id)
        self.write("question", None)
        for name in ("outputs", "postponed"):
            self._remove(name)

    def read(self, name: str, agent: str = "") -> "Any":
        return read_record(self._folder, _file_name(name, agent)).get("value")

    def write(self, name: str, value: object, agent: str = "") -> None:
        write_record(self._folder, _file_name(name, agent), {"value": value})

    def renew_conversation(self) -> None:
        """The next run's brief then holds everything again."""
        self.write("conversation", os.urandom(8).hex())

    def keep_output(self, output: str) -> None:
        """Until the run ends, so that a fact can be checked against what never leaves this machine."""
        if len(output) > 2 * _OUTPUT_CHARACTERS:
            output = f"{output[:_OUTPUT_CHARACTERS]}\n{output[-_OUTPUT_CHARACTERS:]}"
        if output and self.open_run():
            self._append("outputs", output)

    def outputs(self) -> str:
        return self._text("outputs")

    def postpone(self, text: str) -> None:
        self._append("postponed", text)

    def take_postponed(self) -> str:
        text = self._text("postponed")
        return text.strip() if text and self._remove("postponed") else ""

    def has(self, *fact: str) -> bool:
        return os.path.exists(os.path.join(self._folder, _file_name(*fact)))

    def mark(self, *fact: str) -> bool:
        """True for the one process that marks it first. False also if it cannot be remembered."""
        try:
            path = os.path.join(private_folder(self._folder), _file_name(*fact))
            os.close(private_file(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        except OSError:
            return False
        return True

    def forget_old_sessions(self) -> None:
        with suppress(OSError), os.scandir(self._sessions) as sessions:
            for session in sessions:
                if time.time() - session.stat().st_mtime > _SESSION_SECONDS:
                    from shutil import rmtree

                    rmtree(session.path, ignore_errors=True)

    def _append(self, name: str, text: str) -> None:
        path = os.path.join(self._folder, name)
        with suppress(OSError), open(path, "ab", opener=private_file) as file:
            if file.tell() < _FILE_BYTES:
                file.write(text.encode(errors="replace") + b"\n\n")

    def _text(self, name: str) -> str:
        with suppress(OSError), open(os.path.join(self._folder, name), "rb") as file:
            return file.read().decode(errors="replace")
        return ""

    def _remove(self, name: str) -> bool:
        with suppress(OSError):
            os.unlink(os.path.join(self._folder, name))
            return True
        return False


def _file_name(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
