"""Workflows, as the runtime sees them once they are loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from hark.domain.investigations import Procedure
from hark.domain.runs import Call, Result, Scope
from hark.domain.values import JsonObject

# Looks a secret up by name: in the environment, or in SSM on Lambda.
Secrets = Callable[[str], str | None]
# In place of a workflow's name, to have one chosen for the task.
AUTO = "auto"
# The step that tries a patch, and its error code when the patch is at fault.
VERIFY_TOOL = "verify_patch"
PATCH_REJECTED = "patch_rejected"


@dataclass(frozen=True)
class Adapter:
    """What a workflow's Python returns for one environment.

    Each tool is a typed function: its name, docstring and parameters are the schema. It returns text or
    anything JSON can hold, and raises `ToolError` to fail. `identity` tells systems apart that share an
    environment's name, and becomes part of the scope. A new `revision` makes lessons due for a probe.
    """

    tools: Sequence[Callable[..., Any]]
    identity: str | None = None
    revision: str | None = None
    close: Callable[[], None] | None = None


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    # JSON Schema of an object.
    parameters: JsonObject
    writes: bool = False
    # A call may run at the same time as others of which this is true.
    side_by_side: bool = False


class Toolset(Protocol):
    @property
    def specs(self) -> Sequence[ToolSpec]: ...

    def execute(self, call: Call, timeout: float) -> Result:
        """Run a call whose arguments fit its schema. A failure or a timeout is a result, never raised."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str
    digest: str


@dataclass(frozen=True)
class Limits:
    steps: int = 12
    seconds: float = 120
    output_characters: int = 16_000
    # Refused calls that a run may make before it fails.
    refusals: int = 6
    # With more tools than this, a model is offered the best few and can ask for more.
    offered_tools: int = 12
    # Calls that run side by side.
    at_once: int = 4


@dataclass(frozen=True)
class Delegate:
    """The workflow behind a tool."""

    workflow: str
    environment: str | None
    seconds: float
    # None leaves the workflow its own.
    target: str | None = field(repr=False)


@dataclass(frozen=True)
class Verifier:
    """Tries a patch. It is kept apart from the workflow's tools, so that no planner can call it by name."""

    tools: Toolset
    # The tools that may run the tests.
    runners: Sequence[str]


@dataclass(frozen=True)
class Workbench:
    """A workflow opened on one environment. Opening connects to nothing that it can avoid."""

    scope: Scope
    skill: Skill
    tools: Toolset
    limits: Limits
    # None when the workflow can only be run by a model.
    procedure: Procedure | None = None
    revision: str | None = None
    # By the name of the tool.
    delegates: Mapping[str, Delegate] = field(default_factory=dict)
    verifier: Verifier | None = None
    # The procedure decides even where a model is set, which then only explains.
    model_explains: bool = False


@dataclass(frozen=True)
class WorkflowSummary:
    name: str
    description: str
    environments: Sequence[str]
    example_tasks: Sequence[str] = ()
    # Tool name to description.
    tools: Mapping[str, str] = field(default_factory=dict)
    # Why it cannot be loaded. One broken workflow never stops the others.
    problem: str | None = None
    # For each environment that lacks a target, the secrets that would hold it.
    missing_targets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # More wordings of what it is for, by which a task is classified.
    tasks: Sequence[str] = ()


@dataclass(frozen=True)
class DemoPlan:
    """What `hark demo` runs. The workflow's Python loads when a callable is first called."""

    workflow: str
    environment: str
    # The name of the secret that holds the environment's target.
    target_secret: str
    task: str
    related_task: str
    unrelated_task: str
    # (admin URL, password) to the target's URL.
    seed: Callable[[str, str], str]
    # Takes the target's URL.
    keep_alive: Callable[[str], None]


class Catalog(Protocol):
    def summaries(self) -> Sequence[WorkflowSummary]: ...

    def resolve(self, workflow: str, environment: str | None) -> tuple[str, str]:
        """The workflow's name and the environment's, which defaults to the first one declared."""

    def open(self, workflow: str, environment: str, target: str | None = None) -> Workbench:
        """`target` replaces the environment's own, and comes only from the command line.

        Raises `NotFound` or `BadInput`, naming the choices or the fix.
        """

    def demo(self) -> DemoPlan | None:
        """From the first workflow that declares one."""
