import pytest

from tests.custody.history import make_history


@pytest.fixture
def history(agent):
    return make_history(agent)
