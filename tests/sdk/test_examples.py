"""The manual's examples, and those in examples/, against the real libraries."""

import re
import runpy
import subprocess
from pathlib import Path
from typing import Annotated

import pytest

import hark

ROOT = Path(__file__).parents[2]


def blocks_of(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    return blocks


def run_example(name, api):
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    runs = [api.get(f"/v1/runs/{run['id']}") for run in reversed(api.get("/v1/runs")["items"])]
    return [[step["ok"] for step in run["steps"]] for run in runs]


def test_the_sdk_page(gateway, caplog):
    exec("\n".join(blocks_of("sdk.md", "python")), {})
    assert caplog.records == []


def test_the_coding_agents_page(gateway, project):
    connected = []
    for block in blocks_of("coding-agents.md", "sh"):
        subprocess.run(block, shell=True, check=True, capture_output=True)
        connected.append((project / ".claude" / "settings.json").exists())
    assert connected == [True, True, True, False]


def test_the_plain_loop_is_briefed(gateway, api):
    assert run_example("plain_loop.py", api) == [[False, True, True], [True]]


def test_pydantic_ai_shows_a_blocked_call_by_the_exception_that_a_tool_names(memory):
    from pydantic_ai import Agent
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.models.test import TestModel

    @hark.tool(raises=ToolFailed)
    def refund(order: int) -> str:
        raise PermissionError("permission denied for refunds")

    for shown in ("permission denied for refunds", "The call was not made"):
        with memory.run("Refund", on_warning="block"):
            assert shown in str(Agent(TestModel(), tools=[refund]).run_sync("Refund").all_messages())


def test_pydantic_ai_sees_the_same_tool_and_its_context_is_not_recorded(memory, steps_of):
    from pydantic_ai import Agent, RunContext, Tool
    from pydantic_ai.models.test import TestModel

    async def refund(context: RunContext[str], order: "Annotated[int, 'id']", reason: "Path | None" = None):
        """Refund an order.

        Args:
            order: Its number.
        """
        return context.deps

    wrapped = Tool(hark.tool(refund))
    assert wrapped.tool_def == Tool(refund).tool_def
    with memory.run("Refund") as run:
        Agent(TestModel(), deps_type=str, tools=[wrapped]).run_sync("Refund", deps="done")
    assert [(step["arguments"]["order"], step["output"]) for step in steps_of(run)] == [(0, "done")]
    assert "context" not in steps_of(run)[0]["arguments"]


def test_langgraph_sees_the_same_tool_and_its_interrupt_is_no_failure(memory, steps_of):
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import tool
    from langgraph.errors import GraphInterrupt

    def refund(order: "Annotated[int, 'Its number.']", config: RunnableConfig) -> str:
        """Refund an order."""
        if order > 100:
            raise GraphInterrupt
        return config["configurable"]["answer"]

    wrapped = tool(hark.tool(refund))
    assert wrapped.tool_call_schema.model_json_schema() == tool(refund).tool_call_schema.model_json_schema()
    with memory.run("Refund") as run:
        assert wrapped.invoke({"order": 7}, {"configurable": {"answer": "done"}}) == "done"
        with pytest.raises(GraphInterrupt):
            wrapped.invoke({"order": 700})
    assert [step["arguments"] for step in steps_of(run)] == [{"order": 7}]
    assert memory.best_tools("Refund order 7", [wrapped]) == [wrapped]
