"""The tables of workflow.toml. docs/workflows.md describes them for authors."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from hark.domain.workflows import Limits
from hark.hosted.tools.commands import CommandTool
from hark.hosted.tools.declarations import Declaration, Targeted
from hark.hosted.tools.files import FilesTool
from hark.hosted.tools.http import HttpTool
from hark.hosted.tools.mcp_servers import McpServer
from hark.hosted.tools.search import SearchTool
from hark.hosted.tools.sql import SqlTool
from hark.hosted.tools.tables import A_FUNCTION, FUNCTION, Function, Identifier, Table, ToolName
from hark.hosted.tools.workflows import WorkflowTool
from hark.hosted.verification.format import VerifyTable
from hark.hosted.workflows.procedure_format import ProcedureTable

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Task = Annotated[str, Field(min_length=1, max_length=20_000, description="a task, as a user would word it")]
_Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# No segment is . or ..
_RelativePath = Annotated[str, Field(pattern=r"^\.?[\w-][\w.-]*(/\.?[\w-][\w.-]*)*$")]
_A_SKILL = "the path of a SKILL.md from this folder, or the table that `hark workflow pin` writes"
_AN_ENVIRONMENT = "the name of an environment"


class Pin(Table):
    source: str = Field(
        pattern=r"^https?://[^/\s@]+/[^\s?#]+$", description="the repository's https:// address"
    )
    commit: str = Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$", description="a commit's full hash")
    path: _RelativePath = Field(description="the Skill's folder in the repository")
    sha256: _Sha256 = Field(description="the SHA-256 of its SKILL.md")
    references: dict[_RelativePath, _Sha256] = Field({}, description="a table of paths and their SHA-256")


class PythonTool(Table):
    python: Function = Field(description=A_FUNCTION)
    description: str | None = Field(None, description="what the tool does, in place of its docstring")
    writes: bool = Field(False, description="true if a call changes anything")
    seconds: float | None = Field(None, gt=0, le=3600, description="the seconds that a call may take")


TOOL_KINDS: dict[str, type[Table]] = {
    "sql": SqlTool,
    "http": HttpTool,
    "command": CommandTool,
    "files": FilesTool,
    "python": PythonTool,
    "workflow": WorkflowTool,
    "search": SearchTool,
}


def _tool(value: Any) -> Table:
    kinds = [kind for key, kind in TOOL_KINDS.items() if isinstance(value, dict) and key in value]
    if len(kinds) != 1:
        raise ValueError(
            f"A tool is of one kind. Give it exactly one of these keys: {', '.join(TOOL_KINDS)}."
        )
    return kinds[0].model_validate(value)


def _skill(value: Any) -> str | Pin:
    return value if isinstance(value, str) else Pin.model_validate(value)


def _procedure(value: Any) -> str | ProcedureTable:
    if not isinstance(value, str):
        return ProcedureTable.model_validate(value)
    if not re.fullmatch(FUNCTION, value):
        raise ValueError(
            'This names no function. Write "procedure.py:investigate", or use [[procedure.steps]].'
        )
    return value


_Skill = Annotated[str | Pin, PlainValidator(_skill)]


class LimitsTable(Table):
    steps: int = Field(Limits.steps, ge=1, le=200, description="the most tool calls in a run, 1 to 200")
    seconds: float = Field(Limits.seconds, gt=0, le=86_400, description="the seconds that a run may take")
    output_characters: int = Field(
        Limits.output_characters,
        ge=500,
        le=64_000,
        description="the characters kept of an output, 500 to 64000",
    )
    refusals: int = Field(
        Limits.refusals, ge=0, le=200, description="the most refused calls in a run, 0 to 200"
    )
    offered_tools: int = Field(
        Limits.offered_tools, ge=1, description="how many tools a model is offered at once"
    )
    at_once: int = Field(Limits.at_once, ge=1, le=8, description="the most calls side by side, 1 to 8")


class Environment(Targeted):
    adapter: Function | None = Field(None, description=A_FUNCTION)
    writes: list[str] = Field([], description="a list of the adapter's tools that change anything")
    tools: list[str] | None = Field(
        None, description="a list of the declared tools and MCP servers to use here"
    )
    secrets: dict[Identifier, Identifier] = Field(
        {}, description='a table such as { API_KEY = "PROD_API_KEY" }'
    )
    skill: _Skill | None = Field(None, description=_A_SKILL)
    revision: str | None = Field(None, max_length=100, description="text that changes when the system does")
    revision_files: list[_RelativePath] = Field([], description='paths under the target, as in ["Makefile"]')


class Expectation(Table):
    kind: str = Field(description="the kind of a finding")
    subject: dict[str, Any] = Field({}, description="the part of its subject that must match")


class Example(Table):
    task: Task
    taught_by: Task | None = Field(None, description="a different task, which is run before the warm run")
    environment: str | None = Field(None, description=_AN_ENVIRONMENT)
    folder: str | None = Field(
        None, min_length=1, description="a path from this folder, to use as the target"
    )
    stage: Function | None = Field(None, description=A_FUNCTION)
    expect: list[Expectation] | None = Field(None, description='a list such as [{ kind = "missing_index" }]')


class Demo(Table):
    environment: str = Field(description=_AN_ENVIRONMENT)
    seed: Function = Field(description=A_FUNCTION)
    keep_alive: Function = Field(description=A_FUNCTION)
    task: Task
    related_task: Task
    unrelated_task: Task


class Manifest(Table):
    format: Literal[1] = Field(description="1, the only format that this version of Hark reads")
    name: Name = Field(description="up to 64 letters, digits, dots, hyphens and underscores")
    description: str = Field(min_length=1, description="a sentence on what the workflow finds out")
    tasks: list[Task] = Field([], max_length=30, description="a list of up to 30 tasks that it is for")
    skill: _Skill = Field("SKILL.md", description=_A_SKILL)
    procedure: Annotated[str | ProcedureTable, PlainValidator(_procedure)] | None = Field(
        None, description=A_FUNCTION
    )
    limits: LimitsTable = Field(default_factory=LimitsTable.model_construct, description="a table, [limits]")
    environments: dict[Name, Environment] = Field(
        min_length=1, description="tables such as [environments.live]"
    )
    tools: dict[ToolName, Annotated[Declaration | PythonTool, PlainValidator(_tool)]] = Field(
        {}, description="tables such as [tools.read_log], named with up to 64 letters, digits, _ and -"
    )
    mcp: dict[ToolName, McpServer] = Field({}, description="tables such as [mcp.github]")
    model: Literal["investigates", "explains"] = Field(
        "investigates", description='"explains" to leave the calls and findings to the procedure'
    )
    verify: VerifyTable | None = Field(None, description="a table, [verify]")
    examples: list[Example] = Field([], description="tables written [[examples]]")
    demo: Demo | None = Field(None, description="a table, [demo]")

    def skill_of(self, environment: str) -> str | Pin:
        return self.environments[environment].skill or self.skill

    def tool_names(self) -> list[str]:
        """All but an adapter's, which are known only once it is opened."""
        return [
            *self.tools,
            *(server.local_name(tool) for server in self.mcp.values() for tool in server.tools),
        ]

    def functions(self) -> dict[str, str]:
        """The Python that a run needs, by the key that names it."""
        named = {
            "procedure": self.procedure,
            **{f"environments.{name}.adapter": each.adapter for name, each in self.environments.items()},
            **{
                f"tools.{name}.python": each.python
                for name, each in self.tools.items()
                if isinstance(each, PythonTool)
            },
        }
        return {key: reference for key, reference in named.items() if isinstance(reference, str)}
