"""The Postgres programs: installed once, and shared by every HARK_HOME."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from hark.domain.errors import SetupError
from hark.local.embedded.accounts import Account, make_passable
from hark.local.embedded.locks import locked

SYSTEM_CACHE = Path("/var/cache/hark")
_NAME = "postgres-18"
# Packages leave 255 bytes for their own path, and initdb passes that path through a shell.
_LONGEST_PREFIX = 250
_SHELL_CHARACTERS = '"$`\\\n'


def ensure_installed(account: Account, progress: Callable[[str], None]) -> Path:
    """The folder that holds `postgres` and `initdb`."""
    cache = platformdirs.user_cache_path("hark").resolve()
    prefix = (cache if account.can_reach(cache) else SYSTEM_CACHE) / _NAME
    if not _is_complete(prefix):
        _check_path(prefix)
        if account.borrowed:
            make_passable(prefix.parent)
        else:
            prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.with_suffix(".lock")) as lock:
            if not _is_complete(prefix):
                progress(f"Installing Postgres and pgvector from conda-forge into {prefix} (once)")
                _install(prefix, lock, progress)
    return prefix / "bin"


def _is_complete(prefix: Path) -> bool:
    # The programs hold their own path, so a cache that was moved is installed again.
    marker = prefix / "installed-at"
    return (prefix / "bin/postgres").exists() and marker.exists() and marker.read_bytes() == bytes(prefix)


def _check_path(prefix: Path) -> None:
    if len(bytes(prefix)) > _LONGEST_PREFIX or any(mark in str(prefix) for mark in _SHELL_CHARACTERS):
        raise SetupError(
            f"Postgres cannot run from {prefix}. Set XDG_CACHE_HOME to a folder whose path is under "
            "230 characters and has no quotation mark, dollar sign or backslash."
        )


def _install(prefix: Path, lock: int, progress: Callable[[str], None]) -> None:
    scratch = prefix.with_suffix(".download")
    for unfinished in (prefix, scratch):
        shutil.rmtree(unfinished, ignore_errors=True)
    program = Path(__file__).with_name("download.py")
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            [sys.executable, "-P", program, prefix, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            umask=0o022,
            pass_fds=[lock],
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                progress(line.rstrip())
            process.wait()
        finally:
            process.kill()
            shutil.rmtree(scratch, ignore_errors=True)
        if process.returncode != 0:
            errors.seek(0)
            raise SetupError(
                "Postgres could not be downloaded from conda-forge. Hark needs the network for this once: "
                "check the connection (HTTPS_PROXY and SSL_CERT_FILE are honoured) and run the command "
                "again, or set HARK_DATABASE_URL to a Postgres with pgvector. "
                f"The cause: {errors.read().strip()[-400:]}"
            )
    os.sync()
    (prefix / "installed-at").write_bytes(bytes(prefix))
