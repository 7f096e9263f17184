"""Writes workflows as an author would, and opens them through the catalog."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent

from hark.domain.runs import Call
from hark.hosted.workflows import WorkflowCatalog

SKILL = "---\nname: trial\ndescription: A Skill for a test.\n---\nLook, then report.\n"
HEAD = 'format = 1\nname = "trial"\ndescription = "A workflow for a test."\n'
ENVIRONMENT = "[environments.live]\n"
READ = '[tools.read]\ndescription = "Read."\nfiles = "read"\n'


class Author:
    def __init__(self, folder):
        self.folder = folder
        self.secrets = {}
        self.catalog = WorkflowCatalog([folder], self.secrets.get)
        self.opened = []
        self.put("SKILL.md", SKILL)

    def put(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def write(self, tables, *, top="", environment=""):
        self.put("workflow.toml", f"{HEAD}{top}\n{ENVIRONMENT}{environment}\n{dedent(tables)}")
        return self

    def open(self, target=None, environment="live"):
        self.opened.append(self.catalog.open("trial", environment, target and str(target)))
        return self.opened[-1]

    def tool(self, declaration, target=None):
        """A function that calls the one tool so declared."""
        self.write(f'[tools.it]\ndescription = "A tool."\n{dedent(declaration)}')
        return caller(self.open(target), "it")


def caller(workbench, tool):
    def call(timeout=30, **arguments):
        return workbench.tools.execute(Call(tool, arguments), timeout)

    call.spec = next(spec for spec in workbench.tools.specs if spec.name == tool)
    return call


def data(result):
    assert result.ok, result.output
    return json.loads(result.output)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        route = self.server.routes.get(self.path.partition("?")[0], self.server.otherwise)
        status, headers, body = route(self) if callable(route) else route
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(tls=None):
    """A loopback server. `routes` maps a path to (status, headers, body); `requests` is what it was sent."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.routes, server.requests, server.otherwise = {}, [], (200, {}, b"{}")
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def without_search(folder):
    """HARK_WORKFLOWS in which an empty workflow hides upstream-search, so that `auto` reaches no service."""
    hiding = folder.with_name("upstream-search")
    hiding.mkdir(exist_ok=True)
    (hiding / "workflow.toml").write_text("")
    return f"{folder}:{hiding}"
