"""What a hosted run was asked to do, and how it reaches a worker."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
    # A model's patch may be run, in a sandbox.
    run_code: bool = False
    # Those that the key which started it opens, and so the only ones for its children. None is all.
    environments: Sequence[str] | None = None
    # The ids of the runs above a child, from the top down.
    ancestors: Sequence[str] = field(default_factory=list)


@dataclass(frozen=True)
class Shift:
    """The time that a worker has."""

    seconds: float
    began: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self.began)

    @property
    def is_over(self) -> bool:
        """At half time, so that no call is cut short by less than half a worker's life."""
        return self.left < self.seconds / 2
