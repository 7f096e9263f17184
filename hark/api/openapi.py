"""The OpenAPI document, generated from the routes' own models."""

import json
from functools import cache

from hark import __version__
from hark.api.app import GROUPS, router_of
from hark.api.resolver import Resolver

_ERROR = {
    "type": "object",
    "required": ["error", "message"],
    "properties": {
        "error": {"type": "string", "description": "A stable code."},
        "message": {"type": "string", "description": "Names the field and the mend."},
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
    document = json.loads(
        Resolver(map(router_of, GROUPS)).get_openapi_json_schema(
            title="Hark", version=__version__, description="Execution memory for AI agents."
        )
    )
    public = json.loads(Resolver(router_of(g) for g in GROUPS if g.to_get is None).get_openapi_json_schema())
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError", "ResponseValidationError"):
        schemas.pop(unused, None)
    schemas["Error"] = _ERROR
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    error_content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in public["paths"] else [{"key": []}]
            responses = operation["responses"]
            responses.pop("422", None)
            responses.pop("500", None)
            for status, meaning in _MEANINGS.items():
                responses.setdefault(status, {"description": meaning, "content": error_content})
    return json.dumps(document)
