"""Embedders, chosen by `HARK_EMBEDDER`."""

from hark.domain.embeddings import Embedder
from hark.domain.errors import SetupError
from hark.domain.workflows import Secrets
from hark.models.embedders.local import shared_local_embedder


def open_embedder(name: str, secrets: Secrets) -> Embedder:
    """Loads nothing and reads no secret until the first text. The result is safe to share between threads."""
    if name == "local":
        return shared_local_embedder()
    raise SetupError(f"HARK_EMBEDDER is {name!r}. Set it to local, gemini:MODEL or bedrock:MODEL.")
