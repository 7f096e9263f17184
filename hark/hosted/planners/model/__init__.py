"""The planner that asks a model, and the governor that holds its answers to the evidence."""

from hark.domain.embeddings import Embedder
from hark.domain.planning import Planner
from hark.domain.workflows import Secrets
from hark.hosted.models.records import Tiers
from hark.hosted.models.route import Router
from hark.hosted.planners.model.planner import ModelPlanner
from hark.hosted.planners.model.ranking import ToolRanker
from hark.settings import Settings
from hark.store.database import Database


def open_model_planner(
    settings: Settings, database: Database, secrets: Secrets, embedder: Embedder, fallback: Planner
) -> Planner:
    """Checks the settings and connects to nothing. `fallback` serves demos once the budget is spent."""
    tiers = Tiers.read(settings)
    router = Router(tiers.route(strong_first=False), settings, database, secrets)
    return ModelPlanner(tiers, router, ToolRanker(embedder), database, fallback)
