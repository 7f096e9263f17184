"""Runs in the terminal."""

import re
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from hark.domain.runs import Call
from hark.learning import describe_call
from hark.memory.recall.wording import one_line
from hark.redaction.personal import mask_personal

_STATUS_STYLES = {"succeeded": "green", "failed": "red", "running": "cyan"}


def status_text(status: str) -> Text:
    return Text(status, _STATUS_STYLES.get(status, "yellow"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars_text(dollars: float | None) -> str:
    return "cost unknown" if dollars is None else f"${dollars:.6f}".rstrip("0").rstrip(".")


def call_line(call: Any, limit: int = 100) -> str:
    return describe_call(Call.from_json(call), limit)


def report_lines(run: Any) -> Iterator[Text]:
    """A run from top to bottom: what memory said, what was done, and what came of it."""
    scope, metrics, report = run["scope"], run["metrics"], run["report"]
    yield Text(one_line(run["task"], 300) or "(erased)", "bold")
    yield Text(f"Run {run['id']} in {scope['skill']} / {scope['workflow']} / {scope['environment']}", "dim")
    yield Text()
    yield from _memory_lines(run)
    skipped = report["skipped"] if report else []
    yield from _skipped_lines(skipped, 0)
    for step in run["steps"]:
        yield from _step_lines(step)
        yield from _skipped_lines(skipped, step["number"])
    yield from _child_lines(run.get("children", ()), run["id"], "    ")
    if run["summary"]:
        yield Text.assemble("\n", run["summary"])
    totals = [counted(metrics["tool_calls"], "call"), counted(metrics["failures"], "failure")]
    if report:
        totals.append(f"{metrics['duration_ms'] / 1000:.1f} s")
    if report and report["route"]:
        totals.append(dollars_text(report["dollars"]))
    yield Text.assemble("\n", status_text(run["status"]), ": ", ", ".join(totals))
    if report:
        yield from _model_lines(report)


def _memory_lines(run: Any) -> Iterator[Text]:
    for found in run["experiences"]:
        closeness = f"similarity {found['similarity']:.2f}, threshold {run['threshold']:.2f}"
        yield Text(f"  ↩ recalled run {found['source_run_id']} ({closeness})", "cyan")
    for use in run["uses"]:
        if use["effect"] == "probed":
            yield Text(f"  ↻ probed, to see whether this still holds: {use['text'] or '(erased)'}", "cyan")
        elif use["effect"] not in ("briefed", "suggested"):
            yield Text(f"  ⊘ {use['effect'].replace('_', ' ')}: {use['text'] or '(erased)'}", "cyan")
    for spared in run["report"]["spared"] if run["report"] else ():
        if spared["dollars"]:
            yield Text(f"    {spared['tool']} had cost {dollars_text(spared['dollars'])} before", "cyan")


def _step_lines(step: Any) -> Iterator[Text]:
    mark = Text("✓", "green") if step["ok"] else Text("✗", "red")
    chooser = f"  {step['model']}, {dollars_text(step['dollars'])}" if step["model"] else ""
    yield Text.assemble(f"{step['number']:>3} ", mark, " ", call_line(step), (chooser, "dim"))
    if step["fingerprint"] is not None:
        code = f" [{step['error_code']}]" if step["error_code"] else ""
        inferred = ", inferred" if step["inferred"] else ""
        yield Text(f"      {step['failure_kind']}{inferred}{code}: {step['fingerprint']}", "red")
    if step["recovery"]:
        yield Text(
            "      worked before: " + ", then ".join(map(call_line, step["recovery"]["calls"])), "cyan"
        )


def _child_lines(children: Any, parent_id: str, indent: str) -> Iterator[Text]:
    for child in children:
        if child["parent_run_id"] == parent_id:
            rest = f", {counted(child['tool_calls'], 'call')}, run {child['id']}"
            yield Text.assemble(f"{indent}↳ {child['workflow']}: ", status_text(child["status"]), rest)
            yield from _child_lines(children, child["id"], indent + "  ")


def _skipped_lines(skipped: list[Any], after_step: int) -> Iterator[Text]:
    for call in skipped:
        if call["after_step"] == after_step:
            yield Text(f"    - {call_line(call)}: {one_line(call['message'], 200)}", "yellow")


def _model_lines(report: Any) -> Iterator[Text]:
    if report["route"]:
        hops = dict.fromkeys(f"{attempt['model']} ({attempt['outcome']})" for attempt in report["route"])
        yield Text("Route: " + " → ".join(hops), "dim")
    refused = report.get("refused_answers", ())
    for number, answer in enumerate(refused, 1):
        faults = " ".join(check["detail"] for check in answer["failed"])
        yield Text(f"Answer {number} was refused. {faults}", "yellow")
    if report["checks"]:
        checks = ", ".join(f"{'✓' if check['passed'] else '✗'} {check['name']}" for check in report["checks"])
        confidence = "" if report["confidence"] is None else f"; confidence {report['confidence']:.2f}"
        yield Text(f"Checks{' of the last answer' if refused else ''}: {checks}{confidence}", "dim")
    for notice in report["notices"]:
        yield Text(notice, "dim")


def code_span(text: str) -> str:
    """A code span that nothing in the text can end."""
    line = " ".join(mask_personal(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"
