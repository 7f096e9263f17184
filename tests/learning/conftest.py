import pytest

from hark.domain.runs import Scope
from hark.memory.service import Memory
from tests.learning.telling import Story


@pytest.fixture
def story(services, access):
    return Story(Memory(services.database, None), access, Scope("testing", "testing", "staging"))
