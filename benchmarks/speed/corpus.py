"""Made-up experiences whose vectors cluster by topic, the same on every run."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hark.domain.limits import DIMENSIONS
from hark.domain.runs import Call

Vectors = NDArray[np.float32]

BIG = 0
SMALL_ROWS = 80
TOPICS = 200
_TOPICS_IN_A_SMALL_SCOPE = 6
# Shares of a vector's squared length. Two tasks on one topic are about 0.7 alike and two others 0.1, as
# with the local embedder. No two come near the 0.97 at which Hark would keep them as one row.
_COMMON, _TOPIC, _FACETS, _NOISE = 0.1, 0.6, 0.2, 0.1
_FACETS_IN_A_TOPIC = 24
_VERBS = ("Count", "Explain", "Reconcile", "Audit", "Forecast", "Compare", "Summarise", "Trace")
_NOUNS = ("invoices", "orders", "refunds", "customers", "shipments", "payments", "tickets", "accounts")


@dataclass(frozen=True)
class Item:
    number: int
    scope: int
    topic: int
    task: str
    vector: Vectors

    @property
    def summary(self) -> str:
        return f"Found {self.number % 97} late rows in {table_of(self.topic)}, all from one region's import."

    @property
    def details(self) -> dict[str, Any]:
        """What a peer keeps beside the task, so that each system returns the same content."""
        return {"summary": self.summary, "path": [call.to_json() for call in path_of(self.topic)]}


@dataclass(frozen=True)
class Query:
    scope: int
    task: str
    vector: list[float]
    # The tasks of the five nearest experiences in the scope, by exact search.
    nearest: frozenset[str]


def table_of(topic: int) -> str:
    return f"{_NOUNS[topic % len(_NOUNS)]}_{topic}"


def path_of(topic: int) -> list[Call]:
    table = table_of(topic)
    return [
        Call("describe_table", {"table": table}),
        Call("sql", {"query": f"SELECT region, count(*) FROM {table} GROUP BY region"}),
        Call("sql", {"query": f"SELECT id, total FROM {table} WHERE paid_at > due_at"}),
    ]


class Corpus:
    """Scope 0 is the big one. Rows arrive in random order, so a scope's rows lie scattered on disk."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = list(sizes)
        luck = np.random.default_rng(0)
        common, centres = _directions(luck, 1), _directions(luck, TOPICS)
        self._centres = _COMMON**0.5 * common + _TOPIC**0.5 * centres
        self._facets = _directions(luck, TOPICS * _FACETS_IN_A_TOPIC).reshape(TOPICS, -1, DIMENSIONS)
        self._scope_topics = luck.integers(TOPICS, size=(len(sizes), _TOPICS_IN_A_SMALL_SCOPE))
        self._scopes = luck.permutation(np.repeat(np.arange(len(sizes)), sizes))
        self._topics = self._draw_topics(luck, self._scopes)

    def __len__(self) -> int:
        return len(self._scopes)

    def __iter__(self) -> Iterator[Item]:
        for number, (scope, topic) in enumerate(
            zip(self._scopes.tolist(), self._topics.tolist(), strict=True)
        ):
            yield Item(number, scope, topic, self._task(number), self.vectors[number])

    @cached_property
    def vectors(self) -> Vectors:
        return self._draw_vectors(np.random.default_rng(1), self._topics)

    def scopes_of(self, size: int) -> list[int]:
        return [scope for scope, rows in enumerate(self.sizes) if rows == size and scope != BIG]

    def queries(self, scopes: Sequence[int], count: int, seed: int = 2) -> list[Query]:
        """New tasks, each on a topic of one of these scopes. None repeats, so no cache can answer."""
        luck = np.random.default_rng([seed, len(self), scopes[0]])
        asked = luck.choice(scopes, count)
        topics = self._draw_topics(luck, asked)
        members = {scope: np.flatnonzero(self._scopes == scope) for scope in set(asked.tolist())}
        partitions = {scope: self.vectors[numbers] for scope, numbers in members.items()}
        queries = []
        for scope, topic, vector in zip(
            asked.tolist(), topics, self._draw_vectors(luck, topics), strict=True
        ):
            nearest = members[scope][np.argsort(partitions[scope] @ vector)[-5:]]
            task = _task(topic, random.Random(vector.tobytes()).getrandbits(40))
            queries.append(Query(scope, task, vector.tolist(), frozenset(map(self._task, nearest))))
        return queries

    def _task(self, number: int) -> str:
        return _task(self._topics[number], number)

    def _draw_topics(self, luck: np.random.Generator, scopes: NDArray[Any]) -> NDArray[Any]:
        own = self._scope_topics[scopes, luck.integers(_TOPICS_IN_A_SMALL_SCOPE, size=len(scopes))]
        # A scaled-down big scope has fewer topics, so that each still has five experiences to recall.
        spread = min(TOPICS, max(1, self.sizes[BIG] // 25))
        return np.where(scopes == BIG, luck.integers(spread, size=len(scopes)), own)

    def _draw_vectors(self, luck: np.random.Generator, topics: NDArray[Any]) -> Vectors:
        vectors = np.empty((len(topics), DIMENSIONS), np.float32)
        for topic in range(TOPICS):
            rows = np.flatnonzero(topics == topic)
            facets = _directions(luck, len(rows), _FACETS_IN_A_TOPIC) @ self._facets[topic]
            noise = _directions(luck, len(rows))
            vectors[rows] = _unit(self._centres[topic] + _FACETS**0.5 * facets + _NOISE**0.5 * noise)
        return vectors


class Prepared:
    """An embedder that looks its answer up, which leaves embedding out of the measurement."""

    # No threshold, so that Hark words five experiences for every query.
    space, default_threshold, calibrated = "prepared", -1.0, True

    def __init__(self) -> None:
        self.vectors: dict[str, list[float]] = {}

    def embed(self, text: str, *_: object, **__: object) -> list[float]:
        return self.vectors[text]

    def prepare(self, progress: Callable[[str], None]) -> None:
        """There is nothing to download."""


def _task(topic: int, number: int) -> str:
    return f"{_VERBS[number % len(_VERBS)]} last month's late {table_of(topic)} by region for case {number}"


def _directions(luck: np.random.Generator, count: int, dimensions: int = DIMENSIONS) -> Vectors:
    return _unit(luck.standard_normal((count, dimensions), np.float32))


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit
