"""What Hark says to a model and hears back. Each provider's own shapes end in its adapter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hark.domain.values import JsonObject, canonical
from hark.domain.workflows import ToolSpec

# Covers the instructions about tools that providers add to a prompt, and each message's framing.
_HIDDEN_TOKENS = 1_000
_FRAME_TOKENS = 50


@dataclass(frozen=True)
class ToolRequest:
    name: str
    # None when the model wrote something other than a JSON object.
    arguments: JsonObject | None
    id: str | None = None


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    # Thinking included, since it is billed as output.
    output_tokens: int

    @classmethod
    def reported(cls, input_tokens: object, output_tokens: object) -> "Usage | None":
        """Some servers leave the counts out or send zeros, and no prompt is empty."""
        if isinstance(input_tokens, int) and isinstance(output_tokens, int):
            return cls(input_tokens, output_tokens) if input_tokens > 0 and output_tokens >= 0 else None
        return None


@dataclass(frozen=True)
class Reply:
    text: str = ""
    requests: Sequence[ToolRequest] = ()
    usage: Usage | None = None
    # JSON that the same model must see again, such as thought signatures. No other model is shown it.
    native: Any = None


@dataclass(frozen=True)
class ToolResult:
    ok: bool
    text: str


@dataclass(frozen=True)
class Exchange:
    """An earlier reply and the response to it: a result for each request or, if it made none, a remark."""

    model: str
    reply: Reply
    results: Sequence[ToolResult] = ()
    remark: str = ""

    def call_ids(self, reader: str, turn: int) -> list[str]:
        """A model gets its own ids back. Any other gets nine letters and digits, which all accept."""
        own = [request.id for request in self.reply.requests if request.id]
        if reader == self.model and len(set(own)) == len(self.reply.requests):
            return own
        return [f"c{turn:04}x{position:03}" for position in range(len(self.reply.requests))]


@dataclass(frozen=True)
class Prompt:
    system: str
    opening: str
    exchanges: Sequence[Exchange]
    # Never empty: Bedrock refuses a history of tool calls that declares no tools.
    tools: Sequence[ToolSpec]
    max_output_tokens: int

    def most_usage(self) -> Usage:
        """The most that this prompt can be billed for. No tokenizer makes more tokens than bytes."""
        texts = [self.system, self.opening]
        texts += [canonical([tool.name, tool.description, tool.parameters]) for tool in self.tools]
        for exchange in self.exchanges:
            texts += [exchange.reply.text, exchange.remark, canonical(exchange.reply.native)]
            texts += [canonical([request.name, request.arguments]) for request in exchange.reply.requests]
            texts += [result.text for result in exchange.results]
        size = sum(len(text.encode(errors="replace")) + _FRAME_TOKENS for text in texts)
        return Usage(size + _HIDDEN_TOKENS, self.max_output_tokens)


class Model(Protocol):
    @property
    def name(self) -> str:
        """As written in the route: "gemini:gemini-3.5-flash-lite"."""

    def load(self) -> None:
        """Import the SDK and make its client, so that neither counts against a request's time."""

    def complete(self, prompt: Prompt, timeout: float) -> Reply:
        """One request, never retried. Raises `ModelFailure`."""


def provider_of(model: str) -> str:
    """Whose quota a model draws on."""
    return model.partition(":")[0].removesuffix("-json")
