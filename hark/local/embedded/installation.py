"""The Postgres programs: installed once, and shared by every HARK_HOME."""

import os
import shutil
import signal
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
_DOWNLOADER = Path(__file__).with_name("download.py")
_ATTEMPTS = 3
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
    # Kept between attempts, so that a later one fetches only what is missing.
    scratch = prefix.with_suffix(".download")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        for attempts_left in reversed(range(_ATTEMPTS)):
            shutil.rmtree(prefix, ignore_errors=True)
            if (cause := _download(prefix, scratch, lock, progress)) is None:
                break
            if not attempts_left:
                raise SetupError(
                    "Postgres could not be downloaded from conda-forge. Hark needs the network for this "
                    "once: check the connection (HTTPS_PROXY and SSL_CERT_FILE are honoured) and run the "
                    "command again, or set HARK_DATABASE_URL to a Postgres with pgvector. "
                    f"The cause: {cause}"
                )
            progress(f"The download failed, and is tried again. The cause: {cause}")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    os.sync()
    (prefix / "installed-at").write_bytes(bytes(prefix))


def _download(prefix: Path, scratch: Path, lock: int, progress: Callable[[str], None]) -> str | None:
    """Why it failed, if it did."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            [sys.executable, "-P", _DOWNLOADER, prefix, scratch],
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
            status = process.wait()
        finally:
            process.kill()
        errors.seek(0)
        said = errors.read().strip()[-400:]
    if status < 0:
        return f"the downloader was ended by signal {-status} ({signal.strsignal(-status)}). {said}".strip()
    return (said or f"the downloader exited with status {status}") if status else None
