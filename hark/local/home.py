"""The small files that Hark keeps in HARK_HOME."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hark.discovery import hark_home
from hark.domain.errors import SetupError
from hark.settings import Settings


def home_of(settings: Settings) -> Path:
    return Path(hark_home(settings.environ))


def private_value(path: Path, make: Callable[[], str]) -> str:
    """The file's text, written first if there is none. Of two processes, both get the first one's."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(make() + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        return path.read_text().strip()
    except OSError as error:
        raise SetupError(
            f"Cannot use {path}: {error.strerror}. Set HARK_HOME to a folder of yours."
        ) from error


class FileSwitch:
    """The local kill switch: paused while the file exists."""

    def __init__(self, home: Path) -> None:
        self._path = home / "paused"

    def is_paused(self) -> bool:
        try:
            self._path.lstat()
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return True

    def set_paused(self, paused: bool) -> None:
        if paused:
            private_value(self._path, lambda: "`hark resume` removes this file.")
        else:
            self._path.unlink(missing_ok=True)
