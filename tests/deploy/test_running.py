"""The deployed package at work: runs that outlive their workers, the switch, demos and the logs."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from hark.local.postgres import stop_postgres
from infra.sandbox import Crashed
from tests.deploy import minds
from tests.support.waiting import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

START = {"scope": {"skill": "s", "workflow": "w", "environment": "e"}, "task": "Sum the invoices"}
TICK = {"workflow": "ticker", "task": "Count to 1"}


def counted(run):
    assert run["status"] == "succeeded", run["summary"]
    return [step["arguments"]["number"] for step in run["steps"]]


def workers_of(stack, run_id):
    return stack.sql("SELECT epoch - 1 FROM hark.runs WHERE id = %s", run_id)[0][0]


def backends(stack):
    query = (
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usename LIKE 'hark_runtime%'"
    )
    return [pid for (pid,) in stack.sql(query)]


def demo_run(stack, key, which="task"):
    offer = stack.get("/v1/site")["demo"]
    return stack.after_its_jobs(stack.start(offer[which], offer["workflow"], offer["environment"], key), key)


def test_a_demos_second_run_is_spared_the_firsts_failure(stack):
    demo = stack.post("/v1/demos")
    cold, warm = (demo_run(stack, demo["key"], which) for which in ("task", "related_task"))
    assert (cold["status"], cold["report"]["error_codes"]) == ("succeeded", ["42501"])
    assert (warm["status"], warm["report"]["failures"]) == ("succeeded", 0)
    assert warm["report"]["withheld"] == ["check_settings"]
    assert [used["source_run_id"] for used in warm["report"]["experiences_used"]] == [cold["id"]]
    assert warm["report"]["models"] == [f"bedrock:{minds.NOVA}"]
    assert stack.metric("Investigations") == 2
    assert (stack.metric("Warnings"), stack.metric("Recalls")) == (1, 1)
    assert stack.metric("Dollars") == pytest.approx(cold["report"]["dollars"] + warm["report"]["dollars"])
    assert stack.get(f"/v1/runs/{warm['id']}", demo["share_key"])["id"] == warm["id"]
    assert stack.send("POST", "/v1/investigations", TICK, demo["share_key"]).status_code == 403
    assert stack.send("POST", "/v1/investigations", TICK, demo["key"]).status_code == 403


def test_a_demos_limit_is_exact_across_sandboxes(stack, cloud):
    cloud.functions.deliveries = 0
    cloud.functions.settings["HARK_DEMO_RUNS_AT_ONCE"] = "99"
    key = stack.post("/v1/demos")["key"]
    body = {"workflow": "query-regression", "environment": "demo", "task": "Why is it slow?"}
    with (
        ThreadPoolExecutor(6) as pool,
        psycopg.connect(stack.secret("HARK_MAINTENANCE_DATABASE_URL")) as gate,
    ):
        # No request ends before a second sandbox has one.
        gate.execute("LOCK hark.runs")
        answers = pool.map(lambda _: stack.send("POST", "/v1/investigations", body, key), range(6))
        eventually(lambda: len(cloud.functions.sandboxes) > 1)
    assert sorted(answer.status_code for answer in answers) == [202] * 3 + [429] * 3


def test_a_demo_uses_the_procedure_once_the_budget_is_spent(stack, cloud):
    cloud.functions.settings["HARK_MODEL_REQUESTS_PER_DAY"] = "0"
    report = demo_run(stack, stack.post("/v1/demos")["key"])["report"]
    assert [finding["kind"] for finding in report["findings"]] == ["missing_index"]
    assert "budget is spent" in report["notices"][0]


def test_the_schedule_keeps_the_demos_statistics_alive(stack):
    def statements():
        with psycopg.connect(stack.secret("HARK_DEMO_TARGET_URL")) as reader:
            query = "SELECT count(*) FROM pg_stat_statements WHERE query LIKE 'SELECT id, status%'"
            return reader.execute(query).fetchone()[0]

    stack.sql("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    stack.sql("SELECT pg_stat_statements_reset()")
    assert statements() == 0
    assert stack.fire("FunctionDemo") == {"showcase": True}
    assert statements() == 1


def test_a_worker_killed_in_mid_run_repeats_no_recorded_step(stack, cloud, counter):
    def kill_once(number, pid):
        if counter.ticks == [1, 2, 3]:
            next(each for each in cloud.functions.sandboxes if each.process.pid == pid).kill()

    counter.on_tick = kill_once
    run_id = stack.start("Count to 4")
    run = stack.after_its_jobs(run_id)
    assert (run["status"], len(run["steps"])) == ("running", 2)
    stack.let_leases_lapse()
    assert stack.upkeep()["orphans_resumed"] == 1
    assert counted(stack.after_its_jobs(run_id)) == [1, 2, 3, 4]
    # The third was in flight and never recorded.
    assert counter.ticks == [1, 2, 3, 3, 4]
    assert stack.metric("ResumedRuns") == 1


def test_a_worker_whose_lease_was_taken_cannot_write(stack, cloud, counter):
    def be_overtaken(_, pid):
        if counter.ticks == [1, 2]:
            os.kill(pid, signal.SIGSTOP)  # A worker that runs extends its lease every second.
            stack.sql("UPDATE hark.runs SET leased_until = now() - interval '1 s' WHERE status = 'running'")
            stack.upkeep()
            eventually(
                lambda: stack.sql(
                    "SELECT 1 FROM hark.runs WHERE status = 'succeeded' AND task = 'Count to 3, late'"
                )
            )
            os.kill(pid, signal.SIGCONT)

    cloud.functions.settings["HARK_LEASE_SECONDS"] = "900"
    counter.on_tick = be_overtaken
    assert counted(stack.after_its_jobs(stack.start("Count to 3, late"))) == [1, 2, 3]
    assert counter.ticks == [1, 2, 2, 3]
    assert not cloud.functions.crashes


def test_a_job_delivered_three_times_is_done_once(stack, cloud, counter):
    cloud.functions.deliveries = 3
    assert counted(stack.after_its_jobs(stack.start("Count to 3"))) == counter.ticks == [1, 2, 3]
    assert stack.output().count("Job ended") == 3
    assert stack.metric("Investigations") == 1


def test_a_failed_dispatch_is_still_a_202_and_the_schedule_recovers_it(stack, cloud, counter):
    cloud.roles.failing.add("lambda:InvokeFunction")
    run_id = stack.start("Count to 2")
    assert stack.after_its_jobs(run_id)["steps"] == []
    assert stack.metric("FailedDispatches") == 1
    cloud.roles.failing.clear()
    stack.sql("UPDATE hark.runs SET active_at = active_at - interval '1 min' WHERE id = %s", run_id)
    assert stack.upkeep()["orphans_resumed"] == 1
    assert counted(stack.after_its_jobs(run_id)) == [1, 2]


def test_a_run_is_handed_over_before_the_deadline_and_outlasts_a_cut_chain(stack, cloud, counter):
    # A job hands over after at most 15 s, which is 11 calls. At first a chain is the request and one job.
    cloud.functions.timeout, cloud.functions.longest_chain = 33, 2
    counter.on_tick = lambda *_: time.sleep(1.5)
    run_id = stack.start("Count to 24")
    assert (stack.after_its_jobs(run_id)["status"], workers_of(stack, run_id)) == ("running", 1)
    cloud.functions.longest_chain = 16
    stack.sql("UPDATE hark.runs SET active_at = active_at - interval '1 min' WHERE id = %s", run_id)
    stack.upkeep()
    assert counted(stack.after_its_jobs(run_id)) == counter.ticks == list(range(1, 25))
    assert workers_of(stack, run_id) >= 3
    assert not cloud.functions.crashes


def test_cancelling_stops_a_worker_in_another_sandbox(stack, cloud, counter):
    def cancel(number, _):
        if number == 2:
            [(run_id,)] = stack.sql("SELECT id FROM hark.runs WHERE status = 'running'")
            stack.post(f"/v1/investigations/{run_id}/cancel")

    counter.on_tick = cancel
    run = stack.after_its_jobs(stack.start("Count to 5"))
    assert (run["status"], len(run["steps"]), counter.ticks) == ("cancelled", 2, [1, 2])
    assert not cloud.functions.crashes


def test_the_schedule_closes_abandoned_runs_fills_vectors_and_deletes_old_demos(stack, cloud):
    cloud.providers.minds[minds.TITAN] = lambda _: "outage"
    run_id, demo = stack.post("/v1/runs", START)["id"], stack.post("/v1/demos")
    stack.post(f"/v1/runs/{run_id}/steps", {"tool": "ls", "ok": True})
    stack.sql("UPDATE hark.runs SET active_at = now() - interval '1 day' WHERE id = %s", run_id)
    stack.sql("UPDATE hark.workspaces SET expires_at = now() - interval '8 days' WHERE id = %s", demo["id"])
    done = stack.upkeep()
    assert (done["abandoned_runs_closed"], done["demos_deleted"], done["vectors_filled"]) == (1, 1, 0)
    cloud.providers.minds = minds.all_working()
    cloud.functions.reset()
    assert stack.upkeep()["vectors_filled"] == 1
    assert [each["source_run_id"] for each in stack.post("/v1/recall", START)["experiences"]] == [run_id]


def test_pausing_stops_new_runs_and_nothing_else(stack, cloud, deployer, counter):
    cloud.functions.settings["HARK_SSM_CACHE_SECONDS"] = "0"
    earlier = stack.after_its_jobs(stack.start("Count to 1"))["id"]
    deployer.hark("pause", "--stack", stack.name)
    try:
        refused = stack.send("POST", "/v1/investigations", TICK)
        assert (refused.status_code, refused.json()["error"]) == (503, "paused")
        assert counted(stack.get(f"/v1/runs/{earlier}")) == [1]
        assert stack.post("/v1/runs", START)["id"]
    finally:
        deployer.hark("resume", "--stack", stack.name)
    assert counted(stack.post("/v1/investigations", TICK | {"wait": True})) == [1]
    assert stack.metric("ServerErrors") == 0


def test_with_ssm_away_hark_is_paused_and_evidence_is_readable(stack, cloud, counter):
    cloud.functions.settings["HARK_SSM_CACHE_SECONDS"] = "0"
    earlier = stack.post("/v1/investigations", TICK | {"wait": True})["id"]
    cloud.roles.failing |= {"ssm:GetParameter", "ssm:GetParameters"}
    assert stack.send("POST", "/v1/investigations", TICK).json()["error"] == "paused"
    assert counted(stack.get(f"/v1/runs/{earlier}")) == [1]

    cloud.functions.reset()
    cold = stack.send("GET", "/health")
    assert cold.status_code == 503
    assert "assumed-role" in stack.output()
    assert "assumed-role" not in cold.text
    cloud.roles.failing.clear()
    assert stack.get("/health")["status"] == "ok"


def test_secrets_are_read_once_and_reach_no_log_or_evidence(stack, cloud, counter):
    cloud.functions.settings["HARK_SSM_CACHE_SECONDS"] = "3600"
    cloud.roles.calls.clear()
    run = stack.post("/v1/investigations", TICK | {"wait": True})
    stack.get("/health")
    assert [action for _, action in cloud.roles.calls].count("ssm:GetParameters") == 1
    seen = stack.output() + json.dumps(run) + str(cloud.providers.shown[minds.NOVA][-1].request)
    assert "counted = 1" in seen
    assert counter.url not in seen
    assert stack.key not in seen
    assert stack.secret("HARK_DATABASE_URL").partition("@")[0].rpartition(":")[2] not in seen


def test_every_log_line_is_json_with_its_request_and_run(stack, counter):
    answer = stack.send("POST", "/v1/investigations", TICK)
    run_id = stack.after_its_jobs(answer.json()["id"])["id"]
    assert stack.output().count('"Answered"') == 2
    lines = [line for line in map(json.loads, stack.output().splitlines()) if "_aws" not in line]
    assert all(line["request_id"] and line["level"] and line["timestamp"] for line in lines)
    of_the_run = {line["message"]: line["request_id"] for line in lines if line.get("run_id") == run_id}
    assert of_the_run.keys() == {"Dispatched", "Job ended", "Answered"}
    assert of_the_run["Dispatched"] == answer.headers["X-Request-Id"] != of_the_run["Job ended"]


@pytest.mark.parametrize(
    ("event", "message"),
    [([], "no Function URL request"), ({"chore": "upkeep"}, "which this function lacks")],
)
def test_an_event_that_the_public_function_cannot_serve_is_explained(stack, cloud, event, message):
    with pytest.raises(Crashed, match=message):
        cloud.functions.invoke(stack.resources["Function"]["id"], event)
    assert stack.get("/health")["status"] == "ok"


def test_one_connection_is_reused_and_survives_a_freeze_and_a_restart(stack, cloud, server, folder):
    def work():
        run_id = stack.post("/v1/runs", START)["id"]
        stack.post(f"/v1/runs/{run_id}/steps", {"tool": "ls", "ok": True})
        assert len(stack.get(f"/v1/runs/{run_id}")["steps"]) == 1
        return backends(stack)

    eventually(lambda: not backends(stack))
    [first] = work()
    assert work() == [first]

    stack.sql("SELECT pg_terminate_backend(%s, 30000)", first)  # While the process is frozen.
    [second] = work()
    assert second != first

    assert stop_postgres(folder / "store")
    try:
        away = stack.send("GET", "/health")
    finally:
        server.ensure_running()
    assert (away.status_code, away.json()["error"]) == (503, "database_away")
    assert len(work()) == 1
    assert len(cloud.functions.sandboxes) == 1
    assert stack.metric("ServerErrors") == 1


def test_a_connection_that_went_silent_during_a_freeze_is_replaced(stack, cloud):
    import psutil

    eventually(lambda: not backends(stack))
    stack.get("/health")
    [pid] = backends(stack)
    silent = psutil.Process(pid)
    silent.suspend()
    try:
        time.sleep(31)  # Longer than Hark trusts an idle connection.
        assert stack.get("/health")["status"] == "ok"
    finally:
        silent.resume()
    assert len(cloud.functions.sandboxes) == 1
