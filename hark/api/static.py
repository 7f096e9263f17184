"""Serves the files of `frontend/`."""

import base64
import mimetypes
from collections.abc import Mapping
from typing import Any

from hark.domain.errors import NotFound
from hark.settings import bundled


def static_answer(method: str, path: str, headers: Mapping[str, str]) -> dict[str, Any]:
    root = bundled("frontend")
    files = {"/" + file.relative_to(root).as_posix(): file for file in root.rglob("*") if file.is_file()}
    file = files.get("/index.html" if path == "/" else path)
    if file is None or method not in ("GET", "HEAD"):
        raise NotFound("There is no such page or route. /openapi.json lists the routes.")
    return {
        "statusCode": 200,
        "headers": {"Content-Type": mimetypes.guess_type(file.name)[0] or "application/octet-stream"},
        "body": base64.b64encode(file.read_bytes()).decode(),
        "isBase64Encoded": True,
    }
