"""Another workflow as a tool. The runtime makes the call, as a child run."""

from typing import Annotated, Any

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.limits import ARGUMENT_CHARACTERS
from hark.domain.values import JsonObject
from hark.hosted.tools.arguments import Signature
from hark.hosted.tools.declarations import Declaration, Site

_Task = Annotated[
    str, Field(min_length=1, max_length=ARGUMENT_CHARACTERS, description="The task, as a user would word it")
]


class WorkflowTool(Declaration):
    workflow: str = Field(min_length=1, description="the name of an installed workflow")
    environment: str | None = Field(None, description="one of that workflow's environments")
    pass_target: bool = Field(True, description="false to leave that workflow its own target")
    seconds: float = Field(3600, gt=0, le=3600, description="the seconds that a call may take, up to 3600")
    side_by_side: bool = Field(True, description="false if no other call may run during this one")

    def signature(self, name: str) -> Signature:
        return Signature(name, {"task": (_Task, ...)})

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> Any:
        raise ToolError("Only a run can hand a task to a workflow.", kind="invalid")

    def probe(self, site: Site, seconds: float) -> str:
        return f"hands its task to {self.workflow}"
