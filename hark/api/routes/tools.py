"""Which of an agent's tools to load for a task."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictInt

from hark.api.context import Need, current, needs
from hark.api.schemas.common import Body, Name, Task, Text
from hark.api.schemas.scopes import Scope
from hark.domain.workflows import ToolSpec
from hark.hosted.planners.model.ranking import ToolRanker
from hark.hosted.planners.tool_choice import best_tools

router = Router()

# A ranker keeps the vectors of the descriptions that it has seen.
_rankers: dict[str, ToolRanker] = {}


class OfferedTool(Body):
    name: Name
    description: Text = ""


class BestToolsRequest(Body):
    scope: Scope
    task: Task
    tools: list[OfferedTool] = Field(
        [], max_length=2_000, description="Default: those that the scope has seen."
    )
    limit: StrictInt = Field(3, ge=1, le=2_000)


class RankedTool(BaseModel):
    name: str
    score: float
    relevance: float
    worked_on_similar_task: bool
    calls: int = Field(description="The latest 50 at most.")
    successes: int
    duration_ms: float | None
    dollars: float | None
    exploring: bool = Field(description="An untried tool that was given a chance.")


class BestTools(BaseModel):
    tools: list[RankedTool]


@router.post("/v1/tools/best", summary="Rank tools by relevance, success, latency and cost", tags=["Runs"])
@needs(Need.READ)
def rank_tools(body: BestToolsRequest) -> BestTools:
    request = current()
    request.access.require_environment(body.scope.environment)
    memory = request.services.memory
    offered = [ToolSpec(tool.name, tool.description, {}) for tool in body.tools]
    embedder = memory.index.embedder
    assert embedder is not None
    ranker = _rankers.setdefault(embedder.space, ToolRanker(embedder))
    best = best_tools(memory, ranker, request.access, body.scope.value(), body.task, offered, body.limit)
    return BestTools(tools=[RankedTool(**vars(tool)) for tool in best])
