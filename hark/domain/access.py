"""Who is asking."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID


class Role(StrEnum):
    READ = "read"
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
