"""What reaches the model under each real framework. `.ci/steps/frameworks` installs them and runs this."""

import asyncio
import gc
import os
import runpy
import sqlite3
from contextlib import suppress
from pathlib import Path

import pytest

import hark
from tests.frameworks import drivers
from tests.frameworks.warehouse import sql
from tests.support.clients import SCOPE
from tests.support.waiting import eventually

if not os.environ.get("HARK_TEST_FRAMEWORKS"):
    pytest.skip("run by .ci/steps/frameworks", allow_module_level=True)

WRONG = ("sql", {"query": "SELECT name FROM countries"})
RIGHT = ("sql", {"query": "SELECT name FROM country"})
RECOVERY = "Hark has seen this failure here before"


@pytest.fixture(params=["strands", "openai_agents", "langgraph", "pydantic_ai"])
def drive(request):
    return getattr(drivers, request.param)


@pytest.fixture
def memory(server_url, key):
    return lambda **options: hark.Memory(**SCOPE, url=server_url, key=key, timeout=60, **options)


@pytest.fixture
def runs(api):
    return lambda: [api.get(f"/v1/runs/{run['id']}") for run in reversed(api.get("/v1/runs")["items"])]


@pytest.mark.parametrize("tool", [sql, None], ids=["function", "mcp"])
def test_the_second_run_is_briefed_and_shown_the_recovery(drive, memory, runs, tool):
    instructions, conversation = drive(memory(), [WRONG, RIGHT], tool)
    assert (instructions, RECOVERY in conversation) == ("Use SQL.", False)

    instructions, conversation = drive(memory(), [WRONG], tool)

    assert instructions.startswith("Use SQL.") and "country" in instructions
    assert RIGHT[1]["query"] in conversation.partition(RECOVERY)[2]
    first, _ = runs()
    assert (first["task"], first["status"], first["summary"].strip()) == (drivers.TASK, "unknown", "Done.")
    assert [(step["tool"], step["arguments"], step["ok"]) for step in first["steps"]] == [
        (*WRONG, False),
        (*RIGHT, True),
    ]
    assert "no such table" in first["steps"][0]["output"] and "Peru" in first["steps"][1]["output"]


def test_a_blocked_call_is_not_made_and_the_model_is_told_why(drive, memory, runs):
    drive(memory(), [WRONG, RIGHT], sql)

    _, conversation = drive(memory(on_warning="block"), [WRONG], sql)

    assert "The call was not made" in conversation
    assert runs()[-1]["steps"] == []


def test_within_a_run_it_adds_to_that_run_and_a_wrapped_tool_counts_once(drive, memory, runs):
    shared = memory()
    with shared.run("The whole job", user="u7"):
        drive(shared, [RIGHT], hark.tool(sql))

    assert [(run["task"], run["user"], len(run["steps"])) for run in runs()] == [("The whole job", "u7", 1)]


def test_the_agent_goes_on_when_hark_refuses_it(drive, server_url):
    _, conversation = drive(hark.Memory(**SCOPE, url=server_url, key="wrong"), [WRONG, RIGHT], sql)

    assert "Peru" in conversation


def test_a_run_that_struggled_is_asked_and_its_fact_reaches_the_next(drive, memory, runs):
    fact = "The table is `country`, in the singular."
    looking = [
        ("sql", {"query": f"SELECT {column} FROM sqlite_master"}) for column in ("name", "sql", "type")
    ]

    _, conversation = drive(memory(), [WRONG, *looking, RIGHT, ("hark_remember", {"text": fact})], sql)

    assert "Answer with the hark_remember tool" in conversation
    assert len(runs()[0]["steps"]) == 5
    assert fact in drive(memory(), [], sql)[0]


@pytest.mark.parametrize("name", ["strands", "openai", "langgraph", "pydantic_ai"])
def test_the_examples(name, server_url, key, monkeypatch, capsys):
    examples = Path(__file__).parents[2] / "examples"
    monkeypatch.syspath_prepend(examples)
    for variable, value in {
        "HARK_URL": server_url,
        "HARK_API_KEY": key,
        "HARK_TIMEOUT_SECONDS": "60",
    }.items():
        monkeypatch.setenv(variable, value)

    runpy.run_path(str(examples / f"{name}_agent.py"))

    assert capsys.readouterr().out.splitlines() == [
        f"Tool calls: {n}. Answer: Chad and Peru." for n in (3, 1)
    ]


def test_a_graph_of_ones_own_and_an_exception_that_ends_it(memory, runs):
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    from hark.frameworks.langgraph import HarkMiddleware

    node = ToolNode([sql], wrap_tool_call=HarkMiddleware(memory()).wrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    asking = AIMessage("", tool_calls=[{"id": "1", "name": WRONG[0], "args": WRONG[1]}])

    with pytest.raises(sqlite3.OperationalError):
        graph.invoke({"messages": [("user", drivers.TASK), asking]})

    assert [(run["status"], [step["ok"] for step in run["steps"]]) for run in runs()] == [("failed", [False])]


def test_openai_agents_when_streamed_awaiting_approval_or_out_of_turns(memory, runs):
    from agents import Agent, MaxTurnsExceeded, Runner, function_tool, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call

    from hark.frameworks.openai_agents import with_memory

    set_tracing_disabled(True)
    script = [[function_call(*RIGHT, call_id="1")], [assistant_message("Done.")]]

    def agent(**options):
        tools = [function_tool(sql, **options)]
        return with_memory(Agent("analyst", model=ScriptedModel(script), tools=tools), memory())

    async def needs_approval(context, arguments, call_id):
        return arguments == RIGHT[1]

    async def work():
        async for _ in Runner.run_streamed(agent(), "Streamed").stream_events():
            pass
        careful = agent(needs_approval=needs_approval)
        state = (paused := await Runner.run(careful, "Approved")).to_state()
        state.approve(*paused.interruptions)
        assert (await Runner.run(careful, state)).final_output == "Done."
        with suppress(MaxTurnsExceeded):
            await Runner.run(agent(), "Cut short", max_turns=1)

    def all_ended():
        gc.collect()
        return all(run["status"] != "running" for run in runs())

    asyncio.run(work())

    eventually(all_ended, every=0.5)
    assert [run["task"] for run in runs() if run["steps"]] == ["Streamed", "Approved", "Cut short"]
