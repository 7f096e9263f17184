"""Everything that serves a request or a job. `hark.wiring` builds it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hark.access.keys import Keys
from hark.access.rates import RateLimiter
from hark.memory.service import Memory
from hark.settings import Settings
from hark.store.database import Database

if TYPE_CHECKING:
    from hark.domain.workflows import Secrets
    from hark.hosted.demos import Demos
    from hark.hosted.runs.investigations import Investigations
    from hark.upkeep import Upkeep

# Adds to the metric of that name.
Count = Callable[[str, float], None]


@dataclass(frozen=True)
class Services:
    settings: Settings
    secrets: "Secrets"
    database: Database
    # As the role that owns the schema, where this process has it.
    maintenance: Database | None
    keys: Keys
    rates: RateLimiter
    memory: Memory
    # Built on first use, so that a cold start for an agent's own calls loads none of them.
    hosted: Callable[[], tuple["Investigations", "Demos", "Upkeep"]]
    count: Count

    @property
    def investigations(self) -> "Investigations":
        return self.hosted()[0]

    @property
    def demos(self) -> "Demos":
        return self.hosted()[1]

    @property
    def upkeep(self) -> "Upkeep":
        return self.hosted()[2]

    def close(self) -> None:
        self.database.close()
        if self.maintenance is not None:
            self.maintenance.close()
