import pytest

from tests.governance.history import make_history


@pytest.fixture
def history(agent):
    return make_history(agent)
