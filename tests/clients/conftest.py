import os
from pathlib import Path

import pytest

from tests.sdk.conftest import _patient_and_local, gateway, project, steps_of  # noqa: F401

UNDER_CI = bool(os.environ.get("CI"))


@pytest.fixture(autouse=True)
def _one_machine(monkeypatch):
    """The real clients start with an empty environment, and must be on the same machine as the test."""
    monkeypatch.delenv("CI", raising=False)


@pytest.fixture(scope="session")
def npm_folder():
    """Gives what `.ci/steps/coding-clients` installed under a name."""

    def installed(name):
        folder = Path(__file__).parents[2] / ".venv" / "npm" / name / "node_modules"
        if not folder.is_dir():
            (pytest.fail if UNDER_CI else pytest.skip)("run .ci/steps/coding-clients first")
        return folder

    return installed
