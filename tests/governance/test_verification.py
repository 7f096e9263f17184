import json

import pytest

from hark.domain.errors import BadInput
from hark.domain.values import digest
from hark.memory.governance.verification import verify
from hark.memory.runs.steps import next_link

OF_RUN = "run_id = %s"


def problems(instance, access, kept=None):
    return verify(instance.maintenance, access.workspace_id, kept).problems


def test_an_untouched_workspace_verifies(instance, access, history):
    found = verify(instance.maintenance, access.workspace_id)
    assert (found.runs, found.steps, found.problems) == (2, 5, [])


@pytest.mark.parametrize(
    ("statements", "named"),
    [
        (
            [f"UPDATE hark.step_contents SET content = replace(content, 'done', 'DONE') WHERE {OF_RUN}"],
            "step 2 was altered",
        ),
        ([f"UPDATE hark.steps SET ok = true WHERE number = 1 AND {OF_RUN}"], "step 1 was altered"),
        ([f"DELETE FROM hark.step_contents WHERE number = 3 AND {OF_RUN}"], "content of step 3 was removed"),
        ([f"DELETE FROM hark.steps WHERE number = 2 AND {OF_RUN}"], "step 2 was removed"),
        ([f"DELETE FROM hark.steps WHERE number > 2 AND {OF_RUN}"], "steps 3 to 4 were removed"),
        (["UPDATE hark.runs SET task = 'Another task' WHERE id = %s"], "task"),
        (["UPDATE hark.runs SET erased_at = now() WHERE id = %s"], "no erasure"),
        (
            [
                f"UPDATE hark.{table} SET number = {new} WHERE {which} AND {OF_RUN}"
                for table in ("steps", "step_contents")
                for new, which in (("-number", "number < 3"), ("3 + number", "number < 0"))
            ],
            "step 1 does not follow",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tampering_is_found_and_placed(instance, access, store, history, statements, named):
    for statement in statements:
        store.sql(statement, history.source.id)
    found = problems(instance, access)
    assert named in found[0]
    assert all(history.source.id in problem for problem in found)


def test_a_kept_digest_holds_while_the_workspace_grows(instance, access, agent, history):
    open_run = agent.start()
    open_run.works("first")
    kept = verify(instance.maintenance, access.workspace_id).digest

    open_run.works("second")
    agent.start().works("third")

    assert problems(instance, access, kept) == []


def test_a_kept_digest_exposes_a_removed_run(instance, access, store, history):
    kept = verify(instance.maintenance, access.workspace_id).digest
    store.sql("DELETE FROM hark.runs WHERE id = %s", history.reached.id)
    assert problems(instance, access) == []
    assert "no longer matches" in problems(instance, access, kept)[0]


def test_a_kept_digest_exposes_a_chain_that_was_forged_whole(instance, access, store, history):
    kept, run_id = verify(instance.maintenance, access.workspace_id).digest, history.reached.id
    [(text,)] = store.sql(f"SELECT content FROM hark.step_contents WHERE {OF_RUN}", run_id)
    [(start,)] = store.sql("SELECT start_digest FROM hark.runs WHERE id = %s", run_id)
    forged = json.loads(text) | {"output": "Something else"}
    link = next_link(start, digest(forged))
    store.sql(f"UPDATE hark.step_contents SET content = %s WHERE {OF_RUN}", json.dumps(forged), run_id)
    store.sql(f"UPDATE hark.steps SET digest = %s, chain = %s WHERE {OF_RUN}", digest(forged), link, run_id)
    store.sql("UPDATE hark.runs SET chain = %s WHERE id = %s", link, run_id)

    assert problems(instance, access) == []
    assert "no longer matches" in problems(instance, access, kept)[0]


def test_something_that_is_no_digest_is_refused(instance, access):
    with pytest.raises(BadInput, match="hark1:"):
        problems(instance, access, "abc")
