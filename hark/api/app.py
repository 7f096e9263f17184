"""Serves one Function URL event: finds its routes, opens its workspace, and answers every error alike."""

import logging
import math
import re
import threading
import time
import traceback
from collections.abc import Iterable
from datetime import timedelta
from importlib import import_module
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler.api_gateway import Route

from hark.api import bodies
from hark.api.answers import SECURITY_HEADERS, Invalid, MethodNotAllowed, error_answer, require_sendable
from hark.api.context import CURRENT, Need, Request, Terms, path_id, require, terms_of
from hark.api.resolver import Resolver
from hark.domain.access import Access
from hark.domain.errors import Forbidden, HarkError, NotFound, Unauthorized
from hark.redaction import redact
from hark.services import Services

logger = logging.getLogger(__name__)


# Which module of `hark.api.routes` serves "METHOD /path": the first that matches. Only that one is imported,
# which keeps a cold start short.
ROUTE_MODULES = {
    "starts": r"POST /v1/runs$",
    "checks": r"\w+ /v1/runs/[^/]+/check$",
    "steps": r"\w+ /v1/runs/[^/]+/steps$",
    "data": r"\w+ /v1/(export$|verify$|policies(/|$)|runs/[^/]+/erase$)",
    "recall": r"\w+ /v1/recall$",
    "investigations": r"\w+ /v1/(investigations|workflows)(/|$)",
    "runs": r"\w+ /v1/(runs|scopes|audit)(/|$)",
    "memories": r"\w+ /v1/(experiences|lessons|notes)(/|$)",
    "governing": r"\w+ /v1/memories(/|$)",
    "relearning": r"\w+ /v1/relearn$",
    "workspace": r"\w+ /v1/workspace$",
    "keys": r"\w+ /v1/keys(/|$)",
    "imports": r"\w+ /v1/imports$",
    "traces": r"\w+ /v1/traces$",
    "mcp": r"\w+ /mcp$",
    "tools": r"\w+ /v1/tools(/|$)",
    "impact": r"\w+ /v1/(impact|holdout)$",
    "overview": r"\w+ /v1/overview$",
    "public": r"\w+ /(v1/|v1$|health$|openapi\.json$)",
}
_RUN_ID = re.compile(r"/v1/(?:runs|investigations)/([0-9a-f-]{36})")
_SUBJECT_ID = re.compile(r"/v1/(?:runs|investigations|memories|lessons|experiences|notes)/([^/]+)")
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
            require_sendable(answer)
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
        module = _module_of(method, path)
        if module is None:
            from hark.api.static import static_answer

            return static_answer(method, path, event["headers"])
        resolver = self._resolver(module)
        route = resolver.routes_at(path).get(method)
        if route is None:
            raise self._no_route(method, path)
        logged["route"] = f"{method} {route.openapi_path}"

        terms = terms_of(route.func)
        need = terms.need
        key = None if need is None or granted else _bearer(event)
        access = granted or (self._open(key, terms) if key else None)
        try:
            if need is not None and access is not None:
                require(access, need)
                if access.environments is not None:
                    self._require_within(access, terms, path)
                if (query := event.get("queryStringParameters")) and not terms.raw:
                    _require_known(query, route)
            body = bodies.raw_body(event, terms.body_limit)
            json_body = bodies.parse_json(body) if body.strip() and not terms.raw else None
            token = CURRENT.set(Request(self, event, body, key, access, seconds_left))
            try:
                return resolver.answer(event if terms.raw else _as_json(event), json_body)
            finally:
                CURRENT.reset(token)
        except HarkError as error:
            # The statement that tests the key may never have been reached, and cannot say why it fails.
            if key and terms.hot and error.status < 500:
                self.services.keys.authenticate(key)
            raise

    def _require_within(self, access: Access, terms: Terms, path: str) -> None:
        """To a key for some environments, a run or a memory of another does not exist."""
        if terms.need is Need.ADMIN and not terms.scoped:
            raise Forbidden("This concerns the whole workspace, and the key opens only some environments.")
        if (named := _SUBJECT_ID.match(path)) is None:
            return
        subject_id = path_id("run or memory", unquote(named[1]))
        found = self.services.database.all("find_subject", workspace_id=access.workspace_id, id=subject_id)
        if not all(access.opens(each["environment"]) for each in found):
            raise NotFound(f"Nothing in this key's environments has the id {subject_id}.")

    def _no_route(self, method: str, path: str) -> HarkError:
        # One path's methods can be in different modules.
        modules = filter(None, (_module_of(each, path) for each in ("GET", "POST")))
        if allowed := {each for module in modules for each in self._resolver(module).routes_at(path)}:
            return MethodNotAllowed(method, list(allowed))
        return NotFound("There is no such route. /openapi.json lists them.")

    def _open(self, key: str, terms: Terms) -> Access:
        keys = self.services.keys
        access = keys.recognise(key) if terms.hot else keys.authenticate(key)
        if limit := access.requests_per_minute:
            message = f"This key may make {limit:,} requests a minute."
            self.services.rates.admit(f"key {access.key_id}", limit, _MINUTE, message)
        return access

    def _resolver(self, module: str) -> Resolver:
        if module not in self._resolvers:
            with self._loading:
                if module not in self._resolvers:
                    self._resolvers[module] = Resolver([router_of(module)])
        return self._resolvers[module]


def router_of(module: str) -> Any:
    return import_module(f"hark.api.routes.{module}").router


def _module_of(method: str, path: str) -> str | None:
    asked = f"{method} {path}"
    return next((module for module, pattern in ROUTE_MODULES.items() if re.match(pattern, asked)), None)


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
