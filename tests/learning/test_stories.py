"""Everyday mistakes, each taught three times and then made again with other operands."""

import json
from pathlib import Path

import pytest

from benchmarks.stories import faults


def told(name, *marks):
    stories = json.loads((Path(__file__).parent / "stories" / name).read_bytes())
    return [pytest.param(each, id=each["name"], marks=marks) for each in stories]


SLOW = [
    case
    for name in ("toolchains.json", "wandering.json", "piped.json")
    for case in told(name, pytest.mark.slow)
]


@pytest.mark.parametrize("case", [*told("everyday.json"), *SLOW])
def test_story(story, case):
    assert list(faults(story.memory, story.access, case)) == []


def test_a_story_can_fail(story):
    [case] = [each.values[0] for each in told("everyday.json") if each.id == "python is python3"]
    untaught = faults(story.memory, story.access, case | {"teach": []})
    assert [sort for sort, _ in untaught] == ["unwarned", "unfixed"]
    strict = case | {"wrong": ["python3"], "fine": [case["then"]]}
    assert [sort for sort, _ in faults(story.memory, story.access, strict)] == ["false", "misleading"]
