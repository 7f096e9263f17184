"""Public demos: anonymous workspaces that can run only the demo workflow, within exact limits."""

import ipaddress
import logging
import math
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from uuid import UUID, uuid4

from hark.access.keys import DEMO_PREFIX, Keys, insert_key, new_key
from hark.access.rates import RateLimiter
from hark.domain.access import Access, Role
from hark.domain.errors import Forbidden, NotFound, OverLimit, Paused, Unauthorized, Unavailable
from hark.domain.values import digest
from hark.domain.workflows import DemoPlan
from hark.hosted.runs.investigations import Investigations
from hark.hosted.runs.jobs import DEMO_FAULT, Job
from hark.hosted.workflows.problems import BrokenWorkflow, NoTarget, Unreachable
from hark.settings import Settings
from hark.store.session import Row, Session

logger = logging.getLogger(__name__)

# The prepared pair of runs is public, so its read-only key is no secret.
SHOWCASE_KEY = "showcase"
_DAY = timedelta(hours=24)
_HOUR = timedelta(hours=1)
_LINK_REQUESTS_PER_MINUTE = 1_200


@dataclass(frozen=True)
class DemoLimits:
    """Each is the setting HARK_DEMO_ and its name in capitals."""

    days: float
    runs_per_demo: float
    runs_per_day: float
    runs_in_all: float
    runs_at_once: float
    seconds_per_run: float
    demos_per_client_hour: float
    runs_per_client_hour: float

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(*(getattr(settings, f"demo_{limit.name}") for limit in fields(cls)))


def share_key(demo_key: str) -> str:
    """Made from the demo's own key, which cannot be had back from it."""
    return "hark_" + digest("share", demo_key)[:48]


