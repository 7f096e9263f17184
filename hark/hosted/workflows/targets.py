"""The system that an environment points at."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from hark.domain.errors import BadInput
from hark.domain.values import digest
from hark.domain.workflows import Secrets
from hark.hosted.tools.declarations import Targeted
from hark.hosted.tools.vault import Vault
from hark.hosted.workflows.format import Manifest
from hark.hosted.workflows.problems import MANIFEST, broken
from hark.store.urls import with_authority


def find_target(
    table: Targeted, given: str | None, folder: Path, secrets: Secrets, vault: Vault
) -> str | None:
    """The one given, else the secret's, else the default, which is in the file and so is no secret."""
    if target := given or (secrets(table.target) if table.target else None):
        # A folder may be as short as ".", which would mask every full stop.
        vault.conceal_target(os.path.realpath(target) if os.path.isdir(target) else target)  # noqa: PTH112
        return with_authority(target)
    if not table.default_target:
        return None
    vault.conceal_passwords(table.default_target)
    if not is_path(table.default_target):
        return with_authority(table.default_target)
    path = folder / os.path.expanduser(table.default_target)  # noqa: PTH111
    if not os.path.exists(path):  # noqa: PTH110
        raise broken(
            folder / MANIFEST,
            "default_target",
            f"There is no folder {table.default_target}. Create it, or correct the path.",
        )
    return str(path)


def unset_targets(manifest: Manifest, environment: str, secrets: Secrets) -> list[str]:
    """The secrets without which the environment, or one of its tools, has no target."""
    table = manifest.environments[environment]
    tools = [tool for name, tool in manifest.tools.items() if table.tools is None or name in table.tools]
    needed = (
        table.secrets.get(each.target, each.target)
        for each in (table, *tools)
        if isinstance(each, Targeted) and each.target and not each.default_target
    )
    return [name for name in dict.fromkeys(needed) if not secrets(name)]


def for_declared_tools(target: str | None) -> str | None:
    """A path becomes absolute, and must be a folder."""
    if target is None or not is_path(target):
        return target
    path = os.path.realpath(os.path.expanduser(target))  # noqa: PTH111
    if not os.path.isdir(path):  # noqa: PTH112
        raise BadInput("The target is neither a URL nor a folder that exists. Correct it, or pass --target.")
    return path


def identity_of(target: str) -> str:
    """What tells one system from another: a folder's path, an API's host, a database with its role."""
    if is_path(target):
        return target
    try:
        if target.startswith(("http://", "https://")):
            parts = urlsplit(target)
            # The path can be the secret, as a webhook's is.
            path = parts.path.rstrip("/")
            return parts.netloc.rpartition("@")[2].lower() + (f"/{digest(path)[:8]}" if path else "")
        from psycopg.conninfo import conninfo_to_dict

        fields = conninfo_to_dict(target)
    except Exception:
        raise BadInput(
            "The target is not a folder, or an http(s):// or postgresql:// URL. Correct it."
        ) from None
    host, user = fields.get("host") or fields.get("service") or "localhost", fields.get("user", "")
    return f"{user}@{host}:{fields.get('port', 5432)}/{fields.get('dbname', user)}"


def files_revision(root: Path, names: Sequence[str]) -> str:
    hashes = {}
    for name in names:
        with suppress(OSError):
            if (root / name).is_file():
                with (root / name).open("rb") as stream:
                    hashes[name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digest(hashes)[:16]


def is_path(target: str) -> bool:
    return "://" not in target and not re.match(r"\s*\w+\s*=", target)
