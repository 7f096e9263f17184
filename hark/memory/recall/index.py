"""The recall index: one vector for each group of near-identical live experiences in a partition."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from functools import lru_cache, partial
from uuid import UUID

from pgvector import Vector

from hark.domain.embeddings import Embedder
from hark.domain.errors import Unavailable, UnreadableText
from hark.domain.limits import DIMENSIONS
from hark.domain.values import derived_id
from hark.store.database import Database
from hark.store.session import Inlined, Row, Session

logger = logging.getLogger(__name__)

# Experiences with the same outcome and at least this similarity are recalled as one.
MERGE_SIMILARITY = 0.97
_EMBED_SECONDS = 3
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
        assert self.embedder is not None
        space = self.embedder.space
        row = tx.one("lock_experience", workspace_id=workspace_id, id=experience_id)
        if row is None or row["invalidated_at"] is not None:
            return
        if vector is None:
            where = {"workspace_id": workspace_id, "id": experience_id, "group_id": None}
            tx.execute("set_experience_vector", **where, space=unread_space(space), vector=None)
            leave_group(tx, workspace_id, row)
            return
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
        group = {"workspace_id": workspace_id, "partition_id": partition, "group_id": group_id}
        tx.execute("ensure_partition", **group, scope_id=row["scope_id"], space=space)
        tx.execute("set_experience_vector", **group, id=experience_id, space=space, vector=vector)
        if row["group_id"] not in (None, group_id):
            leave_group(tx, workspace_id, row)
        if tx.only("open_group", **group, id=experience_id, vector=vector)["copies"] > 1:
            tx.execute("refresh_group", **group)

    def fill(self, database: Database, limit: int = 200) -> int:
        """Embed experiences that were stored without a vector, and count them."""
        filled = 0
        for row in database.all("experiences_without_vector", limit=limit):
            vector = self.vector(row["task"])
            if vector is None and not self.could_not_read(row["task"]):
                break
            database.transaction(
                partial(self.place, workspace_id=row["workspace_id"], experience_id=row["id"], vector=vector)
            )
            filled += vector is not None
        return filled


def leave_group(tx: Session, workspace_id: UUID, experience: Row) -> None:
    """Update the group that `experience`, a `lock_experience` row, has moved or been invalidated out of."""
    if experience["group_id"] is None:
        return
    group = {
        "workspace_id": workspace_id,
        "partition_id": partition_id(
            workspace_id, experience["scope_id"], experience["space"], experience["user"]
        ),
        "group_id": experience["group_id"],
    }
    tx.execute("lock_group", **group)
    if not tx.execute("refresh_group", **group):
        tx.execute("delete_group", **group)


def _embed(embedder: Embedder, text: str) -> Vector:
    values: Sequence[float] = embedder.embed(text, _EMBED_SECONDS)
    # A zero vector has no cosine distance, and Postgres would rank its NaN above every threshold.
    if len(values) != DIMENSIONS or not 0 < math.hypot(*values) < math.inf:
        raise Unavailable(f"{embedder.space} did not return {DIMENSIONS} finite numbers.")
    return Vector(list(values))
