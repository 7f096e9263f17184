"""An MCP server made with the official SDK. Given a listening socket's descriptor, it serves HTTP there."""

import os
import socket
import sys

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("tickets", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def ticket(number: int) -> dict[str, object]:
    """Read a ticket."""
    if number == 404:
        raise ToolError("ticket 404 not found")
    if number == 408:
        await anyio.sleep(60)
    if number == 500:
        os._exit(1)
    return {"number": number, "given": os.environ.get("GIVEN"), "other": os.environ.get("UNDECLARED")}


@server.tool()
def close_ticket(number: int) -> str:
    """Close a ticket."""
    return f"closed {number}"


@server.tool()
def delete_everything() -> str:
    """Never chosen."""
    return "deleted"


if __name__ == "__main__":
    if sys.argv[1:]:
        web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error"))
        web.run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
