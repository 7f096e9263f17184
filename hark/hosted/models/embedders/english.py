"""all-MiniLM-L6-v2, which reads English, run by onnxruntime."""

import os
import re
from pathlib import Path

from hark.domain.errors import UnreadableText
from hark.domain.limits import DIMENSIONS
from hark.hosted.models.embedders.download import HubFile
from hark.hosted.models.embedders.local import LocalModel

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
_COMMON_WORDS = re.compile(
    r"\b(?:the|and|is|are|of|with|that|this|why|what|how|from|it|not|you|should|when"
    r"|fix|add|run|bump|upgrade|remove|check|debug|make|find|show|write|use"
    r"|delete|create|update|rename|refactor|list|get|read|send|search)\b"
)
_MOST_TOKENS = 256
_LEAST_WORDS = 3
# The vocabulary has most English words whole, and breaks up those of other languages.
_MOST_BROKEN_WORDS = 0.45


class _Encoder:
    """Stored vectors depend on every step here. Changing one needs a new space name."""

    def __init__(self, weights: Path, vocabulary: Path) -> None:
        # Official builds report to Microsoft unless this is set before the library loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, text: str) -> list[float]:
        """One text at a time, because padding a batch changes the int8 results."""
        import numpy

        if not self._reads(text):
            raise UnreadableText("The local embedder reads only English.")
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

    def _reads(self, text: str) -> bool:
        """To this model, any two texts in one foreign language are alike."""
        letters = "".join(filter(str.isalpha, text))
        other_script = "".join(letter for letter in letters if letter > "\u024f")
        # In bytes, since one Chinese character says as much as several letters.
        if 3 * len(other_script.encode()) > len(letters.encode()):
            return False
        words = re.findall(r"(?<!\S)[^\W\d_]{3,}(?=[.,?!:;]?(?:\s|$))", text[:1_000].lower())
        if len(words) < _LEAST_WORDS or _COMMON_WORDS.search(text.lower()):
            return True
        broken = sum(self._tokenizer.token_to_id(word) is None for word in words)
        return broken < _LEAST_WORDS or broken <= _MOST_BROKEN_WORDS * len(words)


ENGLISH = LocalModel("local:all-MiniLM-L6-v2-int8:256", 0.50, 24, *_FILES, load=_Encoder)
