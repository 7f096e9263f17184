"""Declared procedures, through the real run loop and memory."""

import json

import pytest

from hark.cli.rendering import report_lines
from hark.domain.investigations import Observation
from hark.domain.runs import Call
from tests.workflows.authoring import READ, SKILL

FALLBACK = """
[[procedure.steps]]
id = "log"
tool = "read"
arguments.path = "first.log"
alternatives = [
  { tool = "read", arguments.path = "second.log" },
  { tool = "read", arguments.path = "third.log" },
]
extract = 'ERROR (?P<part>\\w+)'
[[procedure.findings]]
kind = "error"
each = "log.matches"
subject.part = "{item.part}"
summary = "{item.part} failed, says {log.arguments.path}."
"""
SERVICES = """
[procedure]
extract = 'over (?P<limit>\\d+)'
otherwise = "None of {length(each)} is slow."
[[procedure.steps]]
id = "index"
tool = "read"
arguments.path = "index.json"
[[procedure.steps]]
id = "each"
tool = "read"
each = "index.data"
arguments.path = "{item}.json"
limit = 3
until = "each[-1].data.ms > to_number(task.matches[0].limit)"
[[procedure.findings]]
kind = "slow"
each = "each"
when = "item.data.ms > to_number(task.matches[0].limit)"
subject = { service = "{item.item}", ms = "{item.data.ms}" }
summary = "{item.item} takes {item.data.ms} ms, {{sic}}."
"""


def test_a_warm_run_skips_the_dead_ends_and_concludes_from_fresh_evidence(author, investigate):
    author.write(READ + FALLBACK).put("third.log", "ERROR disk")
    cold = investigate()
    author.put("third.log", "ERROR network")
    warm = investigate()

    assert cold.calls == ["read first.log", "read second.log", "read third.log"]
    assert cold.findings == [{"kind": "error", "subject": {"part": "disk"}, "steps": [3]}]
    assert (warm.calls, warm.failures) == (["read third.log"], 0)
    assert warm.diagnosis == "network failed, says third.log."


def test_a_changed_skill_makes_its_lessons_due_for_a_probe(author, investigate):
    author.write(READ + FALLBACK).put("third.log", "ERROR disk")
    cold = investigate()
    author.put("first.log", "ERROR memory")
    unchanged = investigate()
    author.put("SKILL.md", SKILL + "The log has moved.")
    changed = investigate()

    assert (unchanged.calls, changed.calls) == (["read third.log"], ["read first.log"])
    assert "probed" in [use["effect"] for use in changed.view["uses"]]
    assert cold.view["skill_digest"] == unchanged.view["skill_digest"] != changed.view["skill_digest"]


def test_a_step_that_nothing_answers_fails_the_run_unless_it_is_optional(author, investigate):
    author.write(READ + FALLBACK)
    failed = investigate()
    assert (failed.status, failed.findings) == ("failed", [])
    assert all(name in failed.diagnosis for name in ("The step log", "first.log", "third.log"))

    other = '[[procedure.steps]]\nid = "skill"\ntool = "read"\narguments.path = "SKILL.md"'
    author.write(READ + other + FALLBACK.replace('id = "log"', 'id = "log"\noptional = true'))
    partial = investigate()
    assert partial.status == "succeeded" and partial.diagnosis.endswith("The step log gave no evidence.")


def test_running_out_of_steps_is_said(author, investigate):
    author.write(READ + "[limits]\nsteps = 2" + FALLBACK).put("third.log", "")
    run = investigate()
    assert (run.status, run.tool_calls) == ("failed", 2) and "no calls left" in run.diagnosis


def test_a_step_repeats_and_what_a_similar_run_found_is_looked_at_first(author, investigate):
    author.write(READ + SERVICES).put("index.json", '["web", "web", "mail", "search", "cart"]')
    for name, ms in {"web": 10, "mail": 20, "search": 900}.items():
        author.put(f"{name}.json", json.dumps({"ms": ms}))

    cold, warm = (investigate("Which service takes over 500 ms?") for _ in range(2))
    calm = investigate("Which service takes over 1000 ms?")

    assert cold.findings == [{"kind": "slow", "subject": {"service": "search", "ms": 900}, "steps": [4]}]
    assert cold.diagnosis == "search takes 900 ms, {sic}."
    assert warm.calls == ["read index.json", "read search.json"]
    assert calm.diagnosis == "None of 3 is slow.\nThe step each looked at 3 of 4."


def test_an_expression_that_fails_is_named(author, investigate):
    author.write(READ + FALLBACK.replace("{item.part} failed", "{length(log.data)}")).put(
        "first.log", "ERROR a"
    )
    run = investigate()
    assert run.status == "failed" and "length(log.data)" in run.diagnosis


class Advised:
    """An investigation in which `read` fails until `repair` has run, and memory offers `instead`."""

    task, leads, calls_left = "a.log", (), 10

    def __init__(self, instead):
        self.instead, self.calls = instead, []

    def call(self, tool, **arguments):
        self.calls.append(arguments.get("path", tool))
        ok = tool != "read" or "repair" in self.calls or arguments["path"] == "b.log"
        return Observation(ok, "", len(self.calls), instead=() if ok else self.instead)


