"""Embedders, chosen by `HARK_EMBEDDER`."""

from collections.abc import Callable

from hark.domain.embeddings import Embedder
from hark.domain.errors import SetupError
from hark.domain.workflows import Secrets
from hark.hosted.models.embedders.english import ENGLISH
from hark.hosted.models.embedders.local import shared_local_embedder
from hark.hosted.models.embedders.multilingual import MULTILINGUAL
from hark.settings import Settings
from hark.store.database import Database

_LOCAL = {"local": ENGLISH, "local:multilingual": MULTILINGUAL}


def open_budgeted_embedder(settings: Settings, secrets: Secrets, database: Database) -> Embedder:
    """The one that the settings name. A hosted one's requests are reserved in the database."""
    if settings.embedder in _LOCAL:
        return shared_local_embedder(_LOCAL[settings.embedder])
    from hark.hosted.models.budgets import EmbedderBudget

    return open_embedder(settings.embedder, secrets, EmbedderBudget(database, settings).take_request)


def open_embedder(name: str, secrets: Secrets, reserve: Callable[[], None] = lambda: None) -> Embedder:
    """Loads nothing and reads no secret until the first text. The result is safe to share between threads."""
    if name in _LOCAL:
        return shared_local_embedder(_LOCAL[name])
    from hark.hosted.models.embedders.hosted import GeminiEmbedder, TitanEmbedder

    provider, _, model = name.partition(":")
    if provider == "gemini" and model:
        return GeminiEmbedder(model.removeprefix("models/"), secrets, reserve)
    if provider == "bedrock" and model:
        return TitanEmbedder(model, reserve)
    raise SetupError(
        f"HARK_EMBEDDER is {name!r}. Set it to local, local:multilingual, gemini:gemini-embedding-2 or "
        "bedrock:amazon.titan-embed-text-v2:0."
    )
