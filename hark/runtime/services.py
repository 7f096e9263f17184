"""Everything that serves a request or a job. `hark.wiring` builds it."""

from collections.abc import Callable
from dataclasses import dataclass

from hark.domain.workflows import Secrets
from hark.memory.keys import Keys
from hark.memory.rates import RateLimiter
from hark.memory.service import Memory
from hark.runtime.demos import Demos
from hark.runtime.investigations import Investigations
from hark.runtime.upkeep import Upkeep
from hark.settings import Settings
from hark.store.database import Database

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
