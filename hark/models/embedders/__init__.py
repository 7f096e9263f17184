"""Embedders, chosen by `HARK_EMBEDDER`."""

from hark.domain.embeddings import Embedder
from hark.domain.errors import SetupError
from hark.domain.workflows import Secrets
from hark.models.embedders.local import shared_local_embedder


def open_embedder(name: str, secrets: Secrets) -> Embedder:
    """Loads nothing and reads no secret until the first text. The result is safe to share between threads."""
    if name == "local":
        return shared_local_embedder()
    from hark.models.embedders.hosted import GeminiEmbedder, TitanEmbedder

    provider, _, model = name.partition(":")
    if provider == "gemini" and model:
        return GeminiEmbedder(model.removeprefix("models/"), secrets)
    if provider == "bedrock" and model:
        return TitanEmbedder(model)
    raise SetupError(
        f"HARK_EMBEDDER is {name!r}. Set it to local, gemini:gemini-embedding-2 or "
        "bedrock:amazon.titan-embed-text-v2:0."
    )
