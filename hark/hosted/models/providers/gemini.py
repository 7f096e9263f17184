"""The Gemini API, through google-genai."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
from hark.hosted.models.providers.keys import read_key, without_key

# Stands in for the signature of a call that another model made. As bytes, the SDK would encode it again.
_FOREIGN_SIGNATURE = "skip_thought_signature_validator"
# The SDK passes its timeout to the server, which refuses a shorter one than this with 400.
_LEAST_SERVER_SECONDS = 10
_DAILY_QUOTA_SECONDS = 3600
_MALFORMED = {
    "CONTINUATION",
    "MAX_TOKENS",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "MISSING_THOUGHT_SIGNATURE",
    "UNEXPECTED_TOOL_CALL",
}
_FIXES = {
    Trouble.UNAUTHORIZED: "Set GEMINI_API_KEY to a key from aistudio.google.com/apikey.",
    Trouble.UNKNOWN_MODEL: "Check the model's name, and that it has not been shut down.",
    Trouble.THROTTLED: "Quotas are per model: wait, or add another model to HARK_MODELS.",
}


class GeminiClient:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._lock = threading.Lock()
        self._opened: tuple[str, Any] | None = None

    def load(self) -> tuple[str, Any]:
        key = read_key(self._secrets, "GEMINI_API_KEY")
        if key is None:
            raise ModelFailure(Trouble.UNAUTHORIZED, "There is no key", fix=_FIXES[Trouble.UNAUTHORIZED])
        from google import genai

        with self._lock:
            if self._opened is None or self._opened[0] != key:
                self._opened = key, genai.Client(api_key=key, vertexai=False)
            return self._opened

    @contextmanager
    def request(self, timeout: float) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Gives the SDK's `models` and the HTTP options for one request, and translates its errors."""
        key, client = self.load()
        import httpx2
        from google.genai.errors import APIError

        options = {
            "timeout": max(1, round(timeout * 1000)),
            "headers": {"X-Server-Timeout": str(max(_LEAST_SERVER_SECONDS, math.ceil(timeout)))},
        }
        try:
            yield client.models, options
        except APIError as error:
            raise _failure(error, key) from error
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise ModelFailure(Trouble.OUTAGE, f"No connection: {error}", fix="Check the network.") from error
        except httpx2.TimeoutException as error:
            raise timed_out(timeout) from error
        except httpx2.HTTPError as error:
            raise ModelFailure(Trouble.OUTAGE, f"{type(error).__name__}: {error}", usage=None) from error


def _failure(error: Any, key: str) -> ModelFailure:
    message = without_key(str(error.message), key)
    body = error.details.get("error") if isinstance(error.details, dict) else None
    details = body.get("details", []) if isinstance(body, dict) else []
    trouble, retry_after = trouble_of_status(error.code), None
    if trouble is Trouble.THROTTLED:
        delays = [seconds_of(detail["retryDelay"]) for detail in details if "retryDelay" in detail]
        retry_after = _DAILY_QUOTA_SECONDS if "PerDay" in str(details) else next(iter(delays), None)
    elif trouble is Trouble.REJECTED:
        # A bad key, and a region without the service, both come as 400.
        if "API_KEY" in str(details) or "API key" in message or error.status == "FAILED_PRECONDITION":
            trouble = Trouble.UNAUTHORIZED
        elif is_too_long(message):
            trouble = Trouble.TOO_LONG
    return ModelFailure(
        trouble,
        f"{error.code} {error.status}: {message}",
        fix=_FIXES.get(trouble, ""),
        retry_after=retry_after,
        usage=None if trouble is Trouble.TIMEOUT else NOTHING,
    )


class GeminiModel:
    def __init__(self, name: str, secrets: Secrets) -> None:
        self.name = name
        self._client = GeminiClient(secrets)

    def load(self) -> None:
        self._client.load()

    def complete(self, prompt: Prompt, timeout: float) -> Reply:
        contents: list[dict[str, Any]] = [{"role": "user", "parts": [{"text": prompt.opening}]}]
        for turn, exchange in enumerate(prompt.exchanges):
            contents += self._contents(exchange, turn)
        declarations = [
            {"name": tool.name, "description": tool.description, "parameters_json_schema": tool.parameters}
            for tool in prompt.tools
        ]
        with self._client.request(timeout) as (models, options):
            config = {
                "system_instruction": prompt.system,
                "tools": [{"function_declarations": declarations}],
                "max_output_tokens": prompt.max_output_tokens,
                # Either would send requests that no budget has reserved.
                "automatic_function_calling": {"disable": True},
                "automatic_continuation": False,
                "http_options": options,
            }
            response = models.generate_content(
                model=self.name.partition(":")[2], contents=contents, config=config
            )
        return _reply(response)

    def _contents(self, exchange: Exchange, turn: int) -> list[dict[str, Any]]:
        reply = exchange.reply
        if exchange.model == self.name and reply.native:
            said = reply.native
        else:
            said = [
                {"function_call": {"id": call_id, "name": request.name, "args": request.arguments or {}}}
                for call_id, request in zip(exchange.call_ids(self.name, turn), reply.requests, strict=True)
            ]
            if said:
                said[0]["thought_signature"] = _FOREIGN_SIGNATURE
            if reply.text:
                said.insert(0, {"text": reply.text})
        calls = [part["function_call"] for part in said if "function_call" in part]
        heard: list[dict[str, Any]] = [{"text": exchange.remark}] if exchange.remark else []
        for call, result in zip(calls, exchange.results, strict=True):
            response = {"output" if result.ok else "error": result.text}
            heard.append(
                {"function_response": {"id": call.get("id"), "name": call["name"], "response": response}}
            )
        return [{"role": "model", "parts": said}, {"role": "user", "parts": heard}]


def _reply(response: Any) -> Reply:
    counts, usage = response.usage_metadata, None
    if counts:
        written = (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0)
        usage = Usage.reported(counts.prompt_token_count, written)
    if not response.candidates:
        reason = response.prompt_feedback and response.prompt_feedback.block_reason
        detail = f"The prompt was blocked: {reason.value}" if reason else "The reply had no candidate"
        raise ModelFailure(Trouble.EMPTY, detail, usage=usage)
    candidate = response.candidates[0]
    stop = candidate.finish_reason.value if candidate.finish_reason else "STOP"
    if stop != "STOP":
        trouble = Trouble.MALFORMED if stop in _MALFORMED else Trouble.EMPTY
        fix = "Raise HARK_MODEL_OUTPUT_TOKENS." if stop == "MAX_TOKENS" else ""
        raise ModelFailure(trouble, f"The model stopped with {stop}", fix=fix, usage=usage)
    parts = (candidate.content and candidate.content.parts) or []
    calls = [part.function_call for part in parts if part.function_call]
    return Reply(
        text="".join(part.text for part in parts if part.text and not part.thought).strip(),
        requests=[ToolRequest(call.name or "", call.args or {}, call.id) for call in calls],
        usage=usage,
        native=[part.model_dump(mode="json", exclude_none=True) for part in parts],
    )
