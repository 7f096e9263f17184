"""Who is asking."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from uuid import UUID

from hark.domain.errors import Forbidden


class Role(StrEnum):
    READ = "read"
    # Reports runs, and changes memory in no other way.
    REPORT = "report"
    WRITE = "write"
    ADMIN = "admin"
    # A public demo's link: reads, runs the demo workflow, invalidates.
    DEMO = "demo"


@dataclass(frozen=True)
class Access:
    """One workspace, opened by a key. Hark's own workers have no key."""

    workspace_id: UUID
    key_id: UUID | None = None
    role: Role = Role.ADMIN
    # May start investigations whose tools write.
    allow_write: bool = False
    requests_per_minute: int | None = None
    in_demo: bool = False
    # None is all.
    environments: tuple[str, ...] | None = None

    @property
    def may_review(self) -> bool:
        return self.role is Role.ADMIN

    @property
    def bounds(self) -> dict[str, Any]:
        """The parameters that keep a listing to what the key opens."""
        return {
            "workspace_id": self.workspace_id,
            "environments": self.environments and list(self.environments),
        }

    def opens(self, environment: str) -> bool:
        return self.environments is None or environment in self.environments

    def require_environment(self, environment: str) -> None:
        if not self.opens(environment):
            raise Forbidden(f"This key opens only these environments: {', '.join(self.environments or ())}.")
