"""What counts as evidence, when it is dated, and how long it may hold runs back."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

from hark.domain.lessons import Effect
from hark.domain.runs import Call
from tests.memory.teaching import (
    DENIED,
    MISSING,
    WRONG,
    claiming,
    lessons,
    other_rules,
    see_it_work,
    teach,
    warning,
)


def runs_held_back(agent):
    return next(count for count in range(30) if not warning(agent))


def test_a_missing_table_holds_back_one_run_and_more_as_the_evidence_grows(agent):
    held_back = []
    for _ in range(2):
        teach(agent, cure=False)
        held_back.append(runs_held_back(agent))
    assert held_back == [1, 4]


def test_one_run_is_told_of_what_one_run_found_missing_and_told_throughout(agent):
    teach(agent, cure=False)
    second, third = agent.start(), agent.start()

    assert second.opening["lessons"] and not third.opening["lessons"]
    assert [second.check("sql", query=WRONG)["verdict"] for _ in range(2)] == ["avoid", "avoid"]
    assert third.check("sql", query="SELECT name FROM countries")["verdict"] == "go"


def test_a_denial_goes_on_warning_and_blocks_only_after_a_second_run(agent):
    teach(agent, DENIED, cure=False)
    assert [warning(agent)["may_block"] for _ in range(3)] == [False] * 3
    teach(agent, DENIED, cure=False)
    assert warning(agent)["may_block"]


def test_a_passing_fault_warns_and_is_never_blocked_or_withheld(agent, services, access):
    with other_rules(claiming("dead_end", passing=True)):
        teach(agent, times=4)

    lesson = warning(agent)
    assert not lesson["may_block"] and not lesson["sure"]
    call, run_id = Call("sql", {"query": WRONG}), UUID(agent.start().id)
    assert services.memory.check(access, run_id, call, Effect.WITHHELD) is None


def test_a_step_with_an_unknown_end_is_no_evidence_either_way(agent):
    run = agent.start()
    assert run.step("sql", {"query": WRONG}, ok=False, output=MISSING, unknown=True)["fingerprint"] is None
    run.finish()
    assert lessons(agent) == [] and run.read()["metrics"]["failures"] == 0

    teach(agent, times=4)
    run = agent.start()
    run.step("sql", {"query": WRONG}, ok=True, unknown=True)
    assert run.check("sql", query=WRONG)["verdict"] == "avoid"
    run.finish()
    assert warning(agent)


def test_an_error_in_a_step_that_claims_success_is_a_failure_with_a_recovery(agent):
    def hit(run):
        return run.step(
            "bash", {"command": "python -m pytest | tail"}, ok=True, output="bash: python: command not found"
        )

    for _ in range(2):
        run = agent.start()
        hit(run)
        run.works("bash", command="python3 -m pytest | tail")
        run.finish()

    assert run.read()["metrics"]["failures"] == 1 and run.read()["steps"][0]["ok"]
    assert hit(agent.start())["recovery"]["calls"][-1]["arguments"]["command"].startswith("python3 ")


def test_a_failure_that_is_reported_late_does_not_outweigh_a_newer_success(agent):
    see_it_work(agent)
    then = (datetime.now(UTC) - timedelta(days=2)).replace(microsecond=0)
    for _ in range(4):
        run = agent.start(at=then.isoformat())
        run.step("sql", {"query": WRONG}, ok=False, output=MISSING, at=then.isoformat())
        run.finish(at=then.isoformat())

    stored = run.read()
    times = (stored["started_at"], stored["steps"][0]["at"], stored["finished_at"])
    assert set(map(datetime.fromisoformat, times)) == {then}
    assert not warning(agent)


def test_a_time_in_the_future_is_taken_as_now(agent):
    run = agent.start(at="2999-01-01T00:00:00Z")
    run.step("sql", {"query": WRONG}, ok=False, output=MISSING, at="2999-01-01T00:00:00Z")
    run.finish(at="2999-01-01T00:00:00Z")
    see_it_work(agent)
    assert not warning(agent) and "2999-" not in str(run.read())


def test_a_clock_that_steps_back_reorders_nothing(agent, store, access):
    teach(agent, times=4)
    ahead = {
        "runs": "started_at last_step_at finished_at",
        "steps": "at",
        "evidence": "at",
        "lessons": "last_seen_at",
    }
    for table, columns in ahead.items():
        moved = ", ".join(f"{name} = {name} + INTERVAL '1 hour'" for name in columns.split())
        store.sql(f"UPDATE hark.{table} SET {moved} WHERE workspace_id = %s", access.workspace_id)
    assert warning(agent)

    see_it_work(agent)

    assert not warning(agent)
