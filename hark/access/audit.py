"""The append-only record of who changed what memory may say."""

from uuid import UUID

from hark.domain.access import Access
from hark.domain.values import derived_id
from hark.store.session import Session


def record_audit(
    session: Session, access: Access, action: str, subject_id: UUID, reason: str | None = None
) -> None:
    """An action happens to its subject once, so a retry adds no entry."""
    session.execute(
        "record_audit",
        workspace_id=access.workspace_id,
        id=derived_id("audit", action, subject_id),
        action=action,
        subject_id=subject_id,
        key_id=access.key_id,
        reason=reason,
    )
