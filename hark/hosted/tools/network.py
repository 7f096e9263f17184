"""HTTP that reaches only declared hosts. A name is resolved once, checked, and dialled by address."""

import base64
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit

from hark import __version__
from hark.domain.errors import ToolError
from hark.hosted.tools.toolbox import timed_out

if TYPE_CHECKING:
    import ssl

    import httpx

BODY_BYTES = 1_000_000
_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}
# Cloud metadata services that are not link-local.
_METADATA = (ip_address("fd00:ec2::254"), ip_address("100.100.100.200"), ip_address("168.63.129.16"))
_NAT64 = ip_network("64:ff9b::/96")


def resolve(host: str, port: int) -> list[str]:
    return list(
        dict.fromkeys(str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    )


def origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    raise ToolError("The address is not an http:// or https:// URL.", kind="invalid", code="bad_url")


@dataclass(frozen=True)
class Reach:
    """The host of `url`, and further `hosts`, each "name", "name:port" or "*.name"."""

    url: str
    hosts: Sequence[str] = ()
    private: bool = False

    def addresses(self, url: str) -> list[str]:
        """Where a request for this URL may be sent."""
        scheme, host, port = origin(url)
        if not self._is_declared(scheme, host, port):
            raise _refused(f"{host}:{port}", "it is not among the tool's hosts")
        if scheme == "http" and origin(self.url)[0] == "https":
            raise _refused(host, "the redirect would leave HTTPS")
        try:
            addresses = resolve(host, port)
        except (OSError, UnicodeError) as error:
            raise ToolError(
                f"Could not resolve {host}: {error}", kind="transient", code="connection_failed"
            ) from None
        for address in map(_unwrapped, addresses):
            if (
                address.is_link_local
                or address.is_multicast
                or address.is_unspecified
                or address in _METADATA
            ):
                raise _refused(host, "no tool may reach a link-local, multicast or metadata address")
            if not address.is_global and not self.private:
                raise _refused(host, "its address is private, and the tool does not declare private = true")
        return addresses

    def _is_declared(self, scheme: str, host: str, port: int) -> bool:
        home = origin(self.url)
        if (host, port) == home[1:] or (host, scheme, port) == (home[1], "https", 443):
            return True
        names = {f"{host}:{port}", *([host] if port == _PORTS[scheme] else [])}
        return any(
            name == entry or (entry.startswith("*.") and name.endswith(entry[1:]))
            for name in names
            for entry in map(str.lower, self.hosts)
        )


@dataclass(frozen=True)
class Reply:
    status: int
    reason: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    # The body was longer than `BODY_BYTES`.
    truncated: bool
    encoding: str


def request(
    reach: Reach,
    method: str,
    url: str,
    seconds: float,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
) -> Reply:
    import httpx

    deadline = time.monotonic() + seconds
    headers = {**_basic_authentication(url), **(headers or {})}
    try:
        for _ in range(_REDIRECTS + 1):
            reply = _send(reach, httpx.Request(method, url, headers=headers, content=body), deadline)
            if reply.status == 303 and method != "HEAD":
                method, body = "GET", None
            # After a 301 or 302 nobody can tell whether a write was made, so that answer stands.
            followed = (303, 307, 308, *((301, 302) if method in ("GET", "HEAD") else ()))
            if reply.status not in followed or "location" not in reply.headers:
                return reply
            previous, url = url, urljoin(url, reply.headers["location"])
            if origin(url) != origin(previous):
                if body is not None:
                    raise _refused(origin(url)[1], "a redirect may not carry the body to another host")
                headers = {}
    except httpx.TimeoutException:
        raise timed_out(seconds) from None
    except (httpx.InvalidURL, httpx.LocalProtocolError, ValueError) as error:
        raise ToolError(
            f"The request cannot be sent: {type(error).__name__}.", kind="invalid", code="bad_request"
        ) from None
    except httpx.RequestError as error:
        code = "connection_failed" if isinstance(error, httpx.ConnectError) else "connection_lost"
        raise ToolError(f"Could not reach {origin(url)[1]}: {error}", kind="transient", code=code) from None
    raise ToolError(f"More than {_REDIRECTS} redirects.", kind="invalid", code="too_many_redirects")


def _send(reach: Reach, outgoing: "httpx.Request", deadline: float) -> Reply:
    import httpx

    url = outgoing.url
    *others, last = reach.addresses(str(url))
    outgoing.headers.setdefault("User-Agent", f"hark/{__version__}")
    # The bare transport: a client would use proxies from the environment, and log URLs that hold keys.
    with httpx.HTTPTransport(verify=_trusted()) as transport:

        def dial(address: str, share: float) -> httpx.Response:
            left = max(deadline - time.monotonic(), 0.001)
            timeout = httpx.Timeout(left, connect=left * share).as_dict()
            outgoing.url = url.copy_with(host=address, userinfo=b"")
            outgoing.extensions = {"sni_hostname": url.raw_host.decode(), "timeout": timeout}
            return transport.handle_request(outgoing)

        for address in others:
            try:
                return _read(dial(address, 0.3), deadline)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return _read(dial(last, 1), deadline)


def _read(response: "httpx.Response", deadline: float) -> Reply:
    import httpx

    body = bytearray()
    with closing(response):
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > BODY_BYTES:
                break
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("The body came too slowly.")
    return Reply(
        response.status_code,
        response.reason_phrase,
        response.headers,
        bytes(body[:BODY_BYTES]),
        len(body) > BODY_BYTES,
        response.encoding or "utf-8",
    )


@cache
def _trusted() -> "ssl.SSLContext":
    import httpx

    return httpx.create_ssl_context()


def _basic_authentication(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    if not parts.username:
        return {}
    pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that carries an IPv4 one is judged as that."""
    address = ip_address(text)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _refused(host: str, why: str) -> ToolError:
    return ToolError(f"Access denied to {host}: {why}.", kind="denied", code="address_refused")


def status_kind(status: int) -> str:
    kinds = {
        401: "denied",
        403: "denied",
        407: "denied",
        451: "denied",
        404: "missing",
        410: "missing",
        501: "invalid",
    }
    if status in kinds:
        return kinds[status]
    if status >= 500 or status in (408, 423, 425, 429):
        return "transient"
    return "invalid" if status >= 400 and status != 409 else "unknown"
