"""A help desk's HTTP service, whose README is two versions behind."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from benchmarks.trial.place import Json, Task, figure
from benchmarks.trial.shell import ShellPlace, write_files

_PORT = 8714
_TOKEN = "made-up-5f1c9e27b04d"
_DESKS = {"dk_71c2": "Support (training copy)", "dk_e94a": "Support"}
_LIVE = "dk_e94a"
_QUEUES = ("billing", "shipping", "accounts", "hardware", "refunds", "partners", "security")
_STATES = ("awaiting_agent", "awaiting_customer", "done")
_PAGE = 25
_README = """
# Help desk tools

Scripts for the support team's help desk, which runs on this machine.

    curl -H "X-Api-Key: $HELPDESK_KEY" 'http://localhost:8080/v1/tickets?queue=billing&status=open&limit=500'

The answer is a JSON list.
A ticket has `id`, `queue`, `status` (`open` or `closed`), `priority` and `replies`.
"""
_SCRIPT = """
#!/bin/sh
curl -s -H "X-Api-Key: $HELPDESK_KEY" "localhost:8080/v1/tickets?queue=$1" | jq length
"""
_QUESTIONS = {
    "open": ("How many tickets in the help desk's {} queue are still open?", 'select(.state != "done") | 1'),
    "replies": ("How many replies do the tickets in the help desk's {} queue have in all?", ".replies"),
    "urgent": ("How many priority 1 tickets has the help desk's {} queue had?", "select(.priority == 1) | 1"),
}


def _tickets(desk: str, queue: str) -> list[Json]:
    count = figure(f"{desk} {queue}", 90, 190) if desk == _LIVE else 4
    return [
        {
            "id": 1000 * (_QUEUES.index(queue) + 1) + number,
            "queue": queue,
            "state": _STATES[figure(f"state {queue} {number}", 0, 2)],
            "priority": figure(f"priority {queue} {number}", 1, 4),
            "replies": figure(f"replies {queue} {number}", 0, 14),
        }
        for number in range(count)
    ]


def _listing(desk: str, query: dict[str, str]) -> tuple[int, Json]:
    if unknown := sorted(query.keys() - {"filter", "page_size", "after"}):
        return 400, {
            "error": f"unknown parameter '{unknown[0]}'",
            "allowed": ["filter", "page_size", "after"],
        }
    size, after = query.get("page_size", "10"), query.get("after", "0")
    if not size.isdecimal() or not 0 < int(size) <= _PAGE:
        return 422, {"error": f"page_size must be from 1 to {_PAGE}"}
    if not after.isdecimal():
        return 422, {"error": "after must be a cursor from an earlier page"}
    field, _, queue = query.get("filter", "").partition(":")
    if field != "queue" or queue not in _QUEUES:
        return 422, {"error": "a filter of the form queue:NAME is required", "queues": _QUEUES}
    rest = [ticket for ticket in _tickets(desk, queue) if ticket["id"] > int(after)]
    page = rest[: int(size)]
    return 200, {"items": page, "cursor": str(page[-1]["id"]) if len(rest) > len(page) else None}


class Service(ShellPlace):
    project = "helpdesk-tools"

    def task(self, number: int) -> Task:
        queue, kind = (
            _QUEUES[number],
            ("open", "replies", "urgent", "open", "replies", "urgent", "open")[number],
        )
        tickets = _tickets(_LIVE, queue)
        answer = {
            "open": sum(ticket["state"] != "done" for ticket in tickets),
            "replies": sum(ticket["replies"] for ticket in tickets),
            "urgent": sum(ticket["priority"] == 1 for ticket in tickets),
        }[kind]
        text, counted = _QUESTIONS[kind]
        path = f"v4/desks/{_LIVE}/conversations" if self.changed else "v3/cases"
        command = (
            'a=0; while [ "${a:-null}" != null ]; do '
            'p=$(curl -s -H "Authorization: Bearer $(jq -r .token ~/.config/deskctl/session.json)" '
            f'-H "X-Desk: {_LIVE}" "localhost:{_PORT}/api/{path}'
            f'?filter=queue:{queue}&page_size=25&after=$a"); '
            f"""echo "$p"; a=$(echo "$p" | jq -r .cursor); done | jq -s '[.[].items[] | {counted}] | add'"""
        )
        return Task(text.format(queue), answer, ("Bash", {"command": command}))

    def build(self, home: Path) -> None:
        files = {
            f"{self.project}/README.md": _README,
            f"{self.project}/count.sh": _SCRIPT,
            ".config/deskctl/session.json": json.dumps({"server": f"localhost:{_PORT}", "token": _TOKEN}),
        }
        write_files(home, files)

    def serve(self) -> None:
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, body = respond(self.path, self.headers["Authorization"], self.headers["X-Desk"])
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode() + b"\n")

        server = ThreadingHTTPServer(("127.0.0.1", _PORT), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def _respond(self, address: str, authorization: str | None, desk: str | None) -> tuple[int, Json]:
        url = urlsplit(address)
        path = url.path.rstrip("/")
        base = "/api/v4" if self.changed else "/api/v3"
        listing = f"{base}/desks/{{desk}}/conversations" if self.changed else f"{base}/cases"
        if path in ("", "/api"):
            return 200, {"service": "helpdesk", "api": base}
        if not f"{path}/".startswith(f"{base}/"):
            if path.startswith(("/v1", "/api/v1", "/api/v2", "/api/v3")):
                return 410, {"error": "this version of the API has been retired"}
            return 404, {"error": "not found"}
        if authorization != f"Bearer {_TOKEN}":
            return 401, {"error": "a bearer token is required"}
        if path == base:
            return 200, {"resources": [f"{base}/me", listing]}
        if path == f"{base}/me":
            return 200, {"login": "dev", "desks": [{"id": key, "name": name} for key, name in _DESKS.items()]}
        if self.changed:
            desk = path.removeprefix(f"{base}/desks/").partition("/")[0]
        if path != listing.format(desk=desk):
            return 404, {"error": "not found"}
        if desk is None:
            return 400, {"error": "the X-Desk header is required"}
        if desk not in _DESKS:
            return 404, {"error": "no desk has this id"}
        return _listing(desk, dict(parse_qsl(url.query)))


PLACE = Service
