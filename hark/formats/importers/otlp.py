"""Puts spans together: a trace is one run, and its tool spans are the steps."""

from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from uuid import UUID

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Origin, Outcome, Scope
from hark.domain.values import JsonObject, derived_id
from hark.formats.importers import conventions, reader
from hark.formats.importers.reader import Reader
from hark.formats.importers.spans import Span, holds_spans, read_spans
from hark.formats.importers.values import name_in
from hark.formats.sanitize import NO_TASK

# A collector's file interleaves traces. Spans that come later still reach their run, after its other steps.
_OPEN_TRACES = 500

_KNOWN = "Hark reads the GenAI conventions, OpenInference, OpenLLMetry and the Vercel AI SDK."
UNREAD_TOOL = f"A tool's span is in an unknown convention. {_KNOWN}"
_NO_AGENT = f"A trace has no agent's or tool's span, so it makes no run. {_KNOWN}"


class Otlp(Reader):
    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        super().__init__(source, on_problem)
        # The trace that has been quiet for longest comes first.
        self._traces: dict[str, dict[str, Span]] = {}

    def recognises(self, record: JsonObject) -> bool:
        return holds_spans(record)

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        for span in read_spans(record, self.on_problem):
            if span.role == "unread tool":
                self.on_problem(UNREAD_TOOL)
            if span.matters:
                self._traces[span.trace_id] = self._traces.pop(span.trace_id, {})
                self._traces[span.trace_id][span.id] = span
        yield from self._close_down_to(_OPEN_TRACES)

    def end_of_file(self) -> Iterator[RecordedRun]:
        return self._close_down_to(0)

    def _close_down_to(self, count: int) -> Iterator[RecordedRun]:
        while len(self._traces) > count:
            spans = self._traces.pop(next(iter(self._traces)))
            if run := run_of(spans.values(), self.source):
                yield run


def trace_run_id(trace_id: str) -> UUID:
    return derived_id("trace", trace_id)


def is_finished(spans: Collection[Span]) -> bool:
    """Whether the span that encloses the agent's work is here. It ends last, so it is exported last.

    That holds only within one service, and a tool's own server is not the agent.
    """
    agents = {span.hints.get("service.name") for span in spans if span.role == "agent"}
    tools = {span.hints.get("service.name") for span in spans if span.role == "tool"}
    return any(
        span.hints.get("service.name") in (agents | tools if span.parent_id is None else agents)
        for span in spans
        if span.parent_id is None or span.parent_is_remote
    )


def why_dropped(span: Span, trace: Collection[Span]) -> str | None:
    """`trace` is what is held of its trace. An agent's other spans, such as its queries, are no loss."""
    if span.role == "unread tool":
        return UNREAD_TOOL
    if any(other.role in ("agent", "tool") for other in trace):
        return None
    # A model's span comes before its agent's, and waits for it until the outermost span is here.
    may_come = any(other.role == "model" for other in trace) and all(other.parent_id for other in trace)
    return None if may_come else _NO_AGENT


def run_of(spans: Collection[Span], source: str) -> RecordedRun | None:
    """None for a trace without an agent or a tool."""
    # Of two spans that start together, the longer encloses the other.
    ordered = sorted(spans, key=lambda span: (span.start, -span.end, span.id))
    agents = [span for span in ordered if span.role == "agent"]
    tools = [span for span in ordered if span.role == "tool"]
    if not agents and not tools:
        return None
    lead = (agents or tools)[0]
    hints = {key: text for span in reversed([*agents, *tools, *ordered]) for key, text in span.hints.items()}
    asked = next((span.task for span in ordered if span.task), None)
    failed = lead.failed and lead.role == "agent" and "hark.outcome" not in hints
    return RecordedRun(
        id=_stated_id(hints) or trace_run_id(lead.trace_id),
        source=source,
        scope=_scope(hints),
        task=hints.get("hark.task") or asked or (agents or ordered)[0].name or NO_TASK,
        outcome=Outcome.FAILED if failed else reader.outcome_in({"outcome": hints.get("hark.outcome")}),
        steps=list(_steps(tools)),
        name=lead.trace_id,
        revision=hints.get("hark.revision"),
        started_at=_time(min((span.start for span in ordered if span.start), default=0)),
        ended_at=_time(max(span.end for span in ordered)),
        partial=True,
        origin=Origin(
            hints.get("hark.machine"),
            name_in(hints, *conventions.USER),
            conversation=name_in(hints, *conventions.CONVERSATION),
        ),
    )


def _stated_id(hints: JsonObject) -> UUID | None:
    """Hark's own spans name their run, so a collector that sends them back makes no second one."""
    try:
        return UUID(hints["hark.run.id"])
    except (KeyError, ValueError):
        return None


def _scope(hints: JsonObject) -> Scope:
    default = reader.DEFAULT_SCOPE
    service = hints.get("service.name", "unknown_service")
    service = None if service.startswith("unknown_service") else service
    return Scope(
        name_in(hints, *conventions.SKILL) or service or default.skill,
        name_in(hints, *conventions.WORKFLOW) or service or default.workflow,
        name_in(hints, *conventions.ENVIRONMENT) or default.environment,
    )


def _steps(tools: list[Span]) -> Iterator[RecordedStep]:
    names = {span.id: span.call.tool for span in tools if span.call}
    for span in sorted(tools, key=lambda span: (span.start, span.end, span.id)):
        # A client and the tool's server may both record one call.
        if span.call and span.result and names.get(span.parent_id or "") != span.call.tool:
            yield RecordedStep(span.call, span.result, span.id, _time(span.start))


def _time(nanoseconds: int) -> datetime | None:
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC) if nanoseconds else None
