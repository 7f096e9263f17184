import os
from pathlib import Path

import pytest

from tests.sdk.conftest import _patient_and_local, gateway, project, steps_of  # noqa: F401


@pytest.fixture(scope="session")
def npm_folder():
    """Gives what `.ci/steps/coding-clients` installed under a name."""

    def installed(name):
        folder = Path(__file__).parents[2] / ".venv" / "npm" / name / "node_modules"
        if not folder.is_dir():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("run .ci/steps/coding-clients first")
        return folder

    return installed
