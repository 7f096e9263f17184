"""One HTTP request, in which an argument is only ever a value."""

import json
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote, urlencode, urlsplit

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.hosted.tools import network
from hark.hosted.tools.arguments import invalid
from hark.hosted.tools.declarations import Parameterised, Site
from hark.hosted.tools.tables import Mistake
from hark.hosted.tools.templates import arguments_in, as_text, fill, secrets_in, sole_argument, strings_in

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
_Host = Annotated[str, Field(pattern=r"^(\*\.)?[\w.-]+(:\d+)?$")]


class HttpTool(Parameterised):
    http: str = Field(
        pattern=r"^(GET|HEAD|POST|PUT|PATCH|DELETE) (https?://[^/\s?#]+)?(/[^\s#]*)?$",
        description='a method and a URL, or a path from the target, as in "GET /orders/{id}"',
    )
    query: dict[str, str | int | float | bool] = Field({}, description='a table such as { q = "{text}" }')
    headers: dict[HeaderName, str] = Field(
        {}, description='a table such as { Authorization = "Bearer ${KEY}" }'
    )
    body: dict[str, Any] | list[Any] | None = Field(None, description="a table, which is sent as JSON")
    hosts: list[_Host] = Field(
        [], description='further hosts that a redirect may reach, as in ["*.example.com"]'
    )
    private: bool = Field(False, description="true to allow loopback and private addresses")

    @property
    def is_write(self) -> bool:
        return not self.http.startswith(("GET ", "HEAD ")) if self.writes is None else self.writes

    @property
    def needs_target(self) -> bool:
        return not self._parts[1]

    @property
    def _parts(self) -> tuple[str, str, str, str]:
        """Method, origin, path and query, each as written."""
        method, _, url = self.http.partition(" ")
        start = re.match(r"https?://[^/]+", url)
        path, _, query = url[start.end() if start else 0 :].partition("?")
        return method, start[0] if start else "", path, query

    @property
    def _secrets(self) -> list[str]:
        texts = strings_in([self.http, self.query, self.headers, self.body])
        return [name for text in texts for name in secrets_in(text)]

    def mistakes(self) -> Iterator[Mistake]:
        uses = {key: strings_in(getattr(self, key)) for key in ("http", "query", "headers", "body")}
        yield from self.parameter_mistakes(
            {key: [name for text in texts for name in arguments_in(text)] for key, texts in uses.items()}
        )
        if arguments_in(self._parts[1]) or secrets_in(self._parts[1]):
            yield "http", "The host must be fixed. Write it out, or give a path and let the target name it."
        for name in arguments_in(self.http):
            if name in self.parameters and self.parameters[name].is_optional:
                yield (
                    "http",
                    f"{name} may be left out, but the URL needs it. Give it a default, or move it to query.",
                )
        for name, value in self.headers.items():
            if name.lower() in ("host", "content-length", "transfer-encoding") and arguments_in(value):
                yield (
                    f"headers.{name}",
                    "An argument would reroute the request. Give the header a fixed value.",
                )

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> Any:
        headers = {name: as_text(value) for name, value in _filled(self.headers, arguments, site).items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise invalid(f"The header {name} takes one line of ASCII.")
        body = None
        if self.body is not None:
            body = json.dumps(_filled(self.body, arguments, site), default=str).encode()
            if "content-type" not in map(str.lower, headers):
                headers["Content-Type"] = "application/json"
        reply = network.request(
            self._reach(site), self._parts[0], self._url(site, arguments), seconds, headers, body
        )
        text = reply.body.decode(reply.encoding, "replace")
        if reply.status >= 300:
            throttled = "retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0"
            # A wrong or expired secret says nothing of this call, and is mended outside a run.
            wrong_secret = reply.status == 401 and bool(
                self._secrets or urlsplit(self._reach(site).url).username
            )
            path = fill(self._parts[2], lambda name: as_text(arguments[name]), lambda name: f"${name}")
            raise ToolError(
                f"HTTP {reply.status} {reply.reason}: {path or '/'}\n{text}".strip(),
                kind="transient" if throttled or wrong_secret else network.status_kind(reply.status),
                code=str(reply.status),
            )
        if reply.truncated:
            return f"{text}\n[... cut at {network.BODY_BYTES} bytes ...]"
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            parsed = None
        return parsed if isinstance(parsed, dict | list) else text or f"HTTP {reply.status} {reply.reason}"

    def probe(self, site: Site, seconds: float) -> str:
        for name in self._secrets:
            site.secret(name)
        reach = self._reach(site)
        _, host, port = network.origin(reach.url)
        addresses = reach.addresses(reach.url)
        for address in addresses:
            with suppress(OSError), socket.create_connection((address, port), seconds / len(addresses)):
                return f"{host}:{port} takes connections"
        raise ToolError(f"Could not connect to {host}:{port}.", kind="transient", code="connection_failed")

    def _reach(self, site: Site) -> network.Reach:
        url = self._parts[1] or site.target or ""
        if not url.startswith(("http://", "https://")):
            raise ToolError(
                "The target is not an http:// or https:// URL.", kind="transient", code="no_target"
            )
        return network.Reach(url, self.hosts, self.private)

    def _url(self, site: Site, arguments: JsonObject) -> str:
        _, _, path, query = self._parts
        base = urlsplit(self._reach(site).url)

        def secret(name: str) -> str:
            return quote(site.secret(name), safe="")

        path = fill(path, lambda name: self._segments(name, as_text(arguments[name])), secret)
        if {".", ".."} & set(path.split("/")):
            raise invalid("An argument cannot be a . or .. segment of the path.")
        pairs = {name: as_text(value) for name, value in _filled(self.query, arguments, site).items()}
        query = fill(query, lambda name: quote(as_text(arguments[name]), safe=""), secret)
        query = "&".join(filter(None, (base.query, query, urlencode(pairs))))
        return base._replace(path=base.path.rstrip("/") + path if path else base.path, query=query).geturl()

    def _segments(self, name: str, value: str) -> str:
        parameter = self.parameters[name]
        # Some servers decode %2F before they route, so encoding a slash is not enough.
        segments = re.split(r"[/\\]", value)
        if "" in segments[:1] or (parameter.type != "text" and "" in segments):
            raise invalid(f"{name} cannot leave a segment of the path empty.")
        if {".", ".."} & set(segments):
            raise invalid(f"{name} cannot be a . or .. segment of the path.")
        if len(segments) > 1 and parameter.type == "string" and parameter.is_free_text:
            raise invalid(f"{name} is one segment of the path, and cannot hold a slash.")
        return quote(value, safe="" if parameter.type == "text" else "/")


def _filled(template: Any, arguments: JsonObject, site: Site) -> Any:
    """A lone placeholder keeps its argument's type. What needs an argument that was left out is left out."""

    def is_given(item: Any) -> bool:
        return not isinstance(item, str) or all(arguments[name] is not None for name in arguments_in(item))

    if isinstance(template, dict):
        return {key: _filled(item, arguments, site) for key, item in template.items() if is_given(item)}
    if isinstance(template, list):
        return [_filled(item, arguments, site) for item in template if is_given(item)]
    if not isinstance(template, str):
        return template
    if name := sole_argument(template):
        return arguments[name]
    return fill(template, lambda name: as_text(arguments[name]), site.secret)
