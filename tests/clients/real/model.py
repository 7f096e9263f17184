"""A scripted model that speaks Anthropic's Messages, OpenAI's Responses and Gemini's API, as streams."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


class ScriptedModel(ThreadingHTTPServer):
    """A conversation gets the script of the prompt that it holds: one `(tool, arguments)` a turn.

    A turn may also be a function of the request's text. `heard[prompt]` has the text of each request.
    """

    daemon_threads = True

    def __init__(self, scripts):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {prompt: list(turns) for prompt, turns in scripts.items()}
        self.heard = {prompt: [] for prompt in scripts}
        self.lock = threading.Lock()

    def next_call(self, request):
        text = "\n".join(_strings(request.get("messages") or request.get("input") or request.get("contents")))
        prompt = next((prompt for prompt in self.scripts if prompt in text), None)
        # Titles and summaries are asked for without tools.
        if prompt is None or not request.get("tools"):
            return None
        with self.lock:
            self.heard[prompt].append(text)
            turn = self.scripts[prompt].pop(0) if self.scripts[prompt] else None
        return turn(text) if callable(turn) else turn

    def handle_error(self, request, client_address):
        """A client that has exited."""


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((speak for ending, speak in _STREAMS.items() if path.endswith(ending)), None)
        if speak is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(self.server.next_call(request), uuid4().hex[:20]):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def _anthropic(call, name):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": "scripted"}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(call, name):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{name}", "name": call[0], "input": call[1]}
    else:
        namespace, _, tool = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{name}", "name": tool}
        item |= {"namespace": namespace or None, "arguments": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield {"type": "response.created", "response": {"id": f"resp_{name}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{name}", "usage": usage}}


def _gemini(call, _name):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage}


_STREAMS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _gemini}
