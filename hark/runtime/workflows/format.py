"""The tables of workflow.toml. docs/workflows.md describes them for authors."""

from typing import Annotated, Literal

from pydantic import Field

from hark.domain.workflows import Limits
from hark.tools.tables import Table

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
SecretName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,127}$")]
Function = Annotated[str, Field(pattern=r"^([\w-]+/)*[\w-]+\.py:\w+$")]
Task = Annotated[str, Field(min_length=1, max_length=20_000, description="a task, as a user would word it")]
_FUNCTION = 'a function of this folder, as in "tools.py:connect"'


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


class Environment(Table):
    adapter: Function | None = Field(None, description=_FUNCTION)
    target: SecretName | None = Field(
        None, description='the name of a secret, as in "HARK_TARGET_URL", not its value'
    )


class Example(Table):
    task: Task
    environment: str | None = Field(None, description="the name of an environment")


class Demo(Table):
    environment: str = Field(description="the name of an environment")
    seed: Function = Field(description=_FUNCTION)
    keep_alive: Function = Field(description=_FUNCTION)
    task: Task
    related_task: Task
    unrelated_task: Task


class Manifest(Table):
    format: Literal[1] = Field(description="1, the only format that this version of Hark reads")
    name: Name = Field(description="up to 64 letters, digits, dots, hyphens and underscores")
    description: str = Field(min_length=1, description="a sentence on what the workflow finds out")
    skill: str = Field("SKILL.md", description="the path of a SKILL.md, from this folder")
    procedure: Function | None = Field(None, description=_FUNCTION)
    limits: LimitsTable = Field(default_factory=LimitsTable, description="a table, [limits]")
    environments: dict[Name, Environment] = Field(
        min_length=1, description="tables such as [environments.live]"
    )
    examples: list[Example] = Field([], description="tables written [[examples]]")
    demo: Demo | None = Field(None, description="a table, [demo]")
