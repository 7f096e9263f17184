"""Standing rules that invalidate or erase a workspace's runs: by age, Skill digest or environment."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Literal
from uuid import UUID

from hark.domain.access import Access
from hark.domain.errors import BadInput
from hark.domain.values import derived_id
from hark.formats import inputs
from hark.memory.governance.erasure import erase_runs
from hark.memory.governance.invalidation import invalidate_runs
from hark.memory.service import Memory
from hark.store.database import Database
from hark.store.session import Row

Action = Literal["invalidate", "erase"]

# Their lessons stay locked until all are done.
_RUNS_AT_ONCE = 100


@dataclass(frozen=True)
class Policy:
    """Covers the finished runs that meet all its conditions."""

    action: Action
    older_than_days: float | None = None
    environment: str | None = None
    skill_digest: str | None = None
    # The run's Skill digest is not that of its scope's latest run.
    superseded_skill: bool = False

    def __post_init__(self) -> None:
        if not self.conditions:
            raise BadInput(
                "A policy needs --older-than, --environment, --skill-digest or --superseded-skill."
            )

    @property
    def id(self) -> UUID:
        return derived_id("policy", self.action, self.conditions)

    @property
    def conditions(self) -> list[str]:
        stated = (
            self.older_than_days is not None and f"older than {self.older_than_days:g} days",
            self.environment is not None and f"in the environment {self.environment}",
            self.skill_digest is not None and f"with the Skill digest {self.skill_digest}",
            self.superseded_skill and "whose Skill has changed since",
        )
        return [condition for condition in stated if condition]

    def __str__(self) -> str:
        return f"{self.action} runs {', '.join(self.conditions)}"


def policies(database: Database, workspace_id: UUID | None = None) -> list[tuple[UUID, Policy]]:
    """Of one workspace or of all, each with its workspace's id."""
    return [
        (row["workspace_id"], Policy(**{name: row[name] for name in Policy.__dataclass_fields__}))
        for row in database.all("list_policies", workspace_id=workspace_id)
    ]


def runs_covered(
    database: Database, workspace_id: UUID, policy: Policy, limit: int | None = None
) -> list[Row]:
    """Those that it has yet to act on."""
    age = None if policy.older_than_days is None else timedelta(days=policy.older_than_days)
    statement = "runs_to_erase" if policy.action == "erase" else "runs_to_invalidate"
    return database.all(statement, workspace_id=workspace_id, **vars(policy), age=age, limit=limit)


def apply_policies(
    memory: Memory, database: Database, action: Action, workspace_id: UUID | None = None
) -> int:
    """One transaction for each policy, on its oldest runs. To erase, `database` has the maintenance role."""
    act = erase_runs if action == "erase" else invalidate_runs
    done = 0
    for workspace, policy in policies(database, workspace_id):
        if policy.action == action and (runs := runs_covered(database, workspace, policy, _RUNS_AT_ONCE)):
            database.transaction(
                partial(
                    act,
                    access=Access(workspace),
                    run_ids=[run["id"] for run in runs],
                    reason=inputs.safe_text(f"Policy: {policy}"),
                    first_interval=memory.probe_after,
                )
            )
            done += len(runs)
    return done
