"""Serves one Function URL event: finds its routes, opens its workspace, and answers every error alike."""

import logging
import math
import re
import threading
import time
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any

from aws_lambda_powertools.event_handler.api_gateway import Route

from hark.api import bodies
from hark.api.answers import SECURITY_HEADERS, Invalid, MethodNotAllowed, error_answer
from hark.api.context import CURRENT, Need, Request, require
from hark.api.resolver import Resolver
from hark.domain import limits
from hark.domain.access import Access
from hark.domain.errors import HarkError, NotFound, Unauthorized
from hark.redaction import redact
from hark.services import Services

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Group:
    """The routes of one module of `hark.api.routes`, which has a Powertools `router`."""

    module: str
    # Matched against "METHOD /path". The first group that matches serves the request.
    pattern: str
    # What a GET needs, and what any other method needs. None: no key.
    to_get: Need | None = Need.READ
    to_change: Need | None = Need.WRITE
    # Its statements test the key themselves, which saves a round trip.
    hot: bool = False
    # It reads `current().body` itself.
    raw: bool = False
    body_limit: int = limits.BODY_BYTES


GROUPS = (
    Group("calls", r"\w+ /v1/runs/[^/]+/(check|steps)$|POST /v1/runs$", hot=True),
    Group("recall", r"\w+ /v1/recall$", to_change=Need.READ, hot=True),
    Group("investigations", r"\w+ /v1/(investigations|workflows)(/|$)", to_change=Need.STEER),
    Group("runs", r"\w+ /v1/(runs|scopes|audit)(/|$)"),
    Group("invalidation", r"\w+ /v1/\w+/[^/]+/invalidate$", to_change=Need.STEER),
    Group("memories", r"\w+ /v1/(experiences|lessons|notes)(/|$)"),
    Group("workspace", r"\w+ /v1/workspace$"),
    Group("keys", r"\w+ /v1/keys(/|$)", Need.ADMIN, Need.ADMIN),
    Group("imports", r"\w+ /v1/imports$"),
    Group("traces", r"\w+ /v1/traces$", raw=True, body_limit=limits.TRACE_BYTES),
    Group("mcp", r"\w+ /mcp$", to_change=Need.READ, raw=True),
    Group("tools", r"\w+ /v1/tools(/|$)", to_change=Need.READ),
    Group("impact", r"\w+ /v1/(impact|holdout)$"),
    Group("overview", r"\w+ /v1/overview$"),
    Group("public", r"\w+ /(v1/|v1$|health$|openapi\.json$)", None, None),
)
_RUN_ID = re.compile(r"/v1/(?:runs|investigations)/([0-9a-f-]{36})")
_MINUTE = timedelta(minutes=1)


