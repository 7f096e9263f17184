"""One round of upkeep takes on all that is waiting, and an embedder's budget is spent in shares."""

from uuid import uuid4

import pytest

from benchmarks.speed.corpus import Corpus
from benchmarks.speed.loading import load_experiences
from hark.access.keys import Keys
from hark.domain.access import Access
from hark.hosted.models.budgets import EmbedderBudget
from hark.hosted.models.failures import ModelFailure
from hark.memory.governance.policies import Policy
from hark.settings import Settings

pytestmark = pytest.mark.postgres_only

RUNS = 250


def test_one_round_goes_on_past_a_batch(own_store, make_instance):
    instance = make_instance(store=own_store)
    instance.prepare_embedder()
    workspace_id = Access(Keys(instance.maintenance).workspace(str(uuid4()))).workspace_id
    load_experiences(own_store.maintenance_url, workspace_id, Corpus([50] * 5), with_steps=True)
    own_store.sql("UPDATE hark.experiences SET space = NULL, embedding = NULL, group_id = NULL")
    own_store.sql("DELETE FROM hark.recall_index")
    assert instance.services.upkeep.run()["vectors_filled"] == RUNS
    assert own_store.sql("SELECT sum(copies) FROM hark.recall_index") == [(RUNS,)]

    for action, chore in (("invalidate", "experiences_invalidated"), ("erase", "runs_erased")):
        policy = Policy(action, older_than_days=0.01)
        instance.maintenance.execute("add_policy", workspace_id=workspace_id, id=policy.id, **vars(policy))
        assert instance.services.upkeep.run()[chore] == RUNS
    left = "SELECT (SELECT count(*) FROM hark.step_contents), (SELECT count(*) FROM hark.recall_index)"
    assert own_store.sql(left) == [(0, 0)]
    assert own_store.sql("SELECT count(*) FROM hark.audit") == [(2 * RUNS,)]


def test_processes_spend_an_embedders_budget_from_memory_and_never_pass_it(watched, monkeypatch):
    only, statements = watched.database.only, []
    monkeypatch.setattr(watched.database, "only", lambda *a, **k: statements.append(a) or only(*a, **k))
    settings = Settings(
        {"HARK_EMBEDDER_REQUESTS_PER_DAY": "2000", "HARK_EMBEDDER_REQUESTS_PER_MINUTE": "100000"}
    )
    budgets, granted = [EmbedderBudget(watched.database, settings) for _ in range(3)], 0
    for number in range(3_000):
        try:
            budgets[number % 3].take_request()
            granted += 1
        except ModelFailure:
            pass
    assert granted == 2_000 and len(statements) < 150
