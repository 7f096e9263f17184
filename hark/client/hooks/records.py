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

# ruff: noqa: PTH108, PTH110, PTH118

_SESSION_SECONDS = 30 * 24 * 3600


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

    def forget_trouble(self) -> None:
        with suppress(OSError):
            os.unlink(os.path.join(self._folder, "trouble"))

    def note_trouble(self, error: Exception, destination: str = "", resting_until: float = 0) -> None:
        message = error.message if isinstance(error, HarkError) else f"{type(error).__name__}: {error}"
        trouble = {"at": time.time(), "message": redact(message[:2000])[:500]}
        write_record(
            self._folder, "trouble", trouble | {"destination": destination, "resting_until": resting_until}
        )


class Session:
    def __init__(self, session_id: str) -> None:
        self._sessions = os.path.join(hark_home(), "hooks", "sessions")
        self._folder = os.path.join(self._sessions, _file_name(session_id))

    def current(self) -> tuple[str, bool]:
        """The latest prompt's run, and whether Claude Code gave that prompt an id."""
        current = read_record(self._folder, "current")
        return current.get("run_id", ""), current.get("named", False)

    def set_current(self, run_id: str, named: bool) -> None:
        write_record(self._folder, "current", {"run_id": run_id, "named": named})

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


def _file_name(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
