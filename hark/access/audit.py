"""The append-only record of who changed what memory may say."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from hark.domain.access import Access
from hark.domain.values import derived_id
from hark.store.session import Session


def record_audit(
    session: Session,
    access: Access,
    action: str,
    subject_id: UUID,
    reason: str | None = None,
    *,
    repeatable: bool = False,
) -> None:
    """A retry adds no entry. For an action that is `repeatable`, the caller sees to that."""
    record_audits(session, access, action, [subject_id], reason, repeatable=repeatable)


def record_audits(
    session: Session,
    access: Access,
    action: str,
    subject_ids: Sequence[UUID],
    reason: str | None,
    *,
    repeatable: bool = False,
) -> None:
    session.execute(
        "record_audit",
        workspace_id=access.workspace_id,
        ids=[
            uuid4() if repeatable else derived_id("audit", action, subject_id) for subject_id in subject_ids
        ],
        action=action,
        subject_ids=list(subject_ids),
        key_id=access.key_id,
        reason=reason,
    )
