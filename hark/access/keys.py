"""Workspaces, and the keys that open them. Only a key's SHA-256 is stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID, uuid4

from hark.access.audit import record_audit
from hark.domain.access import Access, Role
from hark.domain.errors import BadInput, NotFound, Unauthorized
from hark.formats.inputs import exact_name
from hark.store.database import Database
from hark.store.session import Row, Session

DEFAULT_REQUESTS_PER_MINUTE = 60_000
DEMO_PREFIX = "public-demo:"
_REMEMBERED_KEYS = 1_000


def new_key() -> str:
    return "hark_" + secrets.token_hex(24)


def key_digest(key: str) -> str:
    # A key is 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def require_live_key(row: Row) -> None:
    """For the statements that test the key themselves."""
    if not row["key_is_live"]:
        raise Unauthorized("This key was revoked or has expired. Use another.")


def insert_key(
    session: Session,
    workspace_id: UUID,
    key: str,
    *,
    name: str,
    role: Role,
    allow_write: bool = False,
    requests_per_minute: int | None = DEFAULT_REQUESTS_PER_MINUTE,
    environments: Sequence[str] | None = None,
    expires_at: datetime | None = None,
) -> UUID:
    key_id = UUID(hex=key_digest(key_digest(key))[:32], version=4)
    session.execute(
        "create_key",
        id=key_id,
        workspace_id=workspace_id,
        name=name,
        digest=key_digest(key),
        hint=key[-4:],
        role=role.value,
        allow_write=allow_write,
        requests_per_minute=requests_per_minute,
        environments=environments and [exact_name("environment", each) for each in environments],
        expires_at=expires_at,
    )
    return key_id


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, Access] = {}

    def workspace(self, name: str) -> UUID:
        """The workspace of that name, made if there is none."""
        if exact_name("workspace", name).startswith(DEMO_PREFIX):
            raise BadInput(f"Names that begin with {DEMO_PREFIX!r} belong to public demos. Choose another.")
        row = self._database.only("create_workspace", id=uuid4(), name=name, is_demo=False, expires_at=None)
        workspace_id: UUID = row["id"]
        return workspace_id

    def find_workspace(self, name: str) -> UUID:
        row = self._database.one("find_workspace", name=exact_name("workspace", name))
        if row is None:
            raise NotFound(f"There is no workspace {name!r}. `hark keys create --workspace NAME` makes one.")
        workspace_id: UUID = row["id"]
        return workspace_id

    def create(
        self,
        access: Access,
        *,
        name: str = "key",
        role: Role = Role.WRITE,
        allow_write: bool = False,
        requests_per_minute: int | None = DEFAULT_REQUESTS_PER_MINUTE,
        environments: Sequence[str] | None = None,
        expires_at: datetime | None = None,
        key: str | None = None,
    ) -> Row:
        """The key's record, and under "key" its text, which cannot be had again."""
        text = key or new_key()
        label = exact_name("name", name)

        def write(tx: Session) -> Row:
            key_id = insert_key(
                tx,
                access.workspace_id,
                text,
                name=label,
                role=role,
                allow_write=allow_write,
                requests_per_minute=requests_per_minute,
                environments=environments,
                expires_at=expires_at,
            )
            record_audit(tx, access, "key_created", key_id)
            return tx.only("get_key", workspace_id=access.workspace_id, id=key_id)

        return self._database.transaction(write) | {"key": text}

    def all(self, access: Access) -> list[Row]:
        whole = {"after": None, "after_id": None, "limit": None}
        return self._database.all("list_keys", workspace_id=access.workspace_id, **whole)

    def revoke(self, access: Access, key_id: UUID) -> Row:
        def write(tx: Session) -> Row:
            row = tx.one("revoke_key", workspace_id=access.workspace_id, id=key_id)
            if row is None:
                raise NotFound(f"There is no key {key_id} in this workspace.")
            record_audit(tx, access, "key_revoked", key_id)
            return row

        return self._database.transaction(write)

    def authenticate(self, key: str) -> Access:
        digest = key_digest(key)
        row = self._database.one("find_key", digest=digest)
        if row is None:
            raise Unauthorized("This key is not known here. `hark keys create --workspace NAME` makes one.")
        if row["revoked"]:
            raise Unauthorized("This key was revoked. Use another.")
        if row["expired"]:
            said = (
                "This link has expired. Start a new demo."
                if row["is_demo"]
                else "This key has expired. Use another."
            )
            raise Unauthorized(said, code="expired")
        if len(self._known) >= _REMEMBERED_KEYS:
            self._known.clear()
        access = self._known[digest] = Access(
            workspace_id=row["workspace_id"],
            key_id=row["id"],
            role=Role(row["role"]),
            allow_write=row["allow_write"],
            requests_per_minute=row["requests_per_minute"],
            in_demo=row["is_demo"],
            environments=row["environments"] and tuple(row["environments"]),
        )
        return access

    def recognise(self, key: str) -> Access:
        """What the key opens, which never changes. The caller's own statement must test that it is live."""
        return self._known.get(key_digest(key)) or self.authenticate(key)
