"""Gemini Embedding 2 and Titan Text Embeddings v2, each asked for 256 dimensions."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress

from hark.domain.errors import Unavailable
from hark.domain.limits import DIMENSIONS
from hark.domain.workflows import Secrets
from hark.hosted.models.embedders.vectors import unit_vector
from hark.hosted.models.failures import ModelFailure, Trouble, within
from hark.hosted.models.providers.bedrock import BedrockClient
from hark.hosted.models.providers.gemini import GeminiClient

# Both models read 8,192 tokens. Titan refuses more, and no token is shorter than a byte.
_MAX_BYTES = 8_000
_REST_SECONDS = {Trouble.OUTAGE: 5.0, Trouble.TIMEOUT: 15.0}


class _HostedEmbedder(ABC):
    calibrated = False

    def __init__(self, space: str, client: BedrockClient | GeminiClient, reserve: Callable[[], None]) -> None:
        self.space = space
        self._load = client.load
        self._reserve = reserve
        # After a failure that costs a wait, later requests get the same answer at once, for a while.
        self._resting = (0.0, "")

    def prepare(self, progress: Callable[[str], None]) -> None:
        """Nothing to download, but the SDK can be loaded ahead. The first text reports any trouble."""
        with suppress(ModelFailure):
            self._load()

    def embed(self, text: str, timeout: float) -> Sequence[float]:
        until, problem = self._resting
        if time.monotonic() < until:
            raise Unavailable(problem)
        head = text.encode(errors="replace")[:_MAX_BYTES].decode(errors="ignore").strip() or "(empty)"
        try:
            self._load()
            self._reserve()
            values = within(timeout, lambda: self._request(head, timeout))
        except ModelFailure as failure:
            problem = f"The embedder {self.space} failed ({failure.trouble}). {failure}"
            self._resting = (time.monotonic() + _REST_SECONDS.get(failure.trouble, 0), problem)
            wait = {
                Trouble.THROTTLED: failure.retry_after or 2,
                Trouble.OVER_BUDGET: failure.retry_after,
            }.get(failure.trouble)
            raise Unavailable(problem, retry_after=None if wait is None else math.ceil(wait)) from failure
        return unit_vector(values, self.space)

    @abstractmethod
    def _request(self, text: str, timeout: float) -> list[float]: ...


class GeminiEmbedder(_HostedEmbedder):
    default_threshold = 0.73

    def __init__(self, model: str, secrets: Secrets, reserve: Callable[[], None]) -> None:
        self._model = model
        self._client = GeminiClient(secrets)
        super().__init__(f"gemini:{model}:similarity:{DIMENSIONS}", self._client, reserve)

    def _request(self, text: str, timeout: float) -> list[float]:
        # The model takes its task from a prefix. Hark matches task against task, so both sides get this one.
        content = {"parts": [{"text": f"task: sentence similarity | query: {text}"}]}
        with self._client.request(timeout) as (models, options):
            config = {"output_dimensionality": DIMENSIONS, "http_options": options}
            vectors = models.embed_content(model=self._model, contents=[content], config=config).embeddings
        if len(vectors or ()) != 1:
            raise ModelFailure(Trouble.MALFORMED, f"It gave {len(vectors or ())} vectors for one text")
        return [float(value) for value in vectors[0].values]


class TitanEmbedder(_HostedEmbedder):
    default_threshold = 0.50

    def __init__(self, model: str, reserve: Callable[[], None]) -> None:
        self._model = model
        self._client = BedrockClient()
        super().__init__(f"bedrock:{model}:{DIMENSIONS}", self._client, reserve)

    def _request(self, text: str, timeout: float) -> list[float]:
        body = json.dumps({"inputText": text, "dimensions": DIMENSIONS, "normalize": True})
        response = self._client.call(
            "invoke_model", timeout, modelId=self._model, body=body, contentType="application/json"
        )
        return [float(value) for value in json.load(response["body"])["embedding"]]
