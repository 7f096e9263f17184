"""Everything that serves a request or a job. `hark.wiring` builds it."""

from collections.abc import Callable
from dataclasses import dataclass

from hark.access.keys import Keys
from hark.access.rates import RateLimiter
from hark.domain.workflows import Secrets
from hark.hosted.demos import Demos
from hark.hosted.runs.investigations import Investigations
from hark.memory.service import Memory
from hark.settings import Settings
from hark.store.database import Database
from hark.upkeep import Upkeep

# Adds to the metric of that name.
Count = Callable[[str, float], None]


@dataclass(frozen=True)
class Services:
    settings: Settings
    secrets: Secrets
    database: Database
    # As the role that owns the schema, where this process has it.
    maintenance: Database | None
    keys: Keys
    rates: RateLimiter
    memory: Memory
    investigations: Investigations
    demos: Demos
    upkeep: Upkeep
    count: Count

    def close(self) -> None:
        self.database.close()
        if self.maintenance is not None:
            self.maintenance.close()
