"""Short runs that teach a lesson, and rules that differ from today's."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from hark import learning

WRONG, RIGHT = "SELECT id FROM countries", "SELECT id FROM country"
MISSING = 'ERROR: relation "countries" does not exist'
DENIED = "ERROR: permission denied for table countries"


def teach(agent, error=MISSING, *, cure=True, times=1, **start):
    for _ in range(times):
        run = agent.start(**start)
        run.fails("sql", error, query=WRONG)
        if cure:
            run.works("sql", query=RIGHT)
        run.finish()
    return run


def see_it_work(agent, **start):
    run = agent.start(**start)
    run.works("sql", query=WRONG)
    run.finish()


def warning(agent, **start):
    run = agent.start(**start)
    lesson = run.check("sql", query=WRONG)["lesson"]
    run.finish()
    return lesson


def lessons(agent, **query):
    return agent.api.get("/v1/lessons", **query)["items"]


@contextmanager
def other_rules(change):
    """While it lasts, each of today's votes is replaced by the votes that `change` makes of it."""
    derive = learning.derive
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "VERSION", f"other than {learning.VERSION}")
        patch.setattr(learning, "derive", lambda *run: [new for old in derive(*run) for new in change(old)])
        yield


def claiming(kind, **fields):
    """A change for `other_rules`: claims of this kind have these fields."""
    return lambda vote: [
        replace(vote, claim=replace(vote.claim, **fields)) if vote.claim and vote.claim.kind == kind else vote
    ]
