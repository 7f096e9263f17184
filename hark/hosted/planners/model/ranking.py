"""Ranks a large set of tools for a task, by meaning and by words together."""

import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hark.domain.embeddings import Embedder
from hark.domain.errors import Unavailable, UnreadableText
from hark.domain.workflows import ToolSpec

_DESCRIPTION_CHARACTERS = 500
_MOST_VECTORS = 5_000
# The best match by words counts for this much cosine similarity.
_WORD_WEIGHT = 0.2


class ToolRanker:
    """Keeps each tool's vector for the life of the process."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Sequence[float]] = {}

    def rank(self, query: str, tools: Sequence[ToolSpec], seconds: float) -> list[ToolSpec]:
        """Best first."""
        scores = self.relevance(query, tools, seconds)
        return [tools[position] for position in sorted(range(len(tools)), key=lambda at: -scores[at])]

    def relevance(self, query: str, tools: Sequence[ToolSpec], seconds: float) -> list[float]:
        """Words alone decide if the embedder is away or cannot finish in `seconds`."""
        texts = [f"{_spaced(tool.name)}: {tool.description[:_DESCRIPTION_CHARACTERS]}" for tool in tools]
        scores = [_WORD_WEIGHT * score for score in _word_scores(query, texts)]
        with suppress(Unavailable):
            similarities = self._similarities(query, texts, time.monotonic() + seconds)
            scores = [score + similarity for score, similarity in zip(scores, similarities, strict=True)]
        return scores

    def _similarities(self, query: str, texts: Sequence[str], deadline: float) -> list[float]:
        if len(self._vectors) > _MOST_VECTORS:
            self._vectors = {}
        vectors = self._vectors

        def embed(text: str) -> Sequence[float]:
            if (left := deadline - time.monotonic()) <= 0:
                raise Unavailable("There is no time to embed the tools.")
            return self._embedder.embed(text, left)

        def keep(text: str) -> None:
            try:
                vectors[text] = embed(text)
            except UnreadableText:  # words alone rank this one, and the others lose nothing by it
                vectors[text] = [0.0] * len(wanted)

        wanted = embed(query)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(keep, [text for text in texts if text not in vectors]))
        return [sum(a * b for a, b in zip(wanted, vectors[text], strict=True)) for text in texts]


def _word_scores(query: str, texts: Sequence[str]) -> list[float]:
    """BM25, scaled so that the best is 1."""
    documents = [Counter(_words(text)) for text in texts]
    holders = Counter(word for document in documents for word in document)
    mean_length = max(1, sum(document.total() for document in documents)) / max(1, len(documents))
    rarity = {
        word: math.log(1 + (len(documents) - holders[word] + 0.5) / (holders[word] + 0.5))
        for word in set(_words(query)) & holders.keys()
    }
    scores = []
    for document in documents:
        damping = 1.2 * (0.25 + 0.75 * document.total() / mean_length)
        scores.append(sum(weight * document[w] / (document[w] + damping) for w, weight in rarity.items()))
    best = max(scores, default=0) or 1
    return [score / best for score in scores]


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name)


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in _spaced(text).lower().split()]
