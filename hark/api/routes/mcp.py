"""MCP over HTTP: one JSON reply to each POST, and no session."""

import json

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router

from hark.api.context import Need, current, needs
from hark.api.events import InProcessTransport
from hark.api.mcp.protocol import answer
from hark.api.mcp.tools import DEFAULT_SCOPE, Caller
from hark.domain.errors import BadInput, Forbidden

router = Router()


@router.post("/mcp", include_in_schema=False, enable_validation=False)
@needs(Need.READ, raw=True)
def mcp() -> Response[str]:
    request = current()
    origin = request.header("origin")
    if origin is not None and origin.partition("://")[2] != request.header("host"):
        raise Forbidden("A page of another site may not use /mcp. Send no Origin, or this server's own.")
    scope = request.event.get("queryStringParameters") or {}
    if not scope.keys() <= DEFAULT_SCOPE.keys():
        raise BadInput("The address of /mcp takes only skill, workflow and environment.")
    caller = Caller(InProcessTransport(request.api, request.access, request.seconds_left), scope)
    status, reply = answer(request.body, caller, request.event["headers"])
    return Response(status, "application/json", json.dumps(reply)) if reply else Response(status, body="")
