import itertools
import json
import math
from pathlib import Path

import pytest

from hark.domain.errors import UnreadableText
from hark.hosted.models.embedders import open_embedder
from hark.memory.recall import spaces
from hark.memory.recall.calibration import bundled_examples

LANGUAGES = json.loads(Path(__file__).with_name("tasks_in_other_languages.json").read_bytes())["languages"]
TASKS = [(topic, task) for pairs in LANGUAGES.values() for topic, pair in enumerate(pairs) for task in pair]


def prepared(name):
    embedder = open_embedder(name, {}.get)
    embedder.prepare(print)
    return embedder


def reads(embedder, text):
    try:
        embedder.embed(text, 30)
    except UnreadableText:
        return False
    return True


def test_the_english_model_knows_what_it_cannot_read():
    english = prepared("local")
    terse = [
        "fix flaky pytest kubectl helm",
        "Find customer 张伟 orders",
        "bump vitest, eslint, tsconfig",
        "42",
    ]

    assert sum(reads(english, task) for _, task in TASKS) <= 0.05 * len(TASKS)
    assert all(reads(english, task) for task in itertools.chain(terse, *bundled_examples()))


def test_an_unreadable_task_recalls_nothing_joins_no_group_and_is_counted(agent, access, store, services):
    first, second = (pair[0] for pair in LANGUAGES["th"][:2])
    for task in (first, second):
        agent.start(task).finish()

    assert agent.recall(first)["experiences"] == []
    rows = store.sql("SELECT group_id FROM hark.experiences WHERE workspace_id = %s", access.workspace_id)
    assert rows == [(None,), (None,)]
    status = spaces.space_status(services.database, prepared("local"))
    assert status.unreadable >= 2
    assert "HARK_EMBEDDER=local:multilingual" in status.warning


@pytest.mark.slow
def test_the_multilingual_model_tells_related_tasks_from_others_in_any_language():
    embedder = prepared("local:multilingual")
    vectors = [(topic, embedder.embed(task, 30)) for topic, task in TASKS]
    pairs = [
        (1 - math.dist(first, second) ** 2 / 2 >= embedder.default_threshold, topic == other)
        for (topic, first), (other, second) in itertools.combinations(vectors, 2)
    ]

    found = [is_related for is_recalled, is_related in pairs if is_recalled]
    assert sum(found) >= 0.98 * len(found)
    assert sum(found) >= 0.8 * sum(is_related for _, is_related in pairs)
    assert not reads(embedder, "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ ᎠᏂᏴᏫ")
