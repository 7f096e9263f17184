"""Powertools' Function URL resolver, made safe for the local server's threads."""

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from aws_lambda_powertools.event_handler import LambdaFunctionUrlResolver
from aws_lambda_powertools.event_handler.api_gateway import Route, Router
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from pydantic_core import to_json

from hark.api.answers import invalid_request
from hark.domain.errors import HarkError


@dataclass
class _State:
    event: Any = None
    context: dict[str, Any] = field(default_factory=dict)
    frames: list[str] = field(default_factory=list)


_STATE: ContextVar[_State] = ContextVar("resolver")


def _per_request(name: str) -> Any:
    return property(lambda _: getattr(_STATE.get(None) or _State(), name), lambda _, value: None)


class Resolver(LambdaFunctionUrlResolver):
    """Powertools keeps the current event on a class, as Lambda serves one request at a time."""

    current_event = _per_request("event")
    context = _per_request("context")
    processed_stack_frames = _per_request("frames")

    def __init__(self, routers: Iterable[Router]) -> None:
        super().__init__(
            enable_validation=True,
            serializer=lambda body: to_json(body).decode(),
            response_validation_error_http_code=500,
        )
        for router in routers:
            self.include_router(router)
        # These are otherwise built on first use, which two threads could do at once.
        for route in self._static_routes + self._dynamic_routes:
            route._build_middleware_stack(router_middlewares=[], app=self)

    def routes_at(self, path: str) -> dict[str, Route]:
        """By method."""
        routes = self._static_routes + self._dynamic_routes
        return {route.method: route for route in routes if route.rule.match(path)}

    def answer(self, event: dict[str, Any], json_body: object) -> dict[str, Any]:
        """Errors are raised, for the caller to answer in one shape."""
        proxy = self._to_proxy_event(event)
        proxy.json_body = json_body
        token = _STATE.set(_State(proxy))
        try:
            return self._build_response(self._resolve())
        finally:
            _STATE.reset(token)

    def _call_exception_handler(self, exp: Exception, route: Any) -> Any:
        if isinstance(exp, RequestValidationError):
            raise invalid_request(exp.errors()) from None
        if hasattr(exp, "errors") and not isinstance(exp, HarkError):
            places = [problem["loc"] for problem in exp.errors()]
            raise RuntimeError(f"{type(exp).__name__} at {places}") from None
        raise exp
