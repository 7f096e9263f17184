"""What a request costs. A model that is not in the table has no price, which is not a price of zero."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hark.domain.errors import SetupError
from hark.hosted.models.messages import Usage, provider_of
from hark.settings import Settings


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float

    def of(self, usage: Usage) -> float:
        return (usage.input_tokens * self.input + usage.output_tokens * self.output) / 1e6


# List prices in December 2026, as pydantic's genai-prices 0.4.0 records them, without cache discounts.
_LIST_PRICES = {
    "bedrock:us.amazon.nova-micro-v1:0": Price(0.035, 0.14),
    "bedrock:us.amazon.nova-lite-v1:0": Price(0.06, 0.24),
    "bedrock:us.amazon.nova-pro-v1:0": Price(0.80, 3.20),
    "bedrock:us.amazon.nova-premier-v1:0": Price(2.50, 12.50),
    "bedrock:us.amazon.nova-2-lite-v1:0": Price(0.33, 2.75),
    "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0": Price(1.10, 5.50),
    "bedrock:us.anthropic.claude-sonnet-4-6": Price(3.30, 16.50),
    "gemini:gemini-3.1-flash-lite": Price(0.25, 1.50),
    "gemini:gemini-3.5-flash-lite": Price(0.30, 2.50),
    "gemini:gemini-3.5-flash": Price(1.50, 9.00),
    "gemini:gemini-3.6-flash": Price(0.75, 3.75),
    "openai:gpt-4o-mini": Price(0.15, 0.60),
    "openai:gpt-4.1-mini": Price(0.40, 1.60),
    "openai:gpt-4.1": Price(2.00, 8.00),
    "openai:gpt-5-nano": Price(0.05, 0.40),
    "openai:gpt-5-mini": Price(0.25, 2.00),
    "openai:gpt-5": Price(1.25, 10.00),
    "openai:gpt-5.4-nano": Price(0.20, 1.25),
    "openai:gpt-5.4-mini": Price(0.75, 4.50),
}
PRICE_EXAMPLE = '{"openai:NAME": {"input": 0.25, "output": 2.0}}'


def read_prices(settings: Settings) -> Mapping[str, Price]:
    """The list prices, under those of HARK_MODEL_PRICES: JSON, or the path of a file of it."""
    text = settings.model_prices or "{}"
    try:
        entries = json.loads(text if text.startswith("{") else Path(text).expanduser().read_bytes())
        own = {name: Price(_amount(e["input"]), _amount(e["output"])) for name, e in entries.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SetupError(
            f"HARK_MODEL_PRICES cannot be read ({type(error).__name__}: {error}). Give dollars for a million "
            f"tokens as {PRICE_EXAMPLE}, or the path of a file that holds this."
        ) from error
    return _LIST_PRICES | own


def price_of(prices: Mapping[str, Price], model: str) -> Price | None:
    """A model costs the same in JSON-schema mode."""
    return prices.get(model) or prices.get(f"{provider_of(model)}:{model.partition(':')[2]}")


def _amount(value: float) -> float:
    if isinstance(value, bool) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r} is not a price")
    return value
