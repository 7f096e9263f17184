"""Serves the web page from `frontend/`.

Files are addressed under a digest of all of them, so a browser keeps each for good and never mixes two
versions. Only the page that names the digest is asked for again.
"""

import base64
import gzip
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hark.api.answers import MethodNotAllowed
from hark.domain.errors import NotFound
from hark.settings import bundled

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no Trusted Types policy, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=(), payment=(), usb=()",
    "Strict-Transport-Security": "max-age=31536000",
    "X-Frame-Options": "DENY",
    "Vary": "Accept-Encoding",
}
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_FOR_GOOD = "public, max-age=31536000, immutable"
_ASK_AGAIN = "no-cache"
# The addresses that the page's own router draws.
_VIEWS = re.compile(r"/(index\.html|(console|demo)(/.*)?)?")
_STYLES = "css/index.css"
_IMPORT = re.compile(rb'@import "(.+)";')
_GZIP = re.compile(r"(^|,)\s*gzip\s*(,|$|;\s*q=(1|0\.\d*[1-9]))", re.IGNORECASE)


@dataclass(frozen=True)
class _File:
    content: bytes
    content_type: str
    caching: str

    @cached_property
    def etag(self) -> str:
        return f'"{hashlib.sha256(self.content).hexdigest()[:20]}"'

    @cached_property
    def compressed(self) -> bytes:
        return gzip.compress(self.content, mtime=0)


def static_answer(method: str, path: str, headers: Mapping[str, str]) -> dict[str, Any]:
    files = _files(bundled("frontend"))
    file = files.get("/" if _VIEWS.fullmatch(path) else path)
    reading = method in ("GET", "HEAD")
    if file is None and reading and "text/html" in headers.get("accept", ""):
        return _answer(404, files["/"], headers)
    if file is None:
        raise NotFound("There is no such page or route. /openapi.json lists the routes.")
    if not reading:
        raise MethodNotAllowed(method, ("GET", "HEAD"))
    return _answer(304 if file.etag in headers.get("if-none-match", "") else 200, file, headers)


def _answer(status: int, file: _File, asked: Mapping[str, str]) -> dict[str, Any]:
    # Weak, because it stands for the content in either encoding.
    headers = _HEADERS | {
        "Content-Type": file.content_type,
        "Cache-Control": file.caching,
        "ETag": f"W/{file.etag}",
    }
    body = file.content
    if _GZIP.search(asked.get("accept-encoding", "")):
        body, headers["Content-Encoding"] = file.compressed, "gzip"
    text = "" if status == 304 else base64.b64encode(body).decode()
    return {"statusCode": status, "headers": headers, "body": text, "isBase64Encoded": True}


@cache
def _files(root: Path) -> Mapping[str, _File]:
    """By address. A request's path is only ever looked up here, and never opened."""
    contents = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted(root.rglob("*"))
        if path.suffix in _TYPES
    }
    contents[_STYLES] = _IMPORT.sub(lambda found: contents[f"css/{found[1].decode()}"], contents[_STYLES])
    folder = f"/assets/{hashlib.sha256(repr(contents).encode()).hexdigest()[:12]}/"
    page = contents.pop("index.html").replace(b'"/assets/', f'"{folder}'.encode())
    return {
        "/": _File(page, _TYPES[".html"], _ASK_AGAIN),
        "/favicon.ico": _File(contents["icon.svg"], _TYPES[".svg"], _ASK_AGAIN),
        **{
            folder + name: _File(data, _TYPES[Path(name).suffix], _FOR_GOOD)
            for name, data in contents.items()
        },
    }
