"""A model on the CPU: no key, and no network after the first download."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from hark.domain.errors import Unavailable, UnreadableText
from hark.hosted.models.embedders.download import HubFile
from hark.hosted.models.embedders.vectors import unit_vector

_RETRY_SECONDS = 60


class Encoder(Protocol):
    def encode(self, text: str) -> list[float]: ...


@dataclass(frozen=True)
class LocalModel:
    space: str
    threshold: float
    megabytes: int
    weights: HubFile
    vocabulary: HubFile
    load: Callable[[Path, Path], Encoder]


class LocalEmbedder:
    calibrated = True

    def __init__(self, folder: Path, model: LocalModel) -> None:
        self.space = model.space
        self.default_threshold = model.threshold
        self._model = model
        self._files = (model.weights, model.vocabulary)
        self._folder = folder
        self._lock = threading.Lock()
        self._encoder: Encoder | None = None
        self._download: threading.Thread | None = None
        # Why there is no model, and until when that answer is given without waiting or trying again.
        self._problem = ""
        self._quiet_until = 0.0

    def prepare(self, progress: Callable[[str], None]) -> None:
        if self._encoder is None and not all(file.cached(self._folder) for file in self._files):
            name, size = self._model.weights.repository, self._model.megabytes
            progress(f"Downloading the embedding model {name} ({size} MB, once)")
            self._quiet_until = 0.0
            self._load(timeout=None)

    def embed(self, text: str, timeout: float) -> Sequence[float]:
        encoder = self._encoder or self._load(timeout)
        try:
            values = encoder.encode(text.encode(errors="replace").decode())
        except UnreadableText:
            raise
        except Exception as error:
            raise Unavailable(f"The local embedder failed: {error}") from error
        return unit_vector(values, self.space)

    def _load(self, timeout: float | None) -> Encoder:
        with self._lock:
            if encoder := self._from_cache():
                return encoder
            if time.monotonic() < self._quiet_until:
                raise Unavailable(self._problem)
            if self._download is None or not self._download.is_alive():
                self._problem = "The embedding model is still downloading. Runs and lessons work meanwhile."
                self._download = threading.Thread(target=self._fetch, name="hark-download", daemon=True)
                self._download.start()
            download = self._download
        download.join(timeout)
        with self._lock:
            if encoder := self._from_cache():
                return encoder
            self._quiet_until = time.monotonic() + _RETRY_SECONDS
            raise Unavailable(self._problem)

    def _fetch(self) -> None:
        try:
            for file in self._files:
                if file.cached(self._folder) is None:
                    file.download(self._folder)
        except Unavailable as error:
            self._problem = error.message

    def _from_cache(self) -> Encoder | None:
        if self._encoder is None:
            weights, vocabulary = (file.cached(self._folder) for file in self._files)
            if weights and vocabulary:
                try:
                    self._encoder = self._model.load(weights, vocabulary)
                except Exception as error:
                    raise Unavailable(
                        f"The local embedder could not start ({error}). Reinstall Hark, "
                        "or set HARK_EMBEDDER to gemini:MODEL or bedrock:MODEL."
                    ) from error
        return self._encoder


@cache
def shared_local_embedder(model: LocalModel) -> LocalEmbedder:
    """One for the process, so that the model is in memory once."""
    from platformdirs import user_cache_path

    name = f"{model.weights.repository.partition('/')[2]}-{model.weights.commit[:12]}"
    return LocalEmbedder(user_cache_path("hark") / "models" / name, model)
