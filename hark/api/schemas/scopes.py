"""Where a request applies."""

from pydantic import Field

from hark.api.context import current
from hark.api.schemas.common import Body, Name, Task, Text
from hark.domain import limits, runs


class Scope(Body):
    """Exact strings; no character is a wildcard."""

    skill: Name
    workflow: Name
    environment: Name

    def value(self) -> runs.Scope:
        return runs.Scope(self.skill, self.workflow, self.environment)


class TaskRequest(Body):
    """What a start, a recall and an imported run all say."""

    scope: Scope
    task: Task
    machine: Text | None = Field(None, description="What it alone lacks is said to it alone.")
    user: Text | None = Field(None, description="Whom the run works for. What it did is shown to them alone.")
    aliases: list[Scope] = Field(
        default_factory=list,
        max_length=limits.ALIASES,
        description="Other scopes whose memory, notes, holdout and policies apply to this run too.",
    )

    def origin(self) -> runs.Origin:
        return runs.Origin(self.machine, self.user)

    def alias_scopes(self) -> list[runs.Scope]:
        """Those that the key opens."""
        return [alias.value() for alias in self.aliases if current().access.opens(alias.environment)]
