"""What the runtime role may do. The maintenance role owns the schema and may do anything."""

from psycopg import sql

from hark.domain.errors import SetupError
from hark.store.connection import Connection, connection_parameters
from hark.store.statements import Engine, statements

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
    """The runtime URL's user, unless it is the maintenance URL's too."""
    runtime, owner = (connection_parameters(url).get("user") for url in (runtime_url, maintenance_url))
    return None if runtime in (None, owner) else str(runtime)


def current_role(connection: Connection) -> str:
    [row] = connection.execute(statements(connection.engine)["current_role"]).fetchall()
    return str(row["role"])


def role_exists(connection: Connection, role: str) -> bool:
    return bool(connection.execute(statements(connection.engine)["find_role"], {"role": role}).fetchone())


def require_vector_schema(connection: Connection, role: str) -> None:
    """Managed servers keep extensions in a schema of their own, which a new role may not use."""
    if connection.engine is not Engine.POSTGRES:
        return
    found = connection.execute(statements(Engine.POSTGRES)["vector_schema"], {"role": role}).fetchone()
    if found is None or found["usable"]:
        return
    grant = sql.SQL("GRANT USAGE ON SCHEMA {} TO {}").format(*map(sql.Identifier, (found["name"], role)))
    if not found["grantable"]:
        raise SetupError(f"{role} may not use pgvector's schema. As its owner, run: {grant.as_string()};")
    connection.execute(grant)


def grant_runtime_rights(connection: Connection, user: str | None) -> None:
    """Grant to the user's role, and to the roles that had rights before, so that they can use new tables."""
    named = statements(connection.engine)
    role = None if user is None else _role_of(connection, user)
    roles = {row["grantee"] for row in connection.execute(named["runtime_roles"])}
    tables = [row["table_name"] for row in connection.execute(named["hark_tables"])]
    for name in sorted(roles | ({role} if role else set())):
        grantee = sql.Identifier(name)
        if name == role:
            require_vector_schema(connection, name)
        connection.execute(sql.SQL("GRANT USAGE ON SCHEMA hark TO {}").format(grantee))
        for table in tables:
            rights = sql.SQL(_RIGHTS.get(table, _UNRESTRICTED))
            connection.execute(
                sql.SQL("GRANT {} ON {} TO {}").format(rights, sql.Identifier("hark", table), grantee)
            )


def _role_of(connection: Connection, user: str) -> str:
    # A shared pooler, such as Supabase's, takes the user as ROLE.PROJECT.
    for role in (user, user.rpartition(".")[0]):
        if role_exists(connection, role):
            return role
    raise SetupError(f"The runtime role {user!r} does not exist. Create it first; SETUP.md has the SQL.")
