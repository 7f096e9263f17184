"""Bedrock, Gemini and an OpenAI-compatible server on loopback, each holding requests to its own rules."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.models.loopback import bedrock, gemini, openai
from tests.models.loopback.common import KEY, Refusal


class Providers(ThreadingHTTPServer):
    """`minds[MODEL]` is a function from what the model was shown to what it says, or to a fault's name."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.minds = {}
        self.shown = defaultdict(list)
        # Requests that broke one of a service's rules.
        self.violations = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_EC2_METADATA_DISABLED": "true",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
        }

    def think(self, shown, faults):
        self.shown[shown.model].append(shown)
        thought = self.minds[shown.model](shown) if shown.model in self.minds else "unknown_model"
        if thought == "hang":
            self.closing.wait(60)
            thought = "outage"
        if isinstance(thought, str):
            raise Refusal(*faults[thought], violation=False)
        return thought

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = unquote(self.path)
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        service = bedrock if path.startswith("/model/") else gemini if "/models/" in path else openai
        try:
            status, body, headers = 200, service.serve(path, self.headers, request, self.server.think), {}
        except Refusal as refusal:
            status, body, headers = refusal.status, refusal.body, refusal.headers
            if refusal.violation:
                self.server.violations.append(body)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
