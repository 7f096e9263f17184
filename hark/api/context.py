"""The request being served, as a route sees it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import UUID

from hark.domain import limits
from hark.domain.access import Access, Role
from hark.domain.errors import Forbidden, NotFound
from hark.services import Services

if TYPE_CHECKING:
    from hark.api.app import Api

_Handler = TypeVar("_Handler")


class Need(Enum):
    """What a route needs, and the roles that have it."""

    READ = (Role.READ, Role.REPORT, Role.WRITE, Role.ADMIN, Role.DEMO)
    # Start or cancel an investigation, invalidate a memory.
    STEER = (Role.WRITE, Role.ADMIN, Role.DEMO)
    REPORT = (Role.REPORT, Role.WRITE, Role.ADMIN)
    # Add a note, set a holdout.
    WRITE = (Role.WRITE, Role.ADMIN)
    # No agent's key should have this, since it approves what agents state.
    ADMIN = (Role.ADMIN,)


@dataclass(frozen=True)
class Terms:
    """What a route declares with `needs`."""

    # None: no API key.
    need: Need | None
    # Its statements test the API key themselves, which saves a round trip.
    hot: bool
    # It reads `current().body` itself.
    raw: bool
    body_limit: int
    # Though it takes an admin, it concerns one scope, so a key for some environments may call it.
    scoped: bool


_TERMS: dict[object, Terms] = {}


def needs(
    need: Need | None,
    *,
    hot: bool = False,
    raw: bool = False,
    body_limit: int = limits.BODY_BYTES,
    scoped: bool = False,
) -> Callable[[_Handler], _Handler]:
    """Goes under every route's `@router` line. A route without it is never served."""

    def declare(handler: _Handler) -> _Handler:
        _TERMS[handler] = Terms(need, hot, raw, body_limit, scoped)
        return handler

    return declare


def terms_of(handler: Callable[..., Any]) -> Terms:
    if handler not in _TERMS:
        raise RuntimeError(f"The route {handler.__name__} does not say who may call it. Add @needs(...).")
    return _TERMS[handler]


@dataclass(frozen=True)
class Request:
    api: "Api"
    # The Function URL event. Header names are in lower case.
    event: dict[str, Any]
    body: bytes
    # None on a route that needs no key.
    key: str | None
    granted: Access | None
    # How long this invocation may still take.
    seconds_left: float

    @property
    def services(self) -> Services:
        return self.api.services

    @property
    def access(self) -> Access:
        assert self.granted is not None, "this route is open to anyone"
        return self.granted

    @property
    def client(self) -> str:
        return str(self.event["requestContext"]["http"].get("sourceIp", ""))

    def header(self, name: str) -> str | None:
        value: str | None = self.event["headers"].get(name)
        return value


CURRENT: ContextVar[Request] = ContextVar("request")


def current() -> Request:
    return CURRENT.get()


def require(access: Access, need: Need) -> None:
    if access.role not in need.value:
        holder = "A demo link" if access.in_demo else f"A {access.role} key"
        raise Forbidden(f"{holder} may not do this. It takes a key with the role {need.value[0]}.")


def path_id(kind: str, text: str) -> UUID:
    """An id that is no UUID names nothing."""
    try:
        return UUID(text)
    except ValueError:
        raise NotFound(f"There is no such {kind}: its id is a UUID.") from None
