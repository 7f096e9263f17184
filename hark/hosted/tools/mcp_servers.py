"""Chosen tools of an MCP server, over standard input or HTTP."""

import json
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from hark.domain.errors import BadInput, ToolError, Unavailable
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec
from hark.hosted.tools import network
from hark.hosted.tools.arguments import invalid
from hark.hosted.tools.commands import environment
from hark.hosted.tools.declarations import Site
from hark.hosted.tools.http import HeaderName
from hark.hosted.tools.tables import Identifier, Mistake, Table, choices, unknown
from hark.hosted.tools.templates import arguments_in, fill, secrets_in, strings_in
from hark.hosted.tools.toolbox import Tool, timed_out

if TYPE_CHECKING:
    import httpx2
    from mcp import Client

_START_SECONDS = 30
_PAGES = 100


class McpServer(Table):
    command: list[str] | None = Field(None, min_length=1, description="the server's command, as a list")
    env: dict[Identifier, str] = Field({}, description='a table such as { TOKEN = "${API_TOKEN}" }')
    url: str | None = Field(
        None, pattern=r"^(https?://|\$\{)", description='a URL, or "${NAME}" for a secret one'
    )
    headers: dict[HeaderName, str] = Field(
        {}, description='a table such as { Authorization = "Bearer ${KEY}" }'
    )
    private: bool = Field(False, description="true to allow loopback and private addresses")
    tools: list[str] = Field(min_length=1, description="a list of the server's tools that a run may call")
    read_only: list[str] = Field([], description="a list of those tools that change nothing")
    writes: list[str] = Field([], description="a list of those tools that write, whatever the server says")
    prefix: str = Field(
        "", pattern=r"^([A-Za-z_][\w-]{0,30})?$", description='a start for their names, as in "git_"'
    )
    seconds: float = Field(30, gt=0, le=3600, description="the seconds that a call may take, up to 3600")

    def local_name(self, tool: str) -> str:
        return re.sub(r"[^A-Za-z0-9_-]|^(?=[\d-])", "_", self.prefix + tool)[:64]

    def mistakes(self) -> Iterator[Mistake]:
        if (self.command is None) == (self.url is None):
            yield "", "A server is either started or called. Give it exactly one of command and url."
        if any(map(secrets_in, self.command or ())):
            yield "command", "Every user of a machine can read a command line. Pass the secret in env."
        for key in ("env", "url", "headers"):
            if any(map(arguments_in, strings_in(getattr(self, key)))):
                yield key, "A server takes no arguments. Write ${NAME} for a secret."
        yield from unknown("read_only", self.read_only, self.tools, "chosen tool")
        yield from unknown("writes", self.writes, self.tools, "chosen tool")

    def connect(self, name: str, site: Site) -> tuple[list[Tool], Callable[[], None]]:
        """The tools, and what closes the session. Only the server knows their schemas, so this connects."""
        from anyio.from_thread import start_blocking_portal

        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            try:
                client, listed = stack.enter_context(portal.wrap_async_context_manager(self._session(site)))
            except Exception as error:
                cause = _innermost(error)
                if isinstance(cause, ToolError):
                    raise cause from None
                fix = "Check its url." if self.url else "Run its command by hand to see why."
                raise Unavailable(f"The MCP server {name} did not answer: {_wording(cause)}. {fix}") from None
            close = stack.pop_all().close
        try:
            absent = [tool for tool in self.tools if tool not in listed]
            if absent:
                lacks = (
                    f"The MCP server {name} has no tool {tool}. {choices(tool, listed)}" for tool in absent
                )
                raise BadInput(" ".join(lacks))
            specs = {tool: self._spec(listed[tool]) for tool in self.tools}
        except BadInput:
            # Not as an exception passing through the session, which would come out wrapped in a group.
            close()
            raise

        def caller(tool: Any) -> Callable[[JsonObject, float], Any]:
            return lambda arguments, seconds: portal.call(_call, client, tool, arguments, seconds)

        return [
            Tool(spec, caller(listed[tool]), self.seconds, lambda _: f"{name} lists it")
            for tool, spec in specs.items()
        ], close

    def _spec(self, tool: Any) -> ToolSpec:
        if re.search(r'"\$(dynamicRef|ref)": "(?!#)', json.dumps(tool.input_schema)):
            # Validating against it would fetch an address of the server's choosing.
            raise BadInput(f"The schema of {tool.name} refers to another document. Leave the tool out.")
        reads = tool.name in self.read_only or bool(tool.annotations and tool.annotations.read_only_hint)
        description = (tool.description or tool.name)[:2000]
        return ToolSpec(
            self.local_name(tool.name), description, tool.input_schema, tool.name in self.writes or not reads
        )

    @asynccontextmanager
    async def _session(self, site: Site) -> "AsyncIterator[tuple[Client, dict[str, Any]]]":
        import anyio
        from mcp import Client

        with anyio.fail_after(_START_SECONDS) as starting:
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(Client(await self._transport(site, stack)))
                listed, cursor = {}, None
                for _ in range(_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    listed.update({tool.name: tool for tool in page.tools})
                    if not (cursor := page.next_cursor):
                        break
                starting.deadline = float("inf")
                yield client, listed

    async def _transport(self, site: Site, stack: AsyncExitStack) -> Any:
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if self.command:
            program, *words = self.command
            server = StdioServerParameters(
                command=program, args=words, env=environment(self.env, {}, site), cwd=site.folder
            )
            # Its log may hold the secrets that it was given.
            return stdio_client(server, stack.enter_context(Path(os.devnull).open("w")))
        url = fill(self.url or "", str, site.secret)
        headers = {name: fill(value, str, site.secret) for name, value in self.headers.items()}
        http = await stack.enter_async_context(_guarded_client(network.Reach(url, (), self.private), headers))
        return streamable_http_client(url, http_client=http, keep_open_on_network_error=True)


def _guarded_client(reach: network.Reach, headers: dict[str, str]) -> "httpx2.AsyncClient":
    import httpx2

    # Checked once: the session then dials these addresses, whatever the name comes to mean.
    addresses = reach.addresses(reach.url)

    class Pinned(httpx2.AsyncHTTPTransport):
        async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
            if network.origin(str(request.url)) != network.origin(reach.url):
                raise httpx2.ConnectError("a redirect left the server's host")
            extensions = {**request.extensions, "sni_hostname": request.url.raw_host.decode()}
            for address in addresses:
                url = request.url.copy_with(host=address)
                pinned = httpx2.Request(
                    request.method, url, headers=request.headers, stream=request.stream, extensions=extensions
                )
                try:
                    return await super().handle_async_request(pinned)
                except httpx2.ConnectError:
                    if address == addresses[-1]:
                        raise
            raise httpx2.ConnectError("the name has no address")

    return httpx2.AsyncClient(
        transport=Pinned(), headers=headers, timeout=httpx2.Timeout(10, read=None), trust_env=False
    )


async def _call(client: "Client", tool: Any, arguments: JsonObject, seconds: float) -> Any:
    import anyio
    from jsonschema import Draft202012Validator, validators
    from mcp.shared.exceptions import MCPError
    from referencing import Registry

    # The empty registry keeps a schema's $ref from being fetched.
    validator = validators.validator_for(tool.input_schema, Draft202012Validator)(
        tool.input_schema, registry=Registry()
    )
    if fault := next(validator.iter_errors(dict(arguments)), None):
        raise invalid(f"Invalid arguments. {fault.json_path}: {fault.message}")
    try:
        with anyio.fail_after(seconds):
            result = await client.call_tool(tool.name, dict(arguments))
    except TimeoutError:
        raise timed_out(seconds) from None
    except MCPError as error:
        if error.code == -32000:
            raise ToolError(error.message, kind="transient", code="connection_lost") from None
        kind = {-32601: "missing", -32602: "invalid", -32001: "transient"}.get(error.code)
        raise ToolError(error.message, kind=kind, code=str(error.code)) from None
    text = "\n".join(getattr(block, "text", f"[{block.type} left out]") for block in result.content)
    if result.is_error:
        raise ToolError(text or "The tool failed, and gave no reason.")
    # A server wraps a plain value as {"result": ...}; text is better shown as it is.
    structured = result.structured_content
    return text if structured is None or structured == {"result": text} else structured


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _wording(error: BaseException) -> str:
    return (str(error) or type(error).__name__).rstrip(".")
