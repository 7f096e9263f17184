import json
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from hark.domain.errors import BadInput, Unavailable
from hark.domain.runs import Call
from tests.workflows.authoring import caller, data

COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
STDIO = f"[mcp.tickets]\ncommand = {json.dumps(COMMAND)}\n"
CHOSEN = 'tools = ["ticket", "close_ticket"]\n'


def servers():
    def is_server(process):
        # Any child may end, or be a zombie, by the time that it is asked.
        with suppress(psutil.NoSuchProcess):
            return process.cmdline() == COMMAND

    return list(filter(is_server, psutil.Process().children()))


@pytest.fixture
def listener():
    """Listening from the start, so that no other process can take the port and no client comes too early."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


@contextmanager
def serving_on(listener):
    with subprocess.Popen([*COMMAND, str(listener.fileno())], pass_fds=[listener.fileno()]) as server:
        listener.close()
        try:
            yield
        finally:
            server.kill()


def test_chosen_tools_of_a_server_on_standard_input(author, monkeypatch):
    monkeypatch.setenv("UNDECLARED", "visible")
    author.secrets["WORD"] = "marmalade"
    workbench = author.write(STDIO + CHOSEN + 'env.GIVEN = "${WORD}"\nprefix = "t_"').open()
    ticket = caller(workbench, "t_ticket")

    assert {spec.name: spec.writes for spec in workbench.tools.specs} == {
        "t_ticket": False,
        "t_close_ticket": True,
    }
    assert data(ticket(number=7)) == {"number": 7, "given": "[REDACTED]", "other": None}
    assert caller(workbench, "t_close_ticket")(number=7).output == "closed 7"
    assert workbench.tools.execute(Call("delete_everything"), 5).error_code == "unknown_tool"
    assert ticket(number="seven").kind == "invalid"
    assert "404 not found" in ticket(number=404).output
    assert ticket(timeout=0.2, number=408).error_code == "timeout"
    assert ticket(number=8).ok and servers()
    workbench.tools.close()
    assert not servers()


@pytest.mark.slow
def test_a_server_that_dies_lacks_a_tool_or_never_starts(author):
    ticket = caller(author.write(STDIO + CHOSEN).open(), "ticket")
    assert (ticket(number=500).kind, ticket(number=1).kind) == ("transient", "transient")
    with pytest.raises(BadInput, match=r"mcp.tickets: .*Did you mean ticket\?.*Did you mean close_ticket\?"):
        author.write(STDIO + 'tools = ["tickets", "close_tickets"]').open()
    assert not servers()
    for command in ("no-such-program", "false"):
        with pytest.raises(Unavailable, match="Run its command by hand"):
            author.write(f'[mcp.tickets]\ncommand = ["{command}"]\n{CHOSEN}').open()


@pytest.mark.slow
def test_a_server_over_http_is_held_to_the_address_guard(author, listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    declaration = f'[mcp.tickets]\nurl = "{url}"\n{CHOSEN}read_only = ["close_ticket"]\n'
    with pytest.raises(BadInput, match="private = true"):
        author.write(declaration).open()
    with serving_on(listener):
        workbench = author.write(declaration + "private = true").open()
        assert data(caller(workbench, "ticket")(number=7))["number"] == 7
        assert not any(spec.writes for spec in workbench.tools.specs)
    assert caller(workbench, "ticket")(number=7).kind == "transient"
    with pytest.raises(Unavailable, match="Check its url"):
        author.open()


@pytest.mark.slow
def test_a_server_that_a_secret_names_is_part_of_the_scope(author, listener):
    host = f"127.0.0.1:{listener.getsockname()[1]}"
    author.secrets["TICKETS"] = f"http://{host}/mcp"
    with serving_on(listener):
        workbench = author.write(f'[mcp.tickets]\nurl = "${{TICKETS}}"\nprivate = true\n{CHOSEN}').open()
        workbench.tools.close()
    assert host in workbench.scope.environment and "/mcp" not in workbench.scope.environment
