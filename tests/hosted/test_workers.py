"""A run outlives its worker."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from hark.domain.investigations import Diagnosis
from hark.hosted.runs import investigations, leases
from tests.support.clients import Agent, Client
from tests.support.waiting import eventually


class Killed(BaseException):
    """Stands for the end of the process: nothing in the worker catches it."""


def die(call):
    raise Killed


def lapse(store, run_id):
    store.sql(
        "UPDATE hark.runs SET leased_until = leased_until - INTERVAL '1 hour', "
        "active_at = active_at - INTERVAL '3 hours' WHERE id = %s",
        run_id,
    )


@pytest.mark.parametrize("survived", range(8))
def test_a_worker_killed_after_any_step_is_resumed_without_repeating_a_call(
    bench, store, monkeypatch, survived
):
    real, done = investigations.advance, []

    def mortal(*arguments):
        if len(done) == survived:
            raise Killed
        done.append(real(*arguments))
        return done[-1]

    run_id = bench.start()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(investigations, "advance", mortal)
        bench.work(run_id)
    assert bench.work(run_id)["status"] == "running"  # the dead worker's lease still holds

    lapse(store, run_id)
    bench.investigations.resume_orphans(limit=1_000)
    assert run_id in bench.dispatched
    run = bench.work(run_id)

    assert (run["status"], len(run["steps"]), len(bench.executed)) == ("succeeded", 3, 3)


def test_a_lost_job_is_dispatched_again(bench, store):
    run_id = bench.start()
    bench.investigations.resume_orphans(limit=1_000)
    assert run_id not in bench.dispatched
    lapse(store, run_id)
    bench.investigations.resume_orphans(limit=1_000)
    assert run_id in bench.dispatched
    bench.work(run_id)


def test_a_job_delivered_many_times_runs_once(bench):
    run_id = bench.start()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: bench.work(run_id), range(6)))
    assert (bench.work(run_id)["status"], len(bench.executed)) == ("succeeded", 3)


def test_a_worker_whose_lease_was_taken_cannot_write(bench, services):
    run_id = bench.start()
    bench.during_call = lambda _: leases.claim(
        services.database, bench.access.workspace_id, run_id, timedelta(0), seize=True
    )

    run = bench.work(run_id)

    assert (run["status"], run["steps"], len(bench.executed)) == ("running", [], 1)
    bench.during_call = lambda _: None
    assert len(bench.work(run_id)["steps"]) == 3


def test_a_lease_is_kept_through_a_call_that_outlasts_it(bench, store):
    bench.investigations = replace(bench.investigations, hold=timedelta(seconds=0.3))
    run_id, extensions = bench.start(), []

    def leased_until():
        return store.sql("SELECT leased_until FROM hark.runs WHERE id = %s", run_id)

    def until_extended(call):
        at_first = leased_until()
        extensions.append(eventually(lambda: leased_until() > at_first))

    bench.during_call = until_extended
    assert bench.work(run_id)["status"] == "succeeded"
    assert len(extensions) == 3


def test_a_worker_hands_over_before_its_time_is_up(bench):
    run_id = bench.start()
    bench.dispatched.append(run_id)
    workers = 0
    while bench.dispatched:
        run = bench.work(bench.dispatched.pop(), seconds=1e-6)
        workers += 1
    assert (run["status"], len(bench.executed), workers) == ("succeeded", 3, 8)


def test_a_write_whose_outcome_is_unknown_is_never_repeated(bench, store):
    def stubborn(run):
        first, second = (run.call(bench.change, name="a") for _ in range(2))
        return Diagnosis(f"{first.error_code} {second.step}")

    bench.procedure, bench.during_call = stubborn, die
    run_id = bench.start(writes="allow")
    with pytest.raises(Killed):
        bench.work(run_id)
    lapse(store, run_id)

    run = bench.work(run_id)

    assert (run["summary"], len(bench.executed)) == ("outcome_unknown None", 1)


def test_cancelling_ends_a_run_at_once_and_keeps_its_steps(bench, api):
    run_id = bench.start()
    bench.during_call = lambda call: call.arguments and api.post(f"/v1/investigations/{run_id}/cancel")

    run = bench.work(run_id)

    assert (run["status"], len(run["steps"]), len(bench.executed)) == ("cancelled", 2, 2)
    assert (run["steps"][1]["arguments"], run["steps"][1]["error_code"]) == ({"name": "a"}, "cancelled")
    assert api.post(f"/v1/investigations/{run_id}/cancel")["status"] == "cancelled"


def test_a_write_that_was_cancelled_half_way_is_reported(bench, api):
    bench.procedure = lambda run: Diagnosis(run.call(bench.change, name="a").output)
    run_id = bench.start(writes="allow")
    bench.during_call = lambda _: api.post(f"/v1/investigations/{run_id}/cancel")

    [step] = bench.work(run_id)["steps"]

    assert step["tool"] == bench.change and "may or may not have taken effect" in step["output"]


def test_an_agent_cannot_write_to_a_hosted_run(bench, api):
    run_id = bench.start()
    assert api.send("POST", f"/v1/runs/{run_id}/steps", {"tool": "x", "ok": True}).status == 409
    assert api.send("POST", f"/v1/runs/{run_id}/finish", {"outcome": "failed"}).status == 409
    bench.work(run_id)


def test_a_run_whose_target_went_with_its_command_fails_and_says_so(bench):
    run = bench.run(own_target=True)
    assert run["status"] == "failed" and "Run that command again" in run["summary"]


def test_an_abandoned_run_is_closed_and_still_teaches(make_instance, own_store):
    instance = make_instance(own_store)
    agent = Agent(Client.in_new_workspace(instance))
    call = {"query": "SELECT * FROM salaries"}
    abandoned, busy = agent.start(), agent.start()
    abandoned.fails("sql", "permission denied for table salaries", **call)
    lapse(own_store, abandoned.id)

    chores = instance.services.upkeep.run()

    assert None not in chores.values()
    assert (abandoned.read()["status"], busy.read()["status"]) == ("unknown", "running")
    assert busy.check("sql", **call)["verdict"] == "avoid"
