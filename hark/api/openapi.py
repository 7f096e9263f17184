"""The OpenAPI document, generated from the routes' own models."""

import json
import re
from functools import cache

from hark import __version__
from hark.api.app import ROUTE_MODULES, router_of
from hark.api.context import terms_of
from hark.api.resolver import Resolver

_ERROR = {
    "type": "object",
    "required": ["error", "message"],
    "properties": {
        "error": {"type": "string", "description": "A stable code."},
        "message": {"type": "string", "description": "Names the field and the fix."},
    },
}
_MEANINGS = {
    "400": "Bad input.",
    "401": "No valid key.",
    "403": "The key's role may not do this.",
    "404": "Absent, or another workspace's.",
    "409": "Conflict: the same id with other content, or a run that has finished.",
    "413": "Too large.",
    "422": "A field is missing or wrong.",
    "429": "Over a limit. See Retry-After.",
    "503": "Paused, or the database is away.",
}


@cache
def openapi_document() -> str:
    resolver = Resolver(map(router_of, ROUTE_MODULES))
    document = json.loads(
        resolver.get_openapi_json_schema(
            title="Hark", version=__version__, description="Execution memory for AI agents."
        )
    )
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError", "ResponseValidationError"):
        schemas.pop(unused, None)
    schemas["Error"] = _ERROR
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    error_content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = resolver.routes_at(re.sub(r"{\w+}", "id", path))[method.upper()]
            operation["security"] = [] if terms_of(route.func).need is None else [{"key": []}]
            responses = operation["responses"]
            responses.pop("422", None)
            responses.pop("500", None)
            for status, meaning in _MEANINGS.items():
                responses.setdefault(status, {"description": meaning, "content": error_content})
    return json.dumps(document)
