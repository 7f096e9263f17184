"""Places with quirks, in each of which two runs searched. The brief for a third must spare it that."""

import json
from pathlib import Path

import pytest

from benchmarks.workplaces import scores
from hark.memory.service import Memory

PLACES = json.loads((Path(__file__).parent / "workplaces.json").read_bytes())


@pytest.fixture
def memory(services):
    return Memory(services.database, None)


@pytest.mark.parametrize("place", PLACES, ids=lambda place: place["name"])
def test_the_brief_has_what_the_next_task_needs_and_no_earlier_operand(memory, access, place):
    assert [(score.lacking, score.stale) for score in scores(memory, access, place)] == [([], [])] * 2


def test_a_workplace_can_fail(memory, access):
    place = PLACES[0] | {"need": ["no such words"], "stale": PLACES[0]["need"]}
    [_, last] = scores(memory, access, place)
    assert (last.lacking, last.stale) == (place["need"], place["stale"])
