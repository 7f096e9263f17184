"""The append-only record of who changed what memory may say."""

from collections.abc import Sequence
from uuid import UUID

from hark.domain.access import Access
from hark.domain.values import derived_id
from hark.store.session import Session


def record_audit(
    session: Session, access: Access, action: str, subject_id: UUID, reason: str | None = None
) -> None:
    """An action happens to its subject once, so a retry adds no entry."""
    record_audits(session, access, action, [subject_id], reason)


def record_audits(
    session: Session, access: Access, action: str, subject_ids: Sequence[UUID], reason: str | None
) -> None:
    session.execute(
        "record_audit",
        workspace_id=access.workspace_id,
        ids=[derived_id("audit", action, subject_id) for subject_id in subject_ids],
        action=action,
        subject_ids=list(subject_ids),
        key_id=access.key_id,
        reason=reason,
    )