A, B = Call("read", {"path": "a.log"}), Call("read", {"path": "b.log"})


@pytest.mark.parametrize(
    ("path", "instead", "calls"),
    [
        ("a.log", [B], ["a.log", "b.log"]),
        ("{task.text}", [B], ["a.log"]),
        ("{task.text}", [Call("repair"), B], ["a.log", "repair", "a.log"]),
        ("a.log", [Call("erase"), A], ["a.log"]),
        ("a.log", [Call("repair")], ["a.log"]),
        ("a.log", [Call("read", {"path": "c.log"})], ["a.log", "c.log"]),
    ],
)
def test_what_a_remembered_recovery_may_and_may_not_do(author, path, instead, calls):
    author.write(
        f"""{READ}
[tools.repair]
description = "Repair."
command = ["true"]
[tools.erase]
description = "Erase."
command = ["true"]
writes = true
[[procedure.steps]]
id = "log"
tool = "read"
arguments.path = "{path}"
"""
    )
    investigation = Advised(instead)
    author.open().procedure(investigation)
    assert investigation.calls == calls


def test_digits_become_the_type_that_the_tool_takes(author, investigate):
    steps = """
    [procedure]
    extract = 'line (?P<line>\\d+)'
    otherwise = "{line.text}"
    [[procedure.steps]]
    id = "line"
    tool = "read"
    arguments = { path = "{`404`}", start = "{task.matches[0].line}", lines = 1 }
    """
    author.write(READ + steps).put("404", "first\nsecond\nthird")
    run = investigate("What is on line 2?")
    assert run.view["steps"][0]["arguments"] == {"path": "404", "start": 2, "lines": 1}
    assert "second" in run.diagnosis and "first" not in run.diagnosis


def test_a_mended_tool_is_tried_again(author, investigate):
    workflow = """
    tools.greet = { description = "Greet.", command = ["%s", "hello"] }
    procedure.steps = [{ id = "greeting", tool = "greet" }]
    """
    author.write("", top=workflow % "ehco")
    assert [investigate().calls for _ in range(2)] == [["greet"], []]
    author.write("", top=workflow % "echo")
    mended = investigate()
    assert mended.status == "succeeded"
    assert any("whether this still holds" in line.plain for line in report_lines(mended.view))


HEALTH = """
[procedure]
otherwise = "Healthy."
[[procedure.steps]]
id = "health"
tool = "read"
arguments.path = "health.json"
[[procedure.findings]]
kind = "unwell"
when = "%s"
summary = "Unwell."
"""
ANSWER = json.dumps({"error_rate": 0.4, "parts": [{"name": "a"}, {"name": "b", "slow": False}]})


@pytest.mark.parametrize(
    ("when", "answer", "status", "said"),
    [
        ("health.data.errorRate > `0.1`", ANSWER, "failed", "reads errorRate, which the answer lacks"),
        ("(health.data.errorRate || `0`) > `0.1`", ANSWER, "failed", "It has error_rate."),
        ("health.data.state == 'down'", ANSWER, "failed", "It has: error_rate, parts."),
        ("health.data.parts[?ms > `9`]", ANSWER, "failed", "reads ms"),
        ("health.data.error_rate > `0.1`", "<html>", "failed", "not JSON"),
        ("health.data.error_rate > `0.1`", "[]", "failed", "It is a list"),
        ("health.data.outage", ANSWER, "succeeded", "reads outage"),
        ("health.data.parts[?slow == `true`]", ANSWER, "succeeded", None),
        ("(health.data.state || 'up') == 'down'", ANSWER, "succeeded", None),
        ("health.data.outage != `null`", ANSWER, "succeeded", None),
    ],
)
def test_a_field_that_the_answer_lacks_is_named(author, investigate, when, answer, status, said):
    author.write(READ + HEALTH % when).put("health.json", answer)
    run = investigate()
    assert (run.status, "Healthy" in run.diagnosis) == (status, status == "succeeded")
    assert said in run.diagnosis if said else run.diagnosis == "Healthy."


def test_a_task_that_misses_the_pattern_is_told_so(author, investigate):
    example = '[[examples]]\ntask = "Which service takes over 500 ms?"'
    author.write(READ + SERVICES + example).put("index.json", '["web"]')
    author.put("web.json", '{"ms": 900}')
    run = investigate("Is anything slow?")
    assert run.status == "failed" and "None of" not in run.diagnosis
    assert run.diagnosis.startswith("The task does not match") and "over 500 ms" in run.diagnosis


@pytest.mark.parametrize(("kind", "status"), [("unwell", 3), ("nothing_wrong", 0)])
def test_findings_can_fail_a_build(author, hark, store, monkeypatch, kind, status):
    for name, value in store.environ.items():
        monkeypatch.setenv(name, value)
    author.write(READ + HEALTH.replace("unwell", kind) % "health.data.parts").put("health.json", ANSWER)
    hark("investigate", author.folder, "Is it well?")
    assert (
        "Unwell" in hark("investigate", author.folder, "Is it?", "--fail-on-findings", status=status).stdout
    )
