"""Keeps a path that came from an argument under its root."""

import os
from fnmatch import fnmatch
from pathlib import Path

from hark.domain.errors import ToolError

# Where credentials usually live. Redaction catches many, and not reading them catches all.
_PRIVATE = (
    *(".env", ".env.*", "*.env", ".envrc", ".git", ".ssh", ".aws", ".gnupg", ".kube", ".docker"),
    *(".netrc", ".pgpass", ".npmrc", ".pypirc", ".git-credentials", "*.tfstate"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_ecdsa*", "id_ed25519*"),
)


def is_private(name: str) -> bool:
    return any(fnmatch(name.lower(), pattern) for pattern in _PRIVATE)


def confined(root: Path, path: str) -> Path:
    """The real path, after links. It need not exist."""
    if "\0" in path:
        raise ToolError("A path cannot hold a NUL.", kind="invalid", code="invalid_arguments")
    root = root.resolve()
    real = Path(os.path.realpath(root / path))
    if path.startswith("/") or ".." in path.split("/") or not real.is_relative_to(root):
        message = f"Access denied to '{path}': it is outside the tool's folder. Give a path from there."
        raise ToolError(message, kind="denied", code="outside_root")
    if any(is_private(part) for part in (*path.split("/"), *real.relative_to(root).parts)):
        raise ToolError(
            f"Access denied to '{path}': it may hold credentials.", kind="denied", code="private_file"
        )
    return real
