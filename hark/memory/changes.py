"""What one run's own rows mean for those that runs share: lessons, know-how and groups of experiences."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self
from uuid import UUID

from hark.domain.values import JsonObject
from hark.store.session import Row


class Gain(NamedTuple):
    """What a supporting vote adds to a lesson's tallies. Negative when the vote has gone."""

    runs: int
    calls_lost: int
    at: datetime


class Group(NamedTuple):
    partition_id: UUID
    group_id: UUID


@dataclass(frozen=True)
class Changes:
    # The lesson keys whose votes have changed.
    votes: Mapping[str, Sequence[Gain]] = field(default_factory=dict)
    # Those that it votes against, which matters only to a lesson that is believed.
    opposed: Collection[str] = ()
    # The change in supporting runs, of each recipe and fact whose testimony has changed.
    know_how: Mapping[UUID, int] = field(default_factory=dict)
    # The change in members.
    groups: Mapping[Group, int] = field(default_factory=dict)

    def to_json(self) -> JsonObject:
        return {
            "votes": {
                key: [(runs, calls, at.isoformat()) for runs, calls, at in gains]
                for key, gains in self.votes.items()
            },
            "opposed": list(self.opposed),
            "know_how": {str(each): gained for each, gained in self.know_how.items()},
            "groups": [(list(map(str, group)), gained) for group, gained in self.groups.items()],
        }

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(
            {
                key: [Gain(runs, calls, datetime.fromisoformat(at)) for runs, calls, at in gains]
                for key, gains in value["votes"].items()
            },
            value["opposed"],
            {UUID(each): gained for each, gained in value["know_how"].items()},
            {Group(*map(UUID, group)): gained for group, gained in value["groups"]},
        )


def votes_lost(rows: Iterable[Row]) -> dict[str, list[Gain]]:
    """From the rows of `delete_votes` or `withdraw_votes`."""
    return {row["key"]: [Gain(-1, -row["calls_lost"], row["at"])] * row["counted"] for row in rows}
