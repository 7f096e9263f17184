"""Chat Completions, as OpenAI, Ollama, llama.cpp and many others serve it."""

import json
import re
import threading
from typing import Any
from urllib.parse import urlsplit

from hark.domain.errors import SetupError
from hark.domain.workflows import Secrets
from hark.hosted.models.failures import (
    NOTHING,
    ModelFailure,
    Trouble,
    is_too_long,
    seconds_of,
    timed_out,
    trouble_of_status,
)
from hark.hosted.models.messages import Exchange, Prompt, Reply, ToolRequest, Usage
from hark.hosted.models.providers import json_mode
from hark.hosted.models.providers.keys import read_key, without_key

_OPENAI = "https://api.openai.com/v1"
_CONNECT_SECONDS = 5
_NO_REASONING = re.compile(r"reasoning_effort.{1,12}none")
_FIXES = {
    Trouble.UNAUTHORIZED: "Set OPENAI_API_KEY to a key with credit, for the server at OPENAI_BASE_URL.",
    Trouble.UNKNOWN_MODEL: "Check the model's name (for Ollama, pull it), and that OPENAI_BASE_URL ends "
    "in /v1.",
    Trouble.TOO_LONG: "Give the model a larger context, or lower the workflow's output limit.",
}


class OpenAIModel:
    def __init__(self, name: str, base_url: str | None, secrets: Secrets) -> None:
        self.name = name
        self._secrets = secrets
        self._base_url = _checked(base_url or _OPENAI)
        self._json_mode = name.startswith("openai-json:")
        # OpenAI's reasoning models refuse the older field, and Ollama ignores the newer one.
        self._limit_field = "max_completion_tokens" if self._base_url == _OPENAI else "max_tokens"
        # Fields that the server has said it needs beside tools.
        self._with_tools: dict[str, str] = {}
        self._lock = threading.Lock()
        self._http: Any = None

    def load(self) -> None:
        import httpx

        with self._lock:
            self._http = self._http or httpx.Client()

    def complete(self, prompt: Prompt, timeout: float) -> Reply:
        request = json_mode.request(prompt) if self._json_mode else self._native_request(prompt)
        request |= {"model": self.name.partition(":")[2], self._limit_field: prompt.max_output_tokens}
        body = self._post(request, timeout)
        counts = body.get("usage") or {}
        usage = Usage.reported(counts.get("prompt_tokens"), counts.get("completion_tokens"))
        choice = (body.get("choices") or [{}])[0]
        if choice.get("finish_reason") == "length":
            detail = "The reply was cut at its token limit"
            raise ModelFailure(Trouble.MALFORMED, detail, fix="Raise HARK_MODEL_OUTPUT_TOKENS.", usage=usage)
        message = choice.get("message") or {}
        text = _text(message.get("content"))
        if "response_format" in request:
            return json_mode.reply(text, usage)
        calls = message.get("tool_calls") or []
        requests = [
            ToolRequest(str(call["function"]["name"]), _arguments(call["function"]), call.get("id"))
            for call in calls
        ]
        # Reasoning that DeepSeek and Gemini's compatible endpoint each want back.
        native = {
            "message": _only(message, "reasoning_content"),
            "calls": [_only(call, "extra_content") for call in calls],
        }
        return Reply(text, requests, usage, native if native["message"] or any(native["calls"]) else None)

    def _native_request(self, prompt: Prompt) -> dict[str, Any]:
        messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.opening}]
        for turn, exchange in enumerate(prompt.exchanges):
            messages += self._messages(exchange, turn)
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in prompt.tools
        ]
        tools = [{"type": "function", "function": function} for function in functions]
        return {"messages": messages, "tools": tools, **self._with_tools}

    def _messages(self, exchange: Exchange, turn: int) -> list[dict[str, Any]]:
        reply = exchange.reply
        native = reply.native if exchange.model == self.name else None
        native = native or {"message": {}, "calls": [{}] * len(reply.requests)}
        said = {"role": "assistant", "content": reply.text or None, **native["message"]}
        heard = [{"role": "user", "content": exchange.remark}] if exchange.remark else []
        ids = exchange.call_ids(self.name, turn)
        for position, (request, result) in enumerate(zip(reply.requests, exchange.results, strict=True)):
            function = {"name": request.name, "arguments": json.dumps(request.arguments or {})}
            call = {"id": ids[position], "type": "function", "function": function}
            said.setdefault("tool_calls", []).append(call | native["calls"][position])
            heard.append({"role": "tool", "tool_call_id": ids[position], "content": result.text})
        return [said, *heard]

    def _post(self, request: dict[str, Any], timeout: float) -> dict[str, Any]:
        import httpx

        self.load()
        key = read_key(self._secrets, "OPENAI_API_KEY")
        if key is None and self._base_url == _OPENAI:
            fix = "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none."
            raise ModelFailure(Trouble.UNAUTHORIZED, "There is no key", fix=fix)
        try:
            response = self._http.post(
                f"{self._base_url}/chat/completions",
                json=request,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            )
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            fix = "Start the server, or correct OPENAI_BASE_URL."
            raise ModelFailure(Trouble.OUTAGE, f"Cannot reach {self._base_url}: {error}", fix=fix) from error
        except httpx.TimeoutException as error:
            raise timed_out(timeout) from error
        except httpx.HTTPError as error:
            raise ModelFailure(Trouble.OUTAGE, f"{type(error).__name__}: {error}", usage=None) from error
        if response.status_code != 200:
            raise self._failure(request, response, key)
        body: dict[str, Any] = response.json()
        return body

    def _failure(self, request: dict[str, Any], response: Any, key: str | None) -> ModelFailure:
        text = without_key(response.text, key)
        trouble = trouble_of_status(response.status_code)
        if "tools" in request and "reasoning_effort" not in request and _NO_REASONING.search(text):
            # GPT-5.6 reasons unless told not to, and will not call tools here while it does.
            self._with_tools, trouble = {"reasoning_effort": "none"}, Trouble.ADAPTED
        elif "tools" in request and re.search(
            "does not support tools|tools param requires|auto.tool.choice", text
        ):
            self._json_mode, trouble = True, Trouble.ADAPTED
        elif "max_tokens" in request and trouble is Trouble.REJECTED and "max_completion_tokens" in text:
            self._limit_field, trouble = "max_completion_tokens", Trouble.ADAPTED
        elif "insufficient_quota" in text:
            # A 429 that no amount of waiting cures.
            trouble = Trouble.UNAUTHORIZED
        elif trouble is Trouble.REJECTED and is_too_long(text):
            trouble = Trouble.TOO_LONG
        return ModelFailure(
            trouble,
            f"{response.status_code}: {_error_message(text)}",
            fix=_FIXES.get(trouble, ""),
            retry_after=seconds_of(response.headers.get("retry-after")),
            usage=None if trouble is Trouble.TIMEOUT else NOTHING,
        )


def _checked(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
        usable = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise SetupError("OPENAI_BASE_URL is not a URL. Write it like http://localhost:11434/v1.")
    return base_url.rstrip("/")


def _error_message(text: str) -> str:
    try:
        error = json.loads(text)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        return text


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(block.get("text", "") for block in content)
    return re.sub(r"(?s)\A\s*<think>.*?(?:</think>|$)", "", content or "").strip()


def _arguments(function: dict[str, Any]) -> dict[str, Any] | None:
    arguments = function.get("arguments") or {}
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _only(fields: dict[str, Any], name: str) -> dict[str, Any]:
    return {name: fields[name]} if fields.get(name) else {}
