"""Holds spans until their trace has ended, then stores the trace as a run.

An exporter sends a span when it ends, in whatever batch is next, and again after a failure. Holding them
lets a run's steps be written once and in the order in which they began.
"""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import timedelta
from uuid import UUID

from hark.domain.access import Access
from hark.domain.errors import Forbidden
from hark.domain.runs import Call, Result
from hark.formats import inputs
from hark.formats.importers.otlp import is_finished, run_of, trace_run_id, why_dropped
from hark.formats.importers.payloads import within_step_limit
from hark.formats.importers.spans import Span
from hark.formats.sanitize import call_body, sanitized_name, sanitized_task
from hark.memory.runs.ingest import ingest
from hark.memory.runs.parts import Part
from hark.memory.service import Memory

# A trace whose enclosing span never comes has ended when nothing has been added to it for this long.
QUIET = timedelta(minutes=15)


def receive_spans(memory: Memory, access: Access, spans: Collection[Span]) -> list[str]:
    """Returns the reason for each span that could not be kept."""
    if access.environments is not None:
        # A span is held before anything says which environment its trace is of.
        raise Forbidden("Traces take a key that is not limited to some environments.")
    where = {"workspace_id": access.workspace_id}
    # Written before the trace is read, so of two batches that arrive at once, one sees both.
    if held := {(span.trace_id, span.id): _stored_form(span) for span in spans if span.matters}:
        trace_ids, ids = map(list, zip(*held, strict=True))
        memory.database.execute(
            "hold_spans", **where, trace_ids=trace_ids, ids=ids, spans=list(held.values())
        )
    run_ids = {span.trace_id: trace_run_id(span.trace_id) for span in spans}
    traces = _held_traces(memory, access, run_ids)
    rows = memory.database.all("existing_runs", **where, ids=list(run_ids.values()))
    existing = {row["id"] for row in rows}
    stored = {trace_id for trace_id, run_id in run_ids.items() if run_id in existing}
    unused = (span for span in spans if span.trace_id not in stored or span.role == "unread tool")
    dropped = [why for span in unused if (why := why_dropped(span, traces.get(span.trace_id, ())))]
    ended = [trace for trace_id, trace in traces.items() if trace_id in stored or is_finished(trace)]
    return dropped + _store(memory, access, ended)


def close_quiet_traces(
    memory: Memory, workspace_id: UUID | None = None, *, quiet: timedelta = QUIET, limit: int = 500
) -> int:
    """Store the traces that have gone quiet, in one workspace or all, and count them."""
    rows = memory.database.all("quiet_traces", workspace_id=workspace_id, quiet=quiet, limit=limit)
    trace_ids = defaultdict(list)
    for row in rows:
        trace_ids[Access(row["workspace_id"])].append(row["trace_id"])
    for access, ids in trace_ids.items():
        _store(memory, access, _held_traces(memory, access, ids).values())
    return len(rows)


def _held_traces(memory: Memory, access: Access, trace_ids: Collection[str]) -> dict[str, list[Span]]:
    traces = defaultdict(list)
    for row in memory.database.all("held_spans", workspace_id=access.workspace_id, trace_ids=list(trace_ids)):
        span = _from_stored_form(row["span"])
        traces[span.trace_id].append(span)
    return traces


def _store(memory: Memory, access: Access, traces: Collection[list[Span]]) -> list[str]:
    if not traces:
        return []
    runs = filter(None, (run_of(trace, source="OTLP") for trace in traces))
    # A late span knows nothing of the scope that its agent's span named.
    parts = [Part(piece, keep_scope=True) for run in runs for piece in within_step_limit(run)]
    reasons: list[str] = []
    for part, receipt in zip(parts, ingest(memory, access, parts), strict=True):
        while receipt.use_id is not None:
            part = replace(part, run=replace(part.run, id=receipt.use_id))
            [receipt] = ingest(memory, access, [part])
        if receipt.message is not None:
            reasons += [receipt.message] * max(1, len(part.run.steps))
    spans = [span for trace in traces for span in trace]
    memory.database.execute(
        "release_spans",
        workspace_id=access.workspace_id,
        trace_ids=[span.trace_id for span in spans],
        ids=[span.id for span in spans],
    )
    return reasons


def _stored_form(span: Span) -> str:
    safe = replace(
        span,
        name=span.name and sanitized_name(span.name),
        hints={
            key: (sanitized_task if key == "hark.task" else sanitized_name)(v)
            for key, v in span.hints.items()
        },
        task=span.task and sanitized_task(span.task),
        call=span.call and Call(**call_body(span.call.tool, dict(span.call.arguments), contents=True)),
        result=span.result and inputs.safe_result(span.result),
    )
    return json.dumps(asdict(safe))


def _from_stored_form(text: str) -> Span:
    fields = json.loads(text)
    call, result = fields.pop("call"), fields.pop("result")
    return Span(**fields, call=call and Call.from_json(call), result=result and Result(**result))
