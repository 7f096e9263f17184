"""The recall index: one vector for each group of near-identical live experiences in a partition."""

import logging
import math
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from uuid import UUID

from pgvector import Vector

from hark.domain.embeddings import Embedder
from hark.domain.errors import Unavailable, UnreadableText
from hark.domain.limits import DIMENSIONS
from hark.domain.values import derived_id
from hark.memory.changes import Group
from hark.memory.queueing import Queue
from hark.store.database import Database
from hark.store.session import Inlined, Row, Session

logger = logging.getLogger(__name__)

# Experiences with the same outcome and at least this similarity are recalled as one.
MERGE_SIMILARITY = 0.97
_EMBED_SECONDS = 3
_EMBEDDINGS_AT_ONCE = 16
_SCOPES_AT_ONCE = 4
# How many rows an HNSW search keeps in view, at the least.
SEARCH_BREADTH = 24
# Each statement that searches a partition, and its form for a partition with an index of its own.
_BY_INDEX = {
    "recall": "recall_by_index",
    "nearest_twin": "nearest_twin_by_index",
    "more_experiences": "more_experiences_by_index",
}


@lru_cache(maxsize=4_096)
def partition_id(workspace_id: UUID, scope_id: UUID, space: str, user: str | None = None) -> UUID:
    """What runs did for a user has a partition of its own, which no other user's recall searches."""
    return derived_id("shelf", workspace_id, scope_id, space, *filter(None, [user]))


def unread_space(space: str) -> str:
    """Of the experiences whose tasks the embedder of this space cannot read. They have no vector."""
    return f"unread:{space}"


