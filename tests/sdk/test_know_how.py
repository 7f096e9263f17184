"""Place, person, facts, and the advice that comes with a call that returned."""

import json

import pytest

import hark
from tests.support.clients import SCOPE

NO_PYTEST = "bash: pytest: command not found"


def test_place_and_person_reach_the_store(gateway, api, project):
    memory = hark.Memory(**SCOPE, machine="laptop")
    with (
        memory.run("Plan") as parent,
        memory.run("Test", user=7, cwd=project, parent_run_id=parent.id, conversation="c") as run,
    ):
        run.record("bash", {"command": "ls"}, ok=True)
        run.record("bash", {"command": "ls", "workdir": "web"}, ok=True)
        run.record("bash", {"command": "make"}, ok=False, cwd="/srv", unknown=True)

    stored = api.get(f"/v1/runs/{run.id}")
    assert (stored["machine"], stored["user"], stored["parent_run_id"]) == ("laptop", "7", parent.id)
    assert [(step["cwd"], step["unknown"]) for step in stored["steps"]] == [
        (".", False),
        ("web", False),
        ("/srv", True),
    ]


def test_output_that_stays_local_backs_a_fact(gateway, steps_of):
    memory = hark.Memory(**SCOPE, contents=False)
    with memory.run("Find the orders") as run:
        run.record("look", {"at": "settings"}, ok=True, output={"table": "orders_v2"})
        [backed], [stated] = (
            run.learned("Orders are in `orders_v2`."),
            run.learned("Refunds need `ledger_9`."),
        )

    with memory.run("Count the orders") as later:
        assert (backed["id"], backed["text"]) in [(fact["id"], fact["text"]) for fact in later.facts]
    assert (backed["state"], stated["state"]) == ("backed", "stated")
    assert steps_of(run)[0]["output"] == ""


def test_the_request_for_facts_reaches_the_model_once_and_its_tool_answers(memory, steps_of):
    outputs = iter([NO_PYTEST, "a", "b", "c", "3 passed", "ok"])
    bash = hark.tool(lambda command: next(outputs), name="bash", advise=True)
    with memory.run("Run the tests") as run:
        shown = [
            bash(c) for c in ("pytest | tail", "ls", "cat Makefile", "cat README", "make test", "make lint")
        ]
        hark.tool(hark.hark_remember)("Tests run with `make test`.")

    assert sum("hark_remember" in text for text in shown) == 1
    assert len(steps_of(run)) == 6
    with memory.run("Run the tests again") as later:
        assert [fact["text"] for fact in later.facts] == ["Tests run with `make test`."]
        assert any("make test" in recipe["text"] for recipe in later.recipes)


@pytest.mark.parametrize(
    ("result", "advice_in"),
    [
        ('Error: relation "clients" does not exist', lambda shown, run: shown),
        ({"error": 'relation "clients" does not exist'}, lambda shown, run: shown["hark"]),
        (
            json.dumps({"error": 'relation "clients" does not exist'}),
            lambda shown, run: json.loads(shown)["hark"],
        ),
    ],
)
def test_an_error_in_a_result_brings_its_recovery_in_the_results_own_form(memory, result, advice_in):
    sql = hark.tool(lambda query: result if "clients" in query else "3 rows", name="sql", advise=True)
    with memory.run("List the customers"):
        sql("SELECT name FROM clients")
        sql("SELECT name FROM customer")

    with memory.run("List the customers again") as run:
        assert "SELECT name FROM customer" in advice_in(sql("SELECT name FROM clients"), run)


def test_a_successful_result_is_the_functions_own_unless_advice_is_asked_for(memory):
    outputs = iter([NO_PYTEST, "3 passed"])
    bash = hark.tool(lambda command: next(outputs), name="bash")
    with memory.run("Run the tests") as run:
        assert [bash("pytest | tail"), bash("make test")] == [NO_PYTEST, "3 passed"]
        assert "hark_remember" in run.unread()


def test_advice_that_a_result_cannot_hold_waits_to_be_read(memory):
    sql = hark.tool(
        lambda query: [] if "customer" in query else ['relation "clients" does not exist'],
        name="sql",
        failed=bool,
    )
    with memory.run("List the customers"):
        sql("SELECT name FROM clients")
        sql("SELECT name FROM customer")

    with memory.run("List the customers again") as run:
        assert sql("SELECT name FROM clients") == ['relation "clients" does not exist']
        assert ("FROM customer" in run.unread(), run.unread()) == (True, "")