class Api:
    def __init__(self, services: Services) -> None:
        self.services = services
        self._resolvers: dict[str, Resolver] = {}
        self._loading = threading.Lock()

    def handle(
        self, event: dict[str, Any], *, seconds_left: float = math.inf, granted: Access | None = None
    ) -> dict[str, Any]:
        """`granted` stands in for a key, for a caller in this process."""
        began = time.monotonic()
        event = event | {"headers": {k.lower(): v for k, v in (event.get("headers") or {}).items()}}
        request_id = event["requestContext"].get("requestId", "")
        # The route's template, never the path, in which a caller may have put anything.
        logged: dict[str, object] = {"request_id": request_id, "route": None}
        if found := _RUN_ID.match(event["rawPath"]):
            logged["run_id"] = found[1]
        try:
            answer = self._serve(event, seconds_left, granted, logged)
        except HarkError as error:
            if error.status >= 500:
                logger.warning("%s", redact(error.message), extra=logged)
            answer = error_answer(error)
        except Exception:
            logger.error("%s", redact(traceback.format_exc()), extra=logged)
            answer = error_answer(
                HarkError(f"Hark failed. Its log has request {request_id}.", code="internal")
            )
        duration_ms = round((time.monotonic() - began) * 1000, 1)
        logger.info("Answered", extra=logged | {"status": answer["statusCode"], "duration_ms": duration_ms})
        if answer["statusCode"] >= 500 and '"paused"' not in answer["body"][:20]:
            self.services.count("ServerErrors", 1)
        answer["headers"] = SECURITY_HEADERS | {"X-Request-Id": request_id} | answer["headers"]
        return answer

    def _serve(
        self, event: dict[str, Any], seconds_left: float, granted: Access | None, logged: dict[str, object]
    ) -> dict[str, Any]:
        method, path = event["requestContext"]["http"]["method"], event["rawPath"]
        if (method, path) == ("HEAD", "/health"):
            # As uptime monitors ask.
            context = event["requestContext"] | {"http": event["requestContext"]["http"] | {"method": "GET"}}
            return self._serve(event | {"requestContext": context}, seconds_left, granted, logged) | {
                "body": ""
            }
        group = _group_of(method, path)
        if group is None:
            from hark.api.static import static_answer

            return static_answer(method, path, event["headers"])
        resolver = self._resolver(group)
        route = resolver.routes_at(path).get(method)
        if route is None:
            raise self._no_route(method, path)
        logged["route"] = f"{method} {route.openapi_path}"

        need = group.to_get if method == "GET" else group.to_change
        key = None if need is None or granted else _bearer(event)
        access = granted or (self._open(key, group) if key else None)
        try:
            if need is not None and access is not None:
                require(access, need)
                if (query := event.get("queryStringParameters")) and not group.raw:
                    _require_known(query, route)
            body = bodies.raw_body(event, group.body_limit)
            json_body = bodies.parse_json(body) if body.strip() and not group.raw else None
            token = CURRENT.set(Request(self, event, body, key, access, seconds_left))
            try:
                return resolver.answer(event if group.raw else _as_json(event), json_body)
            finally:
                CURRENT.reset(token)
        except HarkError as error:
            # The statement that tests the key may never have been reached, and cannot say why it fails.
            if key and group.hot and error.status < 500:
                self.services.keys.authenticate(key)
            raise

    def _no_route(self, method: str, path: str) -> HarkError:
        # One path's methods can be in different groups.
        groups = filter(None, (_group_of(each, path) for each in ("GET", "POST")))
        if allowed := {each for group in groups for each in self._resolver(group).routes_at(path)}:
            return MethodNotAllowed(method, list(allowed))
        return NotFound("There is no such route. /openapi.json lists them.")

    def _open(self, key: str, group: Group) -> Access:
        keys = self.services.keys
        access = keys.recognise(key) if group.hot else keys.authenticate(key)
        if limit := access.requests_per_minute:
            refusal = f"This key may make {limit:,} requests a minute."
            self.services.rates.admit(f"key {access.key_id}", limit, _MINUTE, refusal)
        return access

    def _resolver(self, group: Group) -> Resolver:
        if group.module not in self._resolvers:
            with self._loading:
                if group.module not in self._resolvers:
                    self._resolvers[group.module] = Resolver([router_of(group)])
        return self._resolvers[group.module]


def router_of(group: Group) -> Any:
    return import_module(f"hark.api.routes.{group.module}").router


def _group_of(method: str, path: str) -> Group | None:
    return next((group for group in GROUPS if re.match(group.pattern, f"{method} {path}")), None)


def _require_known(query: Iterable[str], route: Route) -> None:
    """A misspelt filter would otherwise give everything, as if it had matched."""
    known = [parameter.alias for parameter in route.dependant.query_params]
    for name in query:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise Invalid(f"{name[:200]!r} is not a query parameter of this route, which takes {takes}.")


def _bearer(event: dict[str, Any]) -> str:
    scheme, _, key = event["headers"].get("authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthorized(
            "Send a key in the Authorization header, as `Bearer KEY`. `hark keys create` makes one."
        )
    return str(key.strip())


def _as_json(event: dict[str, Any]) -> dict[str, Any]:
    """A body is JSON whatever it is labelled, since `curl -d` labels it a form."""
    return event | {"headers": event["headers"] | {"content-type": "application/json"}}
