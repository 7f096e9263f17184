"""The two keys in HARK_HOME. One that was revoked is replaced the next time that it is asked for."""

from pathlib import Path

from hark.access.keys import Keys, new_key
from hark.discovery import agent_key_path, key_path
from hark.domain.access import Access, Role
from hark.domain.errors import Unauthorized
from hark.local.home import private_value

LOCAL_WORKSPACE = "local"


def admin_key(keys: Keys, home: Path) -> str:
    """For commands and sign-in links."""
    return _live_key(keys, Path(key_path(str(home))), "local", Role.ADMIN)


def agent_key(keys: Keys, home: Path) -> str:
    """For hooks, `hark mcp` and the SDK. It cannot approve what its agent stated."""
    return _live_key(keys, Path(agent_key_path(str(home))), "local agents", Role.WRITE)


def _live_key(keys: Keys, path: Path, name: str, role: Role) -> str:
    for _ in range(2):
        key = private_value(path, new_key)
        access = Access(keys.workspace(LOCAL_WORKSPACE))
        created = keys.create(
            access, name=name, role=role, allow_write=True, requests_per_minute=None, key=key
        )
        if created["revoked_at"] is None:
            return key
        path.unlink(missing_ok=True)
    raise Unauthorized(f"The key in {path} was revoked, and could not be replaced.")
