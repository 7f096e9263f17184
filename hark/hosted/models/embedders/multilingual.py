"""paraphrase-multilingual-MiniLM-L12-v2, which reads about 50 languages.

It is a BERT encoder, run here with numpy from its makers' own weights. Only the rows of its large table of
word pieces that a text needs are read from the disk.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hark.domain.errors import UnreadableText
from hark.domain.limits import DIMENSIONS
from hark.hosted.models.embedders.download import HubFile
from hark.hosted.models.embedders.local import LocalModel

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Matrix = NDArray[Any]

_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_COMMIT = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_WORD_PIECES = "embeddings.word_embeddings.weight"
_MOST_TOKENS = 128
_HEADS = 12


class _Encoder:
    """Stored vectors depend on every step here. Changing one needs a new space name."""

    def __init__(self, weights: Path, vocabulary: Path) -> None:
        from safetensors import safe_open
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        file: Any = safe_open(weights, framework="numpy")
        names = file.keys()
        self._word_pieces = file.get_slice(_WORD_PIECES)
        self._weights = {name: file.get_tensor(name) for name in names if name != _WORD_PIECES}
        self._layers = sum(name.endswith("query.weight") for name in names)

    def encode(self, text: str) -> list[float]:
        import numpy

        ids = self._tokenizer.encode(text).ids
        unknown = sum(self._tokenizer.id_to_token(piece) == "<unk>" for piece in ids)
        if unknown and 4 * unknown > len(ids) - 2:
            raise UnreadableText("The multilingual embedder does not know this script.")
        tokens = numpy.concatenate([self._word_pieces[piece : piece + 1] for piece in ids])
        tokens += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        tokens += self._weights["embeddings.token_type_embeddings.weight"][0]
        tokens = self._normalized("embeddings", tokens)
        for layer in range(self._layers):
            tokens = self._layer(f"encoder.layer.{layer}", tokens)
        pooled: list[float] = tokens[:, :DIMENSIONS].mean(axis=0, dtype=numpy.float64).tolist()
        return pooled

    def _layer(self, name: str, tokens: "Matrix") -> "Matrix":
        import numpy

        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", tokens)
            .reshape(len(tokens), _HEADS, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = numpy.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = (shares / shares.sum(axis=-1, keepdims=True) @ value).swapaxes(0, 1).reshape(tokens.shape)
        attention = f"{name}.attention.output"
        tokens = self._normalized(attention, tokens + self._linear(f"{attention}.dense", mixed))
        wide = self._linear(f"{name}.intermediate.dense", tokens)
        # GELU, in its usual approximation.
        wide *= 0.5 * (1 + numpy.tanh(0.7978845608 * (wide + 0.044715 * wide * wide * wide)))
        return self._normalized(f"{name}.output", tokens + self._linear(f"{name}.output.dense", wide))

    def _linear(self, name: str, tokens: "Matrix") -> "Matrix":
        result: Matrix = tokens @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _normalized(self, name: str, tokens: "Matrix") -> "Matrix":
        scaled = (tokens - tokens.mean(axis=-1, keepdims=True)) / (
            tokens.var(axis=-1, keepdims=True) + 1e-12
        ) ** 0.5
        result: Matrix = (
            scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )
        return result


MULTILINGUAL = LocalModel(
    "local:paraphrase-multilingual-MiniLM-L12-v2:256",
    0.55,
    480,
    HubFile(
        _REPOSITORY,
        _COMMIT,
        "model.safetensors",
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    ),
    HubFile(
        _REPOSITORY,
        _COMMIT,
        "tokenizer.json",
        "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    ),
    _Encoder,
)
