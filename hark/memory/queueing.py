"""Locks on what the runs of a scope share, by name. They last until the transaction ends."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID
from zlib import crc32

from hark.store.session import Session

# Names share locks, so that a long run cannot fill the server's lock table.
_LOCKS_PER_SCOPE = 64


@dataclass(frozen=True)
class Queue:
    workspace_id: UUID
    scope_id: UUID
    changed: Collection[object]
    # Those that are only voted against. Such votes do not wait for each other.
    opposed: Collection[object] = ()

    def wait(self, tx: Session) -> None:
        if self.changed or self.opposed:
            tx.execute("queue_for_keys", **self._locks())

    def is_first(self, tx: Session) -> bool:
        """Like `wait`, if that would take no time."""
        return not (self.changed or self.opposed) or tx.only("try_to_queue", **self._locks())["is_first"]

    def _locks(self) -> dict[str, object]:
        first = (self.workspace_id.int ^ self.scope_id.int) % 2**56 * _LOCKS_PER_SCOPE
        alone, shared = (
            {first + crc32(str(name).encode()) % _LOCKS_PER_SCOPE for name in names}
            for names in (self.changed, self.opposed)
        )
        ids = sorted(alone | shared)
        return {"ids": ids, "alone": [lock in alone for lock in ids]}
