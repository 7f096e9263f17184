"""Builds the Lambda package: `python -m infra.package FOLDER`. `sam build` runs it for each function."""

import os
import re
import shutil
import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from handler.package import PACKAGED_AUTHORITY
from hark.domain.errors import HarkError, SetupError
from hark.domain.values import digest
from hark.hosted.workflows import WorkflowCatalog
from hark.settings import Settings
from infra.toolchain import PYTHON_VERSION, ROOT, cached, lambda_python, run, say

ARCHITECTURES = {"x86_64": "x86_64", "arm64": "aarch64"}
# The local embedder, server and Postgres, and the command line. boto3 brings botocore without `aws login`.
_LOCAL_ONLY = {
    "botocore", "click", "httptools", "huggingface-hub", "numpy", "onnxruntime", "platformdirs", "psutil",
    "py-rattler", "rich", "safetensors", "tokenizers", "tomlkit", "uvicorn", "uvloop",
}  # fmt: skip
# botocore describes some 400 services. The roles allow these.
_AWS_SERVICES = {"bedrock-runtime", "lambda", "ssm"}
_UNUSED = ("bin", "boto3/data", "boto3/examples", "*/tests", "google/genai/tests", "*.dist-info/RECORD")
_NEWEST_GLIBC = 34
_LAMBDA_LIMIT = 250 * 2**20
_NOT_SOURCE = shutil.ignore_patterns("__pycache__", "*.pyc", ".*", "node_modules")


def build(folder: Path, settings: Settings) -> None:
    architecture = settings.text("HARK_ARCHITECTURE") or "x86_64"
    if architecture not in ARCHITECTURES:
        raise SetupError(f"HARK_ARCHITECTURE is {architecture!r}. Set it to x86_64 or arm64.")
    workflows = find_workflows(settings.workflow_folders[1:])
    _copy_hark(folder, workflows)
    _copy_authorities(folder, settings.text("HARK_DATABASE_CA") or "")
    _compile(folder)
    shutil.copytree(_libraries(workflows, architecture), folder, dirs_exist_ok=True)
    size = 0
    for path in folder.rglob("*"):
        # Lambda reads the package as another user, whatever the builder's umask was.
        path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
        size += path.stat().st_size if path.is_file() else 0
    if size > _LAMBDA_LIMIT:
        raise SetupError(
            f"The package is {size / 1e6:.0f} MB, and Lambda takes {_LAMBDA_LIMIT / 1e6:.0f}. Take large "
            "files or requirements out of your workflows."
        )
    say(f"Packaged {size / 1e6:.0f} MB for Python {PYTHON_VERSION} on {architecture}")


def find_workflows(places: Sequence[Path]) -> dict[str, Path]:
    """Names and folders. A local server passes over a mistake; a deployment stops at it."""
    for place in places:
        if not WorkflowCatalog([place], lambda _: None).folders():
            raise SetupError(f"There is no workflow in {place}. Correct HARK_WORKFLOWS or --workflows.")
    return WorkflowCatalog(places, lambda _: None).folders()


def _copy_authorities(folder: Path, listed: str) -> None:
    files = [Path(each) for each in listed.split(os.pathsep) if each]
    if absent := [file for file in files if not file.is_file()]:
        raise SetupError(f"HARK_DATABASE_CA names {absent[0]}, which is no file. Give a full path.")
    if files:
        (folder / PACKAGED_AUTHORITY).write_bytes(b"\n".join(file.read_bytes() for file in files))


def _copy_hark(folder: Path, own_workflows: Mapping[str, Path]) -> None:
    for package in ("hark", "handler"):
        shutil.copytree(ROOT / package, folder / package, ignore=_NOT_SOURCE, dirs_exist_ok=True)
    for local_only in ("cli", "frameworks", "local"):
        shutil.rmtree(folder / "hark" / local_only)
    for notice in ("LICENSE", "NOTICE"):
        if (ROOT / notice).exists():
            shutil.copy(ROOT / notice, folder)
    bundled = folder / "hark" / "bundled"
    shutil.copytree(ROOT / "frontend", bundled / "frontend", ignore=_NOT_SOURCE)
    _copy_workflows(find_workflows([ROOT / "workflows"]), bundled / "workflows")
    _copy_workflows(own_workflows, folder / "workflows")


def _copy_workflows(workflows: Mapping[str, Path], place: Path) -> None:
    for name, source in workflows.items():
        try:
            shutil.copytree(source, place / name, ignore=_NOT_SOURCE)
        except shutil.Error as error:
            file, _, why = error.args[0][0]
            raise SetupError(f"The workflow {name} cannot be packaged: {file}: {why}") from None
    for summary in WorkflowCatalog([place], lambda _: None).summaries():
        if summary.problem:
            raise SetupError(
                f"The workflow {summary.name} would not load on Lambda. {summary.problem} Only its own "
                "folder is packaged, without names that begin with a dot."
            )


def _libraries(workflows: Mapping[str, Path], architecture: str) -> Path:
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    wanted = [each for each in stated if re.split(r"[^\w-]", each)[0].lower() not in _LOCAL_ONLY]
    files = [file for folder in workflows.values() if (file := folder / "requirements.txt").exists()]
    machine = ARCHITECTURES[architecture]
    platforms = [f"manylinux_2_{minor}_{machine}" for minor in range(_NEWEST_GLIBC, 4, -1)]

    def install(folder: Path) -> None:
        say("Installing the package's libraries")
        run(
            "install the libraries for Lambda (each needs a Linux wheel that fits constraints.txt)",
            # Run by the template's Python, because pip reads `python_version` markers from its own.
            *(sys.executable, "-m", "pip", "--python", lambda_python(), "install", "--target", folder),
            *("--constraint", ROOT / "constraints.txt", "--only-binary", ":all:", "--no-compile"),
            *(f"--platform={platform}" for platform in (*platforms, f"manylinux2014_{machine}")),
            *(f"--requirement={file}" for file in files),
            *wanted,
        )
        _trim(folder)
        _compile(folder)

    inputs = [file.read_text() for file in (Path(__file__), ROOT / "constraints.txt", *files)]
    return cached(f"libraries-{digest(PYTHON_VERSION, architecture, wanted, inputs)[:16]}", install)


def _trim(folder: Path) -> None:
    services = (folder / "botocore" / "data").iterdir()
    unused = [path for path in services if path.is_dir() and path.name not in _AWS_SERVICES]
    for path in unused + [path for pattern in _UNUSED for path in folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _compile(folder: Path) -> None:
    """Lambda cannot write bytecode, and a zip's times would make the usual kind look out of date."""
    run(
        f"compile the package for Python {PYTHON_VERSION}",
        *(lambda_python(), "-I", "-m", "compileall", "-q", "-j", "0", "--invalidation-mode=unchecked-hash"),
        *("-s", folder, "-p", "/var/task", folder),
    )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m infra.package FOLDER")
    folder = Path(sys.argv[1]).resolve()
    if folder.exists() and any(folder.iterdir()):
        sys.exit(f"{folder} is not empty. Name a new folder.")
    try:
        build(folder, Settings())
    except HarkError as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
