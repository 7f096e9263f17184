"""Embedding spaces: what the current embedder cannot reach, moving it over, and setting a threshold."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from uuid import UUID

from pgvector import Vector

from hark.domain.embeddings import Embedder
from hark.domain.errors import Unavailable, UnreadableText
from hark.memory.recall.calibration import Calibration, bundled_examples, choose_threshold
from hark.memory.recall.index import RecallIndex, unread_space
from hark.redaction import redact
from hark.store.database import Database
from hark.store.session import Row

_PAGE = 200
_EMBED_SECONDS = 30
_THROTTLED_TRIES = 4
_LONGEST_WAIT_SECONDS = 65


@dataclass(frozen=True)
class SpaceStatus:
    space: str
    threshold: float
    calibrated: bool
    reachable: int
    # Live experiences that recall cannot find, by their space. None stands for no vector yet.
    unreachable: Mapping[str | None, int]
    # Live experiences whose tasks are in a language that the embedder cannot read.
    unreadable: int

    @property
    def warning(self) -> str | None:
        return " ".join(filter(None, (self._to_move, self._not_read))) or None

    @property
    def _not_read(self) -> str | None:
        if not self.unreadable:
            return None
        return (
            f"{self.space} cannot read the language of {self.unreadable} of the tasks, "
            "so those are not recalled. "
            "Choose an embedder that can, such as HARK_EMBEDDER=local:multilingual, and run `hark reembed`."
        )

    @property
    def _to_move(self) -> str | None:
        if not self.unreachable:
            return None
        places = (
            f"{n} {f'in {space}' if space else 'without a vector'}" for space, n in self.unreachable.items()
        )
        return (
            f"Some experiences cannot be recalled with {self.space}: {', '.join(places)}. "
            "Run `hark reembed`. Lessons are not affected."
        )


def space_status(database: Database, embedder: Embedder) -> SpaceStatus:
    counts = {row["space"]: row["experiences"] for row in database.all("experiences_by_space")}
    stored = database.one("get_space_threshold", space=embedder.space)
    return SpaceStatus(
        space=embedder.space,
        threshold=stored["threshold"] if stored else embedder.default_threshold,
        calibrated=stored is not None or embedder.calibrated,
        reachable=counts.pop(embedder.space, 0),
        unreadable=counts.pop(unread_space(embedder.space), 0),
        unreachable=counts,
    )


def reembed(
    database: Database,
    embedder: Embedder,
    *,
    seconds: float = math.inf,
    progress: Callable[[], None] = lambda: None,
) -> int:
    """Move every workspace's live experiences into the embedder's space, and count them.

    Each moves in a transaction of its own, so after an error or `seconds`, calling again goes on from there.
    """
    index, deadline, moved = RecallIndex(embedder), time.monotonic() + seconds, 0
    for row in _outside(database, embedder.space):
        if time.monotonic() >= deadline:
            break
        try:
            vector = Vector(list(_patiently(embedder, row["task"], deadline)))
        except UnreadableText:
            vector = None
        database.transaction(
            partial(index.place, workspace_id=row["workspace_id"], experience_id=row["id"], vector=vector)
        )
        moved += vector is not None
        progress()
    return moved


def calibrate(
    database: Database | None, embedder: Embedder, groups: Sequence[Sequence[str]] | None = None
) -> Calibration:
    """Find the threshold that best tells tasks of one group from tasks of different groups.

    It is stored in `database`, if there is one, and applies to the next recall in every process.
    """
    tasks = [
        (number, _patiently(embedder, redact(task), math.inf))
        for number, group in enumerate(groups or bundled_examples())
        for task in group
    ]
    calibration = choose_threshold(
        (sum(a * b for a, b in zip(first, second, strict=True)), group == other_group)
        for (group, first), (other_group, second) in itertools.combinations(tasks, 2)
    )
    if database is not None:
        database.execute(
            "set_space_threshold",
            space=embedder.space,
            threshold=calibration.chosen.threshold,
            calibration=asdict(calibration),
        )
    return calibration


def forget_calibration(database: Database, embedder: Embedder) -> None:
    database.execute("delete_space_threshold", space=embedder.space)


def _outside(database: Database, space: str) -> Iterator[Row]:
    after = {"after_workspace_id": UUID(int=0), "after_id": UUID(int=0)}
    while rows := database.all("experiences_outside_space", space=space, limit=_PAGE, **after):
        yield from rows
        after = {"after_workspace_id": rows[-1]["workspace_id"], "after_id": rows[-1]["id"]}


def _patiently(embedder: Embedder, text: str, deadline: float) -> Sequence[float]:
    """Bulk work meets a provider's quota for the minute, and waits it out."""
    for _ in range(_THROTTLED_TRIES - 1):
        try:
            return embedder.embed(text, _EMBED_SECONDS)
        except Unavailable as error:
            longest = min(_LONGEST_WAIT_SECONDS, deadline - time.monotonic())
            if error.retry_after is None or error.retry_after > longest:
                raise
            time.sleep(error.retry_after)
    return embedder.embed(text, _EMBED_SECONDS)
