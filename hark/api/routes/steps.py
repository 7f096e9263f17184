"""Records what a call did."""

import json
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictBool, StrictInt

from hark.api.context import Need, current, needs, path_id
from hark.api.schemas.common import CallRequest, Dollars, Recovery, Text, Time
from hark.domain import runs
from hark.redaction import redact_value

router = Router()


class StepRequest(CallRequest):
    ok: StrictBool
    output: Any = Field("", description="Text, or any JSON value, which is kept as text.")
    id: Text | None = Field(None, description="Makes a retry return the first answer.")
    error_code: Text | StrictInt | None = None
    exit_code: Annotated[StrictInt, Field(ge=-(2**32), le=2**32)] | None = None
    duration_ms: Annotated[float, Field(ge=0, le=1e12, strict=True)] | None = None
    dollars: Dollars | None = None
    unknown: StrictBool = Field(
        False, description="It was cancelled, or its end was not seen. It is then no evidence either way."
    )
    kind: runs.FailureKind | None = Field(None, description="Default: read from the code and the text.")
    inferred: StrictBool = Field(
        False, description="The source had no error flag; `ok` was read from the text."
    )
    at: Time | None = Field(None, description="When it happened, if not now.")

    def result(self) -> runs.Result:
        output = self.output
        if not isinstance(output, str):
            output = "" if output is None else json.dumps(redact_value(output), ensure_ascii=False)
        code = None if self.error_code is None else str(self.error_code)
        return runs.Result(
            self.ok, output, code, self.exit_code, self.duration_ms, self.kind, self.inferred, self.unknown
        )


class StepRecorded(BaseModel):
    number: int
    fingerprint: str | None = Field(description="The error line with its subject. Null for a success.")
    recovery: Recovery | None
    ask: str | None = Field(
        description="For the agent, once in a run that had to search: say what you learned."
    )
    reminder: str | None = Field(description="For the agent: know-how on this call that the brief left out.")


@router.post("/v1/runs/<id>/steps", summary="Record what a call did", tags=["Runs"])
@needs(Need.REPORT, hot=True)
def record_step(id: str, body: StepRequest) -> StepRecorded:
    request = current()
    step = request.services.memory.step(
        request.access,
        path_id("run", id),
        body.call(),
        body.result(),
        step_id=body.id,
        dollars=body.dollars,
        at=body.at,
    )
    fingerprint = step.failure.fingerprint if step.failure else None
    return StepRecorded.model_validate(vars(step) | {"fingerprint": fingerprint})
