"""A LangGraph agent. Run it: the second run's failure comes back with the query that worked.

pip install langgraph
python examples/langgraph_agent.py
"""

import sqlite3
from collections.abc import Iterator

from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import hark

memory = hark.Memory("analyst", "langgraph", "example-database")

database = sqlite3.connect(":memory:", check_same_thread=False)
database.executescript("CREATE TABLE country (name text); INSERT INTO country VALUES ('Chad'), ('Peru')")


@tool
@hark.tool
def sql(query: str) -> str:
    """Run one SQL query."""
    return str(database.execute(query).fetchall())


def answer(task: str, model: BaseChatModel) -> list[BaseMessage]:
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([sql], handle_tool_errors=hark.explain))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")

    with memory.run(task) as run:
        opening = MessagesState(messages=[SystemMessage(f"Use SQL.\n\n{run.brief}"), HumanMessage(task)])
        messages: list[BaseMessage] = graph.compile().invoke(opening)["messages"]
        run.summary = messages[-1].text
    return messages


def script() -> Iterator[AIMessage]:
    """Stands in for a model, which guesses a table's name first."""
    for table in ("countries", "country"):
        call = {"id": table, "name": "sql", "args": {"query": f"SELECT name FROM {table}"}}
        yield AIMessage("", tool_calls=[call])
    yield AIMessage("Chad and Peru.")


if __name__ == "__main__":
    for task in ("List the countries", "Which countries do we know?"):
        said = answer(task, GenericFakeChatModel(messages=script()))
        print(f"{task}\nThe first query's result: {said[3].text}\n")
