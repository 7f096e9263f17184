"""What a request costs. A model that nobody lists has no price, which is not a price of zero."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hark.domain.errors import SetupError
from hark.hosted.models.messages import Usage, provider_of
from hark.settings import Settings

# US dollars for that usage.
Price = Callable[[Usage], float]

PRICE_EXAMPLE = '{"openai:NAME": {"input": 0.25, "output": 2.0}}'
_SELLERS = {"bedrock": "aws", "gemini": "google", "openai": "openai"}
_GEOGRAPHY = re.compile(r"^(?:[a-z-]+\.)?(?=[a-z0-9]+\.[a-z])")


class Prices:
    """Those of HARK_MODEL_PRICES, and then the list prices of genai-prices, without cache discounts."""

    def __init__(self, settings: Settings) -> None:
        self._own = _own_prices(settings.model_prices or "{}")
        self._base_url = settings.text("OPENAI_BASE_URL")

    def of(self, model: str) -> Price | None:
        """A model costs the same in JSON-schema mode."""
        provider, name = provider_of(model), model.partition(":")[2]
        if own := self._own.get(model) or self._own.get(f"{provider}:{name}"):
            return own
        for listing in self._listings(provider, name):
            with suppress(LookupError):
                _list_price(listing, Usage(0, 0))
                return partial(_list_price, listing)
        return None

    def _listings(self, provider: str, name: str) -> Iterator[dict[str, str]]:
        if provider == "openai" and self._base_url:
            yield {"model_ref": name, "provider_api_url": self._base_url}
        name = name if provider == "openai" else name.rpartition("/")[2]
        yield {"model_ref": name, "provider_id": _SELLERS[provider]}
        if provider == "bedrock":
            # The list has one price for all geographies, and does not name each of them for each model.
            yield {"model_ref": _GEOGRAPHY.sub("us.", name), "provider_id": _SELLERS[provider]}


def _list_price(listing: dict[str, Any], usage: Usage) -> float:
    import genai_prices

    tokens = genai_prices.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    return float(genai_prices.calc_price(tokens, **listing).total_price)


def _own_prices(text: str) -> dict[str, Price]:
    try:
        entries = json.loads(text if text.startswith("{") else Path(text).expanduser().read_bytes())
        return {name: _per_million(entry["input"], entry["output"]) for name, entry in entries.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SetupError(
            f"HARK_MODEL_PRICES cannot be read ({type(error).__name__}: {error}). Give dollars for a million "
            f"tokens as {PRICE_EXAMPLE}, or the path of a file that holds this."
        ) from error


def _per_million(read: float, written: float) -> Price:
    for amount in (read, written):
        if isinstance(amount, bool) or not 0 <= amount < math.inf:
            raise ValueError(f"{amount!r} is not a price")
    return lambda usage: (usage.input_tokens * read + usage.output_tokens * written) / 1e6
