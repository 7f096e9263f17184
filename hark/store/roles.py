"""What the runtime role may do. The maintenance role owns the schema and may do anything."""

from psycopg import sql

from hark.domain.errors import SetupError
from hark.store.connection import Connection, connection_parameters
from hark.store.statements import statements

_APPEND_ONLY = "SELECT, INSERT"
# Deleting one of these would cascade to steps, or remove the audit trail.
_KEEP = "SELECT, INSERT, UPDATE"
_UNRESTRICTED = "SELECT, INSERT, UPDATE, DELETE"
_RIGHTS = {
    "migrations": "SELECT",
    "migration_lease": "SELECT",
    "steps": _APPEND_ONLY,
    "step_contents": _APPEND_ONLY,
    "journal": _APPEND_ONLY,
    "uses": _APPEND_ONLY,
    "audit": _APPEND_ONLY,
    "invalidated_steps": _APPEND_ONLY,
    "workspaces": _KEEP,
    "api_keys": _KEEP,
    "scopes": _KEEP,
    "runs": _KEEP,
    "experiences": _KEEP,
    "lessons": _KEEP,
    "notes": _KEEP,
    "know_how": _KEEP,
}


def other_role(runtime_url: str, maintenance_url: str) -> str | None:
    """The runtime URL's role, unless it is the maintenance role itself."""
    runtime, owner = (connection_parameters(url).get("user") for url in (runtime_url, maintenance_url))
    return None if runtime in (None, owner) else str(runtime)


def grant_runtime_rights(connection: Connection, role: str | None) -> None:
    """Grant to `role`, and to the roles that had rights before, so that they can use new tables."""
    named = statements(connection.engine)
    if role is not None and not connection.execute(named["find_role"], {"role": role}).fetchone():
        raise SetupError(f"The runtime role {role!r} does not exist. Create it first; SETUP.md has the SQL.")
    roles = {row["grantee"] for row in connection.execute(named["runtime_roles"])}
    tables = [row["table_name"] for row in connection.execute(named["hark_tables"])]
    for name in sorted(roles | ({role} if role else set())):
        grantee = sql.Identifier(name)
        connection.execute(sql.SQL("GRANT USAGE ON SCHEMA hark TO {}").format(grantee))
        for table in tables:
            rights = sql.SQL(_RIGHTS.get(table, _UNRESTRICTED))
            connection.execute(
                sql.SQL("GRANT {} ON {} TO {}").format(rights, sql.Identifier("hark", table), grantee)
            )
