"""One real request to a model, to see that it is reachable, authorised and able to call a tool."""

from hark.domain.workflows import Secrets, ToolSpec
from hark.hosted.models.budgets import Budgets
from hark.hosted.models.failures import ModelFailure, Trouble, within
from hark.hosted.models.health import Health
from hark.hosted.models.messages import Prompt, Reply
from hark.hosted.models.providers import open_model
from hark.hosted.models.route import request_limits
from hark.settings import Settings
from hark.store.database import Database

_TOOL = ToolSpec(
    "report_ready",
    "Report that you are ready.",
    {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]},
)
# An adapter may have to change the form of its request twice.
_MOST_REQUESTS = 3


def probe(name: str, settings: Settings, secrets: Secrets, database: Database | None) -> Reply:
    """Raises `ModelFailure`. With a database, the request is counted, and success ends the model's rest."""
    model = open_model(name, settings, secrets)
    timeout, max_output_tokens = request_limits(settings)
    prompt = Prompt("You call tools.", f"Call {_TOOL.name} now.", (), [_TOOL], max_output_tokens)
    model.load()
    for remaining in reversed(range(_MOST_REQUESTS)):
        if database is not None:
            Budgets(database, settings, [name]).take_request(name)
        try:
            reply = within(timeout, lambda: model.complete(prompt, timeout))
            break
        except ModelFailure as failure:
            if failure.trouble is not Trouble.ADAPTED or not remaining:
                raise
    if not any(request.name == _TOOL.name for request in reply.requests):
        provider, _, bare = name.partition(":")
        fix = f"Name it as openai-json:{bare}." if provider == "openai" else "Choose a model that can."
        raise ModelFailure(Trouble.EMPTY, "It replied, but did not call the tool it was given", fix=fix)
    if database is not None:
        Health(database).recovered(name)
    return reply
