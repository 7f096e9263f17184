"""Exporting, verifying and erasing, and the policies that erase. Each request does a bounded part."""

from typing import Annotated, Any
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field, StrictBool

from hark.access.audit import record_audit
from hark.api.context import Need, current, needs, path_id
from hark.api.schemas.common import Body, Name, Reason
from hark.api.schemas.governing import Erased
from hark.domain.errors import NotFound
from hark.formats import inputs
from hark.memory.governance import erasure, exports, policies, verification
from hark.store.session import Session

router = Router()
_TAGS = ["Data"]
_MOST_SECONDS = 10


class ExportPage(BaseModel):
    header: dict[str, Any]
    rows: list[list[Any]] = Field(description="Each is a table's name and a row of it.")
    next_cursor: str | None


class VerifyRequest(Body):
    digest: Name | None = Field(None, description="One that `hark verify` printed before.")
    cursor: Name | None = None


class Verified(BaseModel):
    runs: int
    steps: int
    erased_runs: int
    problems: list[str]
    moment: int = Field(description="Of the new digest, in microseconds since 1970.")
    links: list[str] = Field(description="The text that the new digest hashes, and then the kept one.")
    next_cursor: str | None


class EraseRequest(Body):
    reason: Reason | None = None


class Rule(Body):
    action: policies.Action
    older_than_days: float | None = Field(None, ge=0, le=36_500)
    environment: Name | None = None
    skill_digest: Name | None = None
    superseded_skill: StrictBool = False


class PolicyRequest(Rule):
    dry_run: StrictBool = False


class Policy(Rule):
    id: UUID
    text: str


class AddedPolicy(Policy):
    runs: int = Field(description="That it covers now.")


class Policies(BaseModel):
    items: list[Policy]


class Applied(BaseModel):
    invalidated: int
    erased: int
    erasures_left: int = Field(description="Runs that the next upkeep erases, since this server may not.")
    more: bool = Field(description="Ask again: there may be more to do.")


@router.get("/v1/export", summary="Read a page of the workspace's rows, for `hark export`", tags=_TAGS)
@needs(Need.ADMIN)
def export_page(cursor: Annotated[str | None, Query(max_length=4_000)] = None) -> ExportPage:
    request = current()
    found = exports.export_page(request.services.database, request.access.workspace_id, cursor)
    return ExportPage(**found)


@router.post("/v1/verify", summary="Check the hash chains of a page of runs, for `hark verify`", tags=_TAGS)
@needs(Need.ADMIN)
def verify_page(body: VerifyRequest) -> Verified:
    request = current()
    database, workspace_id = request.services.database, request.access.workspace_id
    return Verified(**verification.verify_page(database, workspace_id, body.digest, body.cursor, _seconds()))


@router.post("/v1/runs/<id>/erase", summary="Erase a run, with all that was learned from it", tags=_TAGS)
@needs(Need.ADMIN)
def erase_run(id: str, body: EraseRequest) -> Erased:
    request, run_id = current(), path_id("run", id)
    services, reason = request.services, body.reason and inputs.safe_text(body.reason)
    done = erasure.erase_soon(services.memory, services.maintenance, request.access, "run", run_id, reason)
    return Erased(id=run_id, erased=done)


@router.get("/v1/policies", summary="List the rules that invalidate or erase runs", tags=_TAGS)
@needs(Need.ADMIN)
def list_policies() -> Policies:
    return Policies(items=[Policy(**vars(rule), id=rule.id, text=str(rule)) for rule in _rules()])


@router.post("/v1/policies", summary="Add a rule that invalidates or erases runs", tags=_TAGS)
@needs(Need.ADMIN)
def add_policy(body: PolicyRequest) -> AddedPolicy:
    request, rule = current(), policies.Policy(**body.model_dump(exclude={"dry_run"}))
    for field in ("environment", "skill_digest"):
        if (name := getattr(rule, field)) is not None:
            inputs.exact_name(field, name)
    covered = policies.runs_covered(request.services.database, request.access.workspace_id, rule)
    if not body.dry_run:
        _change("add_policy", "policy_added", rule)
    return AddedPolicy(**vars(rule), id=rule.id, text=str(rule), runs=len(covered))


@router.post("/v1/policies/<id>/remove", summary="Remove a rule", tags=_TAGS)
@needs(Need.ADMIN)
def remove_policy(id: str) -> Policy:
    policy_id = path_id("policy", id)
    for rule in (each for each in _rules() if each.id == policy_id):
        _change("remove_policy", "policy_removed", rule)
        return Policy(**vars(rule), id=rule.id, text=str(rule))
    raise NotFound(f"There is no policy {policy_id} in this workspace.")


@router.post("/v1/policies/apply", summary="Apply each rule to a batch of runs", tags=_TAGS)
@needs(Need.ADMIN)
def apply_policies() -> Applied:
    request = current()
    services, workspace_id = request.services, request.access.workspace_id
    erases = services.maintenance is not None

    def apply(action: policies.Action) -> int:
        database = services.maintenance or services.database
        return policies.apply_policies(services.memory, database, action, workspace_id)

    invalidated, erased = apply("invalidate"), apply("erase") if erases else 0
    waiting = (rule for rule in _rules() if rule.action == "erase" and not erases)
    left = {
        run["id"] for rule in waiting for run in policies.runs_covered(services.database, workspace_id, rule)
    }
    return Applied(
        invalidated=invalidated, erased=erased, erasures_left=len(left), more=bool(invalidated or erased)
    )


def _rules() -> list[policies.Policy]:
    request = current()
    return [rule for _, rule in policies.policies(request.services.database, request.access.workspace_id)]


def _change(statement: str, action: str, rule: policies.Policy) -> None:
    access = current().access

    def write(tx: Session) -> None:
        if tx.execute(statement, workspace_id=access.workspace_id, id=rule.id, **vars(rule)):
            record_audit(tx, access, action, rule.id, str(rule), repeatable=True)

    current().services.database.transaction(write)


def _seconds() -> float:
    return min(_MOST_SECONDS, current().seconds_left / 3)
