"""The release and the working tree, side by side. It needs the git history."""

import os
import shutil
import subprocess
from compileall import compile_dir
from pathlib import Path

RELEASE = "0ea5e2b"
_ROOT = Path(__file__).parents[2]
_PACKAGES = ("hark", "workflows")


def both_versions(folder: Path) -> dict[str, Path]:
    """A copy of each, compiled as an installer leaves it."""
    archive = subprocess.check_output(["git", "archive", "--prefix=release/", RELEASE, *_PACKAGES], cwd=_ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    for name in _PACKAGES:
        shutil.copytree(_ROOT / name, folder / "now" / name, ignore=shutil.ignore_patterns("__pycache__"))
    versions = {name: folder / name for name in ("release", "now")}
    for version in versions.values():
        compile_dir(version / "hark", quiet=1)
    return versions


def environ_of(version: Path, **settings: str) -> dict[str, str]:
    """For a Python that imports this version, with default settings but for these."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HARK_", "OTEL_"))}
    return inherited | {"PYTHONPATH": str(version), "PYTHONSAFEPATH": "1", **settings}
