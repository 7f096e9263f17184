"""Run lines as people write them: what is not read rightly is named."""

from dataclasses import asdict
from datetime import UTC, datetime

import pytest

from hark.formats.importers.reader import DEFAULT_SCOPE
from tests.importers.samples import MISSING_TABLE, chat_call, read, read_records, run_line, write_lines


@pytest.mark.parametrize(
    "step",
    [
        {"args": {"command": "x"}, "success": False, "error": "No x"},
        {"input": {"command": "x"}, "is_error": True, "result": "No x"},
        {"parameters": '{"command": "x"}', "status": "Error", "stderr": "No x"},
        {"arguments": {"command": "x"}, "status": "completed", "exitCode": "1", "stdout": "No x"},
        {"arguments": {"command": "x"}, "error": "No x"},
    ],
)
def test_the_usual_other_names_of_a_steps_fields(tmp_path, step):
    [run] = read_records(tmp_path, [run_line(steps=[{"tool": "bash", **step}])])

    call, result = run.steps[0].call, run.steps[0].result
    assert (call.arguments, result.ok, result.output) == ({"command": "x"}, False, "No x")


@pytest.mark.parametrize("fields", [{"passed": False}, {"status": 500}, {"success": "partly"}])
def test_an_outcome_that_cannot_be_read_refuses_the_line_by_name(tmp_path, fields):
    path = write_lines(tmp_path / "runs", [run_line("a"), run_line("b", [{"tool": "bash", **fields}])])

    runs, [problem] = read(path)

    assert [run.name for run in runs] == ["a"]
    assert problem.startswith(f"{path}:2: ")
    assert f'"{next(iter(fields))}"' in problem


def test_a_field_that_is_left_out_is_named_once(tmp_path):
    runs, [problem] = read(write_lines(tmp_path / "runs", [run_line(name, env="eu") for name in "ab"]))

    assert (len(runs), '"env"' in problem) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2026/06/13 10:00:00",
            "2026-06-13 10:00:00 UTC",
            "Sat, 13 Jun 2026 10:00:00 GMT",
            "20260613100000",
        ),
        *(
            "/Date(1781344800000)/",
            "6/13/2026 10:00:00 AM",
            "13.06.2026 10:00",
            "13-06-2026 10:00",
            "June 13, 2026 10am",
        ),
        *(
            "Sat Jun 13 2026 12:00:00 GMT+0200 (Central European Summer Time)",
            "2026-06-13 12:00:00 +0200 CEST",
        ),
        *(1781344800, "1781344800000", 1781344800 * 10**9, 202606131000),
    ],
)
def test_times_as_people_write_them(tmp_path, text):
    [run] = read_records(tmp_path, [run_line(started_at=text)])

    assert run.started_at == datetime(2026, 6, 13, 10, tzinfo=UTC)


def test_a_compact_date_is_not_in_1970(tmp_path):
    assert read_records(tmp_path, [run_line(started_at=20260601)])[0].started_at == datetime(
        2026, 6, 1, tzinfo=UTC
    )


@pytest.mark.parametrize(
    "text",
    ["6/1/2026 10:00:00 AM", "01.06.26", "10:00", "June 2026", "2026-06-01 10:00 CST", "yesterday", 46174],
)
def test_a_time_that_is_ambiguous_or_no_time_is_named(tmp_path, text):
    path = write_lines(tmp_path / "runs", [run_line("a"), run_line("b", [{**MISSING_TABLE, "at": text}])])

    runs, [problem] = read(path)

    assert [run.name for run in runs] == ["a"]
    assert problem.startswith(f'{path}:2: "at" is "{text}"')


def test_place_and_person_reach_the_store(send, stored):
    steps = [{**MISSING_TABLE, "cwd": "web"}, {"tool": "sql", "status": "cancelled"}]

    assert send([run_line(steps=steps, machine="laptop", user="u7", session=0)]) == (1, 2, 1)

    [run] = stored()
    assert (run["machine"], run["user"]) == ("laptop", "u7")
    assert (run["steps"][0]["cwd"], run["steps"][1]["unknown"]) == ("web", True)


def test_a_steps_folder_is_no_part_of_its_id(send):
    send([run_line(steps=[MISSING_TABLE])])

    assert send([run_line(steps=[{**MISSING_TABLE, "cwd": "web"}])]) == (0, 0, 0)


def test_what_a_conversation_learned_is_backed_by_output_that_stays_local(send, api):
    messages = [{"role": "user", "content": "Find the orders"}, *chat_call("c", "look", {}, "orders_v2")]
    record = {"messages": messages, "learned": ["Orders are in `orders_v2`.", "Refunds need `ledger_9`."]}

    assert [send([record]), send([record])] == [(1, 1, 0), (0, 0, 0)]

    facts = api.post("/v1/recall", {"scope": asdict(DEFAULT_SCOPE), "task": "Count the orders"})["facts"]
    assert [fact["text"] for fact in facts] == [record["learned"][0], record["learned"][1] + " (unchecked)"]
