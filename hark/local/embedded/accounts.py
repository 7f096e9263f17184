"""Whom Postgres runs as. It refuses root, so root hands it to `nobody`."""

import os
import pwd
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

_NOBODY = 65534


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_postgres(cls) -> Self:
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        try:
            entry = pwd.getpwnam("nobody")
        except KeyError:
            return cls(_NOBODY, _NOBODY)
        return cls(entry.pw_uid, entry.pw_gid)

    @property
    def borrowed(self) -> bool:
        return self.uid != os.geteuid()

    @property
    def process_options(self) -> dict[str, Any]:
        """What makes `subprocess` run a program as this account."""
        return {"user": self.uid, "group": self.gid, "extra_groups": []} if self.borrowed else {}

    def can_reach(self, folder: Path) -> bool:
        """Whether every folder that already exists on the way lets this account through."""
        if not self.borrowed:
            return True
        folder = folder.resolve()
        return all(self._can_enter(part.stat()) for part in (folder, *folder.parents) if part.exists())

    def _can_enter(self, folder: os.stat_result) -> bool:
        if folder.st_uid == self.uid:
            return bool(folder.st_mode & stat.S_IXUSR)
        return bool(folder.st_mode & (stat.S_IXGRP if folder.st_gid == self.gid else stat.S_IXOTH))


def make_passable(folder: Path) -> None:
    """Create what is missing of a path so that any account can pass. Existing folders keep their modes."""
    for part in (*reversed(folder.parents), folder):
        if not part.exists():
            part.mkdir(exist_ok=True)
            part.chmod(0o755)
