"""all-MiniLM-L6-v2 on the CPU: no key, and no network after the first download."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from hark.domain.errors import Unavailable
from hark.domain.limits import DIMENSIONS
from hark.hosted.models.embedders.download import HubFile
from hark.hosted.models.embedders.vectors import unit_vector

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = (
    HubFile(
        _REPOSITORY,
        _COMMIT,
        "onnx/model_quantized.onnx",
        "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
    HubFile(
        _REPOSITORY,
        _COMMIT,
        "tokenizer.json",
        "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    ),
)
_MAX_TOKENS = 256
_RETRY_SECONDS = 60


class _Encoder:
    """Stored vectors depend on every step here. Changing one needs a new space name."""

    def __init__(self, weights: bytes, vocabulary: bytes) -> None:
        # Official builds report to Microsoft unless this is set before the library loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_buffer(vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def encode(self, text: str) -> list[float]:
        """One text at a time, because padding a batch changes the int8 results."""
        import numpy

        ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        tokens = self._session.run(None, inputs)[0][0]
        # The first 256 of 384 dimensions: unlike a seeded projection, the same under every numpy.
        pooled: list[float] = tokens[:, :DIMENSIONS].mean(axis=0, dtype=numpy.float64).tolist()
        return pooled


class LocalEmbedder:
    space = "local:all-MiniLM-L6-v2-int8:256"
    default_threshold = 0.50
    calibrated = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._encoder: _Encoder | None = None
        self._download: threading.Thread | None = None
        # Why there is no model, and until when that answer is given without waiting or trying again.
        self._problem = ""
        self._quiet_until = 0.0

    def prepare(self, progress: Callable[[str], None]) -> None:
        if self._encoder is None and not all(file.cached(self._folder) for file in _FILES):
            progress(f"Downloading the embedding model {_REPOSITORY} (24 MB, once)")
            self._quiet_until = 0.0
            self._load(timeout=None)

    def embed(self, text: str, timeout: float) -> Sequence[float]:
        encoder = self._encoder or self._load(timeout)
        try:
            values = encoder.encode(text.encode(errors="replace").decode())
        except Exception as error:
            raise Unavailable(f"The local embedder failed: {error}") from error
        return unit_vector(values, self.space)

    def _load(self, timeout: float | None) -> _Encoder:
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
            for file in _FILES:
                if file.cached(self._folder) is None:
                    file.download(self._folder)
        except Unavailable as error:
            self._problem = error.message

    def _from_cache(self) -> _Encoder | None:
        if self._encoder is None:
            weights, vocabulary = (file.cached(self._folder) for file in _FILES)
            if weights and vocabulary:
                try:
                    self._encoder = _Encoder(weights, vocabulary)
                except Exception as error:
                    raise Unavailable(
                        f"The local embedder could not start ({error}). Install onnxruntime and tokenizers, "
                        "or set HARK_EMBEDDER to gemini:MODEL or bedrock:MODEL."
                    ) from error
        return self._encoder


@cache
def shared_local_embedder() -> LocalEmbedder:
    """One for the process, so that the model is in memory once."""
    from platformdirs import user_cache_path

    return LocalEmbedder(user_cache_path("hark") / "models" / f"all-MiniLM-L6-v2-{_COMMIT[:12]}")
