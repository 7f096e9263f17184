"""Finds the local server through HARK_HOME. Hooks load this, so it imports next to nothing."""

import fcntl
import json
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Plain strings for paths: importing pathlib would take longer than the rest of a hook.
# ruff: noqa: PTH100, PTH103, PTH105, PTH111, PTH118, PTH123, PTH208


NO_SERVER = (
    "This is hark-client, which has no server. Set HARK_URL and HARK_API_KEY to a server's, or install the "
    "full `hark` in its place."
)


def has_server() -> bool:
    """False in the distribution `hark-client`."""
    return os.path.isdir(os.path.join(os.path.dirname(__file__), "local"))  # noqa: PTH112, PTH120


def hark_home(environ: "Mapping[str, str]" = os.environ) -> str:
    if home := environ.get("HARK_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.join(environ.get("XDG_DATA_HOME") or os.path.expanduser(usual), "hark")


def private_file(path: str, flags: int) -> int:
    """An `opener` for a file that only its owner may read."""
    return os.open(path, flags, 0o600)


def private_folder(path: str) -> str:
    """The folders above it stay open, as Postgres may have to pass through HARK_HOME as another user."""
    os.makedirs(path, 0o700, exist_ok=True)
    return path


def read_record(folder: str, name: str) -> "dict[str, Any]":
    """Empty if there is none."""
    with suppress(OSError, ValueError, TypeError), open(os.path.join(folder, name)) as file:
        return dict(json.load(file))
    return {}


def write_record(folder: str, name: str, value: object) -> None:
    """Whole or not at all, so that readers need no lock."""
    path = os.path.join(folder, name)
    with suppress(OSError):
        private_folder(folder)
        with open(f"{path}.{os.getpid()}", "w", opener=private_file) as draft:
            json.dump(value, draft)
        os.replace(draft.name, path)


def key_path(home: str) -> str:
    return os.path.join(home, "key")


def agent_key_path(home: str) -> str:
    return os.path.join(home, "agent-key")


def local_key(home: str) -> str | None:
    """For agents. A server that has run since before an upgrade has made only the admin key."""
    for path in (agent_key_path(home), key_path(home)):
        with suppress(OSError, ValueError), open(path, encoding="ascii") as file:
            return file.read().strip() or None
    return None


def servers_folder(home: str) -> str:
    return os.path.join(home, "servers")


def running_servers(home: str) -> "list[dict[str, Any]]":
    """`{"url", "pid"}` of each. A server keeps its record locked, so one that was killed is not listed."""
    try:
        names = sorted(name for name in os.listdir(servers_folder(home)) if name.endswith(".json"))
    except OSError:
        return []
    running = []
    for name in names:
        try:
            with open(os.path.join(servers_folder(home), name), encoding="utf-8") as record:
                try:
                    fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    running.append(json.load(record))
        except (OSError, ValueError):
            continue
    return running