class RecallIndex:
    def __init__(self, embedder: Embedder | None) -> None:
        self.embedder = embedder
        # A run's task is embedded at its start and wanted again at its finish.
        self._embed = lru_cache(maxsize=256)(partial(_embed, embedder)) if embedder else None
        self._indexed_partitions: set[UUID] = set()
        self._unreadable: deque[int] = deque(maxlen=256)

    @property
    def space(self) -> str | None:
        return self.embedder.space if self.embedder else None

    def vector(self, text: str) -> Vector | None:
        """None without a working embedder: runs and lessons carry on, and `fill` catches up later.

        It may use the network, so never call it inside a transaction.
        """
        if self._embed is None:
            return None
        try:
            return self._embed(text)
        except UnreadableText:
            self._unreadable.append(hash(text))
        except Unavailable as error:
            logger.warning("Carrying on without a vector: %s", error.message)
        return None

    def could_not_read(self, text: str) -> bool:
        """Whether `vector` has just had none for this text because of its language."""
        return hash(text) in self._unreadable

    def search(
        self, on: Database | Session, name: str, partition: UUID, candidates: int, **parameters: object
    ) -> Row:
        """The one row of a statement that searches a partition.

        A partition with an index of its own needs a statement of its own. The wrong one searches nothing and
        says so, which costs a process one more round trip the first time that it meets such a partition.
        """
        indexed = partition in self._indexed_partitions
        while True:
            if indexed:
                row = on.only(
                    _BY_INDEX[name],
                    partition_id=Inlined(partition),
                    candidates=Inlined(candidates),
                    breadth=str(max(SEARCH_BREADTH, 2 * candidates)),
                    **parameters,
                )
            else:
                row = on.only(name, partition_id=partition, candidates=candidates, **parameters)
            if row["indexed"] == indexed:
                return row
            indexed = row["indexed"]
            (self._indexed_partitions.add if indexed else self._indexed_partitions.discard)(partition)

    def place(self, tx: Session, workspace_id: UUID, experience_id: UUID, vector: Vector | None) -> None:
        """Give a live experience its vector in this embedder's space, in place of any that it had.

        With None, its task is one that the embedder cannot read, and it joins no group.
        """
        row = tx.one("lock_experience", workspace_id=workspace_id, id=experience_id)
        if row is None or row["invalidated_at"] is not None:
            return
        update_groups(tx, workspace_id, row["scope_id"], self.assign(tx, workspace_id, row, vector))

    def assign(self, tx: Session, workspace_id: UUID, row: Row, vector: Vector | None) -> Counter[Group]:
        """The half of `place` that writes a `lock_experience` row. Gives the change in each group."""
        assert self.embedder is not None
        space, gained = self.embedder.space, Counter(group_left(workspace_id, row))
        where = {"workspace_id": workspace_id, "scope_id": row["scope_id"], "id": row["id"], "vector": vector}
        if vector is None:
            tx.execute(
                "set_experience_vector", **where, space=unread_space(space), partition_id=None, group_id=None
            )
            return gained
        partition = partition_id(workspace_id, row["scope_id"], space, row["user"])
        twin = self.search(
            tx,
            "nearest_twin",
            partition,
            candidates=4,
            workspace_id=workspace_id,
            vector=vector,
            within=1 - MERGE_SIMILARITY,
            outcome=row["outcome"],
        )
        # Identical runs that finish at once find no twin, and meet in the group named after their vector.
        group_id = twin["group_id"] or derived_id(partition, row["outcome"], vector.to_binary().hex())
        tx.execute("set_experience_vector", **where, space=space, partition_id=partition, group_id=group_id)
        gained[Group(partition, group_id)] += 1
        return gained

    def fill(self, database: Database, limit: int = 200) -> int:
        """Embed experiences that were stored without a vector, and count them."""
        rows = database.all("experiences_without_vector", limit=limit)
        vectors: dict[str, Vector | None] = {}
        has_failed = threading.Event()

        def embed(task: str) -> None:
            if has_failed.is_set():
                return
            if (vector := self.vector(task)) is not None or self.could_not_read(task):
                vectors[task] = vector
            else:
                has_failed.set()

        def place(of_scope: Sequence[Row]) -> None:
            # In turn, so that each finds its twin among those before it.
            for row in of_scope:
                where = {"workspace_id": row["workspace_id"], "experience_id": row["id"]}
                database.transaction(partial(self.place, **where, vector=vectors[row["task"]]))

        if not rows:
            return 0
        # Alone, so that an embedder that is away is asked once.
        first, *tasks = dict.fromkeys(row["task"] for row in rows)
        embed(first)
        with ThreadPoolExecutor(_EMBEDDINGS_AT_ONCE) as pool:
            list(pool.map(embed, tasks))
        scopes = defaultdict(list)
        for row in rows:
            if row["task"] in vectors:
                scopes[row["workspace_id"], row["scope_id"]].append(row)
        with ThreadPoolExecutor(_SCOPES_AT_ONCE) as pool:
            list(pool.map(place, scopes.values()))
        return sum(vectors.get(row["task"]) is not None for row in rows)


def group_left(workspace_id: UUID, experience: Row) -> dict[Group, int]:
    """The change when `experience`, a live `lock_experience` row, moves or is invalidated."""
    if experience["group_id"] is None:
        return {}
    partition = partition_id(workspace_id, experience["scope_id"], experience["space"], experience["user"])
    return {Group(partition, experience["group_id"]): -1}


def update_groups(tx: Session, workspace_id: UUID, scope_id: UUID, gained: Mapping[Group, int]) -> None:
    Queue(workspace_id, scope_id, gained).wait(tx)
    update_queued_groups(tx, workspace_id, gained)


def update_queued_groups(tx: Session, workspace_id: UUID, gained: Mapping[Group, int]) -> None:
    for group in sorted(gained):
        if not tx.execute("update_group", workspace_id=workspace_id, **group._asdict(), gained=gained[group]):
            tx.execute("delete_group", **group._asdict())


def _embed(embedder: Embedder, text: str) -> Vector:
    values: Sequence[float] = embedder.embed(text, _EMBED_SECONDS)
    # A zero vector has no cosine distance, and Postgres would rank its NaN above every threshold.
    if len(values) != DIMENSIONS or not 0 < math.hypot(*values) < math.inf:
        raise Unavailable(f"{embedder.space} did not return {DIMENSIONS} finite numbers.")
    return Vector(list(values))
