"""The programs that a deployment needs: found on PATH, or installed once into the user's cache folder."""

import asyncio
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

from hark.domain.errors import SetupError
from hark.local.embedded.locks import locked

ROOT = Path(__file__).resolve().parent.parent
# The template's Runtime. Bytecode is good for one minor version only.
PYTHON_VERSION = "3.13"
_SAM_CLI = "aws-sam-cli>=1.170,<2"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(what: str, *command: str | Path, **options: Any) -> str:
    """The command's output. `what` completes "Could not ..."."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options
    )
    if done.returncode != 0:
        raise SetupError(f"Could not {what}:\n{done.stdout.strip()[-3000:]}")
    return str(done.stdout)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A folder that `make` fills once. An interrupted attempt is begun again."""
    folder = platformdirs.user_cache_path("hark") / "deploy" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder.with_name(f"{name}.finished")
    with locked(folder.with_name(f"{name}.lock")):
        if not (finished.exists() and folder.exists()):
            finished.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            finished.touch()
    return folder


def lambda_python() -> Path:
    found = shutil.which(f"python{PYTHON_VERSION}")
    # A version manager puts a name on PATH for versions that are not active.
    if found and subprocess.run([found, "-V"], capture_output=True, check=False).returncode == 0:
        return Path(found)
    return cached(f"python-{PYTHON_VERSION}", _install_python) / "bin" / "python"


def sam_cli() -> Path:
    return Path(shutil.which("sam") or sam_environment() / "bin" / "sam")


def sam_environment() -> Path:
    """An environment of its own, since the SAM CLI pins libraries that Hark uses too."""

    def install(folder: Path) -> None:
        say(f"Installing the SAM CLI into {folder} (once)")
        run("make an environment for the SAM CLI", sys.executable, "-m", "venv", folder)
        run("install the SAM CLI", folder / "bin" / "python", "-m", "pip", "install", _SAM_CLI)

    return cached("sam-cli", install)


def _install_python(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    async def download() -> None:
        wanted = [f"python {PYTHON_VERSION}.*", f"python_abi {PYTHON_VERSION}.* *_cp{_digits()}"]
        records = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
        await install(records, prefix, show_progress=False)

    say(f"Installing Python {PYTHON_VERSION} from conda-forge into {prefix} (once)")
    try:
        asyncio.run(download())
    except Exception as error:
        raise SetupError(
            f"Python {PYTHON_VERSION} could not be downloaded from conda-forge ({error}). "
            f"Check the network, or put python{PYTHON_VERSION} on PATH."
        ) from error
    # Installing changes the files' times, so the bytecode that came with them counts as stale.
    library = prefix / "lib" / f"python{PYTHON_VERSION}"
    options = ("-q", "-j", "0", "-x", "/(test|site-packages)/")
    run("compile Python's library", prefix / "bin" / "python", "-I", "-m", "compileall", *options, library)


def _digits() -> str:
    return PYTHON_VERSION.replace(".", "")