class Demos:
    def __init__(
        self,
        keys: Keys,
        rates: RateLimiter,
        investigations: Investigations,
        limits: DemoLimits,
        enabled: bool,
    ) -> None:
        self._keys = keys
        self._rates = rates
        self._investigations = investigations
        self._database = investigations.memory.database
        self._enabled = enabled
        self.limits = limits

    @property
    def plan(self) -> DemoPlan | None:
        return self._investigations.catalog.demo() if self._enabled else None

    def create(self, client: str) -> dict[str, Any]:
        self._require_plan()
        self._admit_client("demos", client)
        key, workspace_id = new_key(), uuid4()
        expires_at = datetime.now(UTC) + timedelta(days=self.limits.days)

        def write(tx: Session) -> None:
            name = DEMO_PREFIX + workspace_id.hex
            tx.execute("create_workspace", id=workspace_id, name=name, is_demo=True, expires_at=expires_at)
            for text, role in ((key, Role.DEMO), (share_key(key), Role.READ)):
                insert_key(
                    tx,
                    workspace_id,
                    text,
                    name="link",
                    role=role,
                    requests_per_minute=_LINK_REQUESTS_PER_MINUTE,
                )

        self._database.transaction(write)
        return {"id": workspace_id, "key": key, "share_key": share_key(key), "expires_at": expires_at}

    def start(self, access: Access, client: str, job: Job, task: str, run_id: UUID | None) -> UUID:
        plan = self._require_plan()
        if (job.workflow, job.environment, job.writes) != (plan.workflow, plan.environment, "refuse"):
            raise Forbidden(f"A demo can run only {plan.workflow} on the environment {plan.environment}.")
        self._admit_client("runs", client)
        run_id = run_id or uuid4()

        def admit(tx: Session) -> None:
            tx.execute("lock_demo_total")
            usage = tx.only("demo_usage", workspace_id=access.workspace_id)
            if reached := self._used_up(usage):
                raise reached
            if usage["at_once"] >= self.limits.runs_at_once:
                raise OverLimit("Other visitors' runs are going on.", code="demo_limit", retry_after=5)
            tx.execute("count_demo_run", workspace_id=access.workspace_id, run_id=run_id)

        try:
            return self._investigations.start(access, self._job(plan), task, run_id=run_id, admit=admit)
        except Paused as error:
            raise Paused(
                "This site's owner has stopped new runs for now.", retry_after=error.retry_after
            ) from None
        except (NoTarget, Unreachable, BrokenWorkflow) as error:
            logger.warning("A demo could not start: %s", error.message)
            raise Unavailable(DEMO_FAULT) from None

    def allowance(self, access: Access, client: str) -> dict[str, Any]:
        usage = self._database.only("demo_usage", workspace_id=access.workspace_id)
        limits = self.limits
        left = min(
            limits.runs_per_demo - usage["in_this_demo"],
            limits.runs_per_day - usage["today"],
            limits.runs_in_all - usage["in_all"],
        )
        reached = self._used_up(usage) or self._limit_for_client(client, "runs")
        return {
            "runs_left": 0 if reached else math.ceil(left),
            "runs_per_demo": math.ceil(limits.runs_per_demo),
            "reason": reached and reached.message,
            "retry_after": reached and reached.retry_after,
        }

    def limit_for_newcomer(self, client: str) -> OverLimit | None:
        """The limit that a new demo's first run would meet, so that a page can say so beforehand."""
        usage = self._database.only("demo_usage", workspace_id=None)
        return self._used_up(usage) or self._limit_for_client(client, "demos", "runs")

    def has_showcase(self) -> bool:
        try:
            self._keys.authenticate(SHOWCASE_KEY)
        except Unauthorized:
            return False
        return True

    def prepare_showcase(self) -> bool:
        """Make the public pair of real runs, a cold one and a warm one. False if there was nothing to do."""
        plan = self.plan
        if plan is None or self.has_showcase():
            return False
        # Published only once both have succeeded. Until then it expires like any demo.
        workspace_id = uuid4()
        self._database.execute(
            "create_workspace",
            id=workspace_id,
            name=DEMO_PREFIX + workspace_id.hex,
            is_demo=True,
            expires_at=datetime.now(UTC) + _HOUR,
        )
        for task in (plan.task, plan.related_task):
            run_id = self._investigations.start(Access(workspace_id), self._job(plan), task)
            self._investigations.work(workspace_id, run_id)
        if self._database.only("succeeded_runs", workspace_id=workspace_id)["runs"] < 2:
            return False

        def publish(tx: Session) -> None:
            tx.execute("keep_workspace", workspace_id=workspace_id)
            insert_key(tx, workspace_id, SHOWCASE_KEY, name="public", role=Role.READ)

        self._database.transaction(publish)
        return True

    def _job(self, plan: DemoPlan) -> Job:
        return Job(plan.workflow, plan.environment, seconds=self.limits.seconds_per_run, demo=True)

    def _require_plan(self) -> DemoPlan:
        plan = self.plan
        if plan is None:
            raise NotFound("Demos are turned off on this server.", code="demos_off")
        return plan

    def _client_limit(self, what: str, client: str) -> tuple[str, int, str]:
        """The name of the client's window, its limit, and the words for meeting it."""
        limit = int(getattr(self.limits, f"{what}_per_client_hour"))
        name = f"demo {what} {digest(_network_of(client))[:32]}"
        return name, limit, f"Your network has started {limit} {what} within an hour."

    def _admit_client(self, what: str, client: str) -> None:
        name, limit, why = self._client_limit(what, client)
        try:
            self._rates.admit(name, limit, _HOUR, why)
        except OverLimit as reached:
            # The page words the wait itself.
            raise OverLimit(why, code=reached.code, retry_after=reached.retry_after) from None

    def _limit_for_client(self, client: str, *what: str) -> OverLimit | None:
        limits = {
            name: (limit, why) for name, limit, why in (self._client_limit(each, client) for each in what)
        }
        for window in self._database.all("demo_client_windows", names=list(limits)):
            limit, why = limits[window["name"]]
            if window["taken"] >= limit:
                return OverLimit(why, retry_after=math.ceil(window["time_left"].total_seconds()))
        return None

    def _used_up(self, usage: Row) -> OverLimit | None:
        limits = self.limits

        def until_free(oldest: datetime | None) -> int | None:
            return math.ceil((oldest + _DAY - usage["now"]).total_seconds()) if oldest else None

        if usage["in_all"] >= limits.runs_in_all:
            why, wait = "This site has given out all its demo runs, and offers no more.", None
        elif usage["in_this_demo"] >= limits.runs_per_demo:
            why = f"This demo has made its {limits.runs_per_demo:g} runs for 24 hours."
            wait = until_free(usage["oldest_in_this_demo"])
        elif usage["today"] >= limits.runs_per_day:
            why = f"This site gives its visitors {limits.runs_per_day:g} runs a day, and today's are used."
            wait = until_free(usage["oldest_today"])
        else:
            return None
        return OverLimit(why, code="demo_limit", retry_after=wait)


def _network_of(address: str) -> str:
    """One IPv6 client has a whole /64 to choose addresses from."""
    try:
        return str(ipaddress.IPv6Network((address, 64), strict=False))
    except ValueError:
        return address
