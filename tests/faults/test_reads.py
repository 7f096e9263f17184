"""A read of several statements shows one moment, whatever is written between them."""

import itertools
from functools import partial
from uuid import UUID

import pytest

from hark.domain.runs import Lease
from hark.hosted.runs.briefing import standing_brief
from tests.faults.test_races import DENIED, SALARIES, erase, teach
from tests.support.clients import Client


def view(api, path):
    answer = api.get(path)
    answer.get("metrics", {}).pop("duration_ms", None)
    return answer


def go_on(run, experience_id):
    run.check("sql", **SALARIES)
    run.fails("sql", DENIED, **SALARIES)
    run.finish()
    run.api.post(f"/v1/experiences/{experience_id}/invalidate", {"reason": "Stale"})


def at_statement(position, write):
    counter = itertools.count()
    return lambda: write() if next(counter) == position else None


@pytest.mark.parametrize("what", ["runs", "lessons", "experiences", "overview", "brief"])
def test_an_answer_is_from_before_a_write_or_from_after_it(
    instance, behind_proxy, proxy, agent, access, key, what
):
    api = Client(behind_proxy(), key)
    database = api.api.services.database
    for position in itertools.count():
        here = agent.elsewhere(environment=str(position))
        source, experience_id = teach(here, "zebrafinch")
        run = here.start()
        lesson_id = here.start().check("sql", **SALARIES)["lesson"]["id"]
        if what == "brief":
            read = partial(standing_brief, database, Lease(access.workspace_id, UUID(run.id), 0))
            write = partial(erase, instance, access, source)
        else:
            ids = {"runs": f"/{run.id}", "lessons": f"/{lesson_id}", "experiences": f"/{experience_id}"}
            read = partial(view, api, f"/v1/{what}{ids.get(what, '')}")
            write = partial(go_on, run, experience_id)
        before = read()
        proxy.choose = at_statement(position, write)
        during = read()
        proxy.choose = lambda: None
        after = read()
        assert during in (before, after), position
        if after == before:
            break
    assert position > 2
