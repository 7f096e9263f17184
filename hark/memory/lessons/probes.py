"""When a dead end is due to be tried again. Plain functions of the time and the run."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from hark.domain.lessons import Claim
from hark.domain.runs import FailureKind, Setting
from hark.domain.values import digest

# How long a run keeps the probe before another may have it.
PROBE_HOLD = timedelta(hours=1)
_MOST_DOUBLINGS = 5
_REMEMBERED = 8
# By the number of runs that found a thing missing. Beyond these, time alone decides.
_RUNS_TO_PROBE = {1: 1, 2: 4, 3: 16}


@dataclass(frozen=True)
class Schedule:
    # Where the lesson has been seen to hold. Digests, so that an erased run leaves no words here.
    revisions: tuple[str, ...] = ()
    skill_digests: tuple[str, ...] = ()
    failed_probes: int = 0
    next_probe_at: datetime | None = None
    probe_run_id: UUID | None = None
    probe_until: datetime | None = None
    # How many runs it may hold back before it is due, whatever the time, and how many it has.
    runs_to_probe: int | None = None
    runs_held_back: int = 0


def is_due(schedule: Schedule, setting: Setting, now: datetime) -> bool:
    return (
        (schedule.next_probe_at is not None and schedule.next_probe_at <= now)
        or (schedule.runs_to_probe is not None and schedule.runs_held_back >= schedule.runs_to_probe)
        or _is_new(setting.revision, schedule.revisions)
        or _is_new(setting.skill_digest, schedule.skill_digests)
    )


def is_free(schedule: Schedule, now: datetime, run_id: UUID | None) -> bool:
    """Not taken by a run other than `run_id`."""
    return schedule.probe_until is None or schedule.probe_until < now or schedule.probe_run_id == run_id


def is_open_to_probe(schedule: Schedule, setting: Setting, now: datetime, run_id: UUID | None = None) -> bool:
    return is_due(schedule, setting, now) and is_free(schedule, now, run_id)


def confirmed(schedule: Schedule, setting: Setting, now: datetime, first_interval: timedelta) -> Schedule:
    """The schedule after the call has failed again. Each failed probe doubles the interval."""
    was_probe = schedule.next_probe_at is not None and is_due(schedule, setting, now)
    failed_probes = schedule.failed_probes + was_probe
    next_probe_at = now + first_interval * 2 ** min(failed_probes, _MOST_DOUBLINGS)
    return seen_in(
        Schedule(schedule.revisions, schedule.skill_digests, failed_probes, next_probe_at), setting
    )


def seen_in(schedule: Schedule, setting: Setting) -> Schedule:
    return replace(
        schedule,
        revisions=_with_latest(schedule.revisions, setting.revision),
        skill_digests=_with_latest(schedule.skill_digests, setting.skill_digest),
    )


def runs_to_probe(claim: Claim, supporting_runs: int) -> int | None:
    """What was missing may be there a minute later, so little evidence holds back few runs."""
    return _RUNS_TO_PROBE.get(supporting_runs) if claim.failure.kind is FailureKind.MISSING else None


def released(schedule: Schedule, run_id: UUID) -> Schedule:
    """A run that was let through but never made the call hands the probe on."""
    if schedule.probe_run_id != run_id:
        return schedule
    return replace(schedule, probe_run_id=None, probe_until=None)


def _is_new(label: str | None, seen: tuple[str, ...]) -> bool:
    return label is not None and _mark(label) not in seen


def _mark(label: str) -> str:
    return digest(label)[:16]


def _with_latest(seen: tuple[str, ...], latest: str | None) -> tuple[str, ...]:
    if latest is None:
        return seen
    return (*(value for value in seen if value != _mark(latest)), _mark(latest))[-_REMEMBERED:]
