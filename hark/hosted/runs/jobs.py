"""What a hosted run was asked to do, and how it reaches a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

Writes = Literal["refuse", "allow", "simulate"]

# Hands (workspace id, run id) to a worker. The job may be lost or delivered twice.
Dispatch = Callable[[UUID, UUID], None]
# What a visitor reads of a fault. Its own words are for the operator, and can name a host or a setting.
DEMO_FAULT = "Something that the demo needs is not answering. Please try again later."


@dataclass(frozen=True)
class Job:
    workflow: str
    environment: str
    writes: Writes = "refuse"
    # A cap below the workflow's own time limit.
    seconds: float | None = None
    demo: bool = False
    # The target came from a command line. It holds a password and is never stored, so no other process
    # can resume the run.
    own_target: bool = False
