"""`handle` serves both functions. What each may do is set by its role and its secrets."""

import os
import traceback
from contextlib import suppress
from functools import cache
from typing import Any
from uuid import UUID

from aws_lambda_powertools.utilities.typing import LambdaContext

from handler.domain import as_the_client_sent_it
from handler.instance import LambdaInstance
from handler.telemetry import count, invocation, logger
from hark.api.answers import SECURITY_HEADERS, error_answer
from hark.domain.errors import BadInput, HarkError, Paused, SetupError
from hark.domain.values import JsonObject
from hark.redaction import redact
from hark.services import Services

# Kept back from a job's time, to release the run and dispatch it again.
_HANDOVER_SECONDS = 3


def handle(event: Any, context: LambdaContext) -> JsonObject:
    with invocation(context):
        try:
            return _route(event, context)
        except HarkError as error:
            message = redact(error.message)
            logger.error(message)
        except Exception:
            logger.error(redact(traceback.format_exc()))
            message = f"Hark failed. Its log has request {context.aws_request_id}."
    # Lambda logs an error with its causes, so this one has none.
    raise HarkError(message)


@cache
def _instance() -> LambdaInstance:
    return LambdaInstance(os.environ)


def _route(event: Any, context: LambdaContext) -> JsonObject:
    match event:
        # First, because it is the only kind that the public can send.
        case {"requestContext": {"http": _}}:
            return _answer(as_the_client_sent_it(event, os.environ), context)
        case {"job": {"workspace_id": str(workspace_id), "run_id": str(run_id)}}:
            logger.append_keys(run_id=run_id)
            investigations = _instance().api.services.investigations
            seconds = _seconds_left(context) - _HANDOVER_SECONDS
            investigations.work(UUID(workspace_id), UUID(run_id), seconds=seconds)
            logger.info("Job ended")
            return {}
        case {"chore": "upkeep"}:
            return _keep_up(_instance().api.services)
        case {"chore": "demo"}:
            return _tend_demo(_instance().api.services)
        # Only the upkeep function has a worker, and only the deployer may invoke it.
        case {"setup": str(name), "arguments": list(arguments), "named": dict(named)} if (
            "HARK_WORKER" in os.environ
        ):
            from handler.setup import STEPS

            return {"result": STEPS[name](*arguments, **named)}
    raise BadInput('This is no Function URL request, job, {"chore": "upkeep"} or {"chore": "demo"}.')


def _answer(event: dict[str, Any], context: LambdaContext) -> JsonObject:
    try:
        api = _instance().api
    except HarkError as error:
        logger.error(redact(error.message))
        count("ServerErrors", 1)
        answer = error_answer(error)
        return answer | {"headers": SECURITY_HEADERS | answer["headers"]}
    return api.handle(event, seconds_left=_seconds_left(context))


def _keep_up(services: Services) -> JsonObject:
    if services.maintenance is None:
        raise SetupError("Upkeep needs HARK_MAINTENANCE_DATABASE_URL from SSM, which this function lacks.")
    done = services.upkeep.run()
    count("ResumedRuns", done["orphans_resumed"] or 0)
    count("FailedChores", sum(amount is None for amount in done.values()))
    logger.info("Upkeep done", extra={"chores": done})
    return done


def _tend_demo(services: Services) -> JsonObject:
    plan = services.demos.plan
    if plan is None:
        return {"showcase": False}
    target = services.secrets(plan.target_secret)
    if target is None:
        raise SetupError(f"The stack has no {plan.target_secret} in SSM. `make deploy` seeds and stores it.")
    plan.keep_alive(target)
    with suppress(Paused):
        services.demos.prepare_showcase()
    return {"showcase": services.demos.has_showcase()}


def _seconds_left(context: LambdaContext) -> float:
    return context.get_remaining_time_in_millis() / 1000
