"""A memory of GET /v1/memories, in a terminal."""

from collections.abc import Iterator

from rich.text import Text

from hark.cli.rendering import call_line, counted
from hark.domain.values import JsonObject
from hark.memory.recall.wording import one_line

SHORT_ID = 8
_MOST_RUNS = 20


def title_of(memory: JsonObject) -> str:
    words = memory["lesson"]["problem"] if memory["lesson"] else memory["text"]
    return f"{memory['kind']} {memory['id']}: {one_line(words, 80) or 'nothing of it is in use'}"


def cost_of(memory: JsonObject) -> str:
    calls, runs = counted(memory["calls"], "call"), counted(memory["runs"], "run")
    if memory["kind"] == "lesson":
        return f"{calls} in {runs}" if memory["calls"] else f"seen in {runs}"
    return f"borne out by {runs}" + (f"; took {calls} to find out" if memory["calls"] else "")


def record_of(memory: JsonObject) -> str:
    shown = f"shown to {counted(memory['shown'], 'run')}"
    if memory["followed"] is None or not memory["shown"]:
        return shown
    return f"{shown}, followed by {memory['followed']:,}, with success by {memory['succeeded']:,}"


def memory_lines(memory: JsonObject) -> Iterator[Text]:
    marks = [memory["state"], *(name for name in ("pinned", "reworded") if memory[name])]
    yield Text(f"{memory['kind'].capitalize()} {memory['id']} ({', '.join(marks)})", "bold")
    yield Text(" / ".join(memory["scope"].values()), "dim")
    if memory["invalidated_at"]:
        yield Text(
            f"Invalidated on {memory['invalidated_at'][:10]}: {memory['invalidation_reason']}", "yellow"
        )
    if memory["text"]:
        yield Text(f"{memory['author']}: {memory['text']}" if memory["author"] else memory["text"])
    if memory["held_because"]:
        yield Text(f"Held because it {memory['held_because']}:", "yellow")
        yield Text(memory["held_text"] or "An admin key can read it.", "yellow")
    if memory["fits"] is False:
        yield Text("Briefs have no room for it. Pin it, shorten it, or invalidate another note.", "yellow")
    if lesson := memory["lesson"]:
        yield from (Text(f"Covers   {pattern}") for pattern in lesson["avoid"])
        yield Text(f"Failure  {lesson['failure']['kind']}: {lesson['failure']['fingerprint']}")
        yield from (Text(f"Worked   {call_line(call, 200)}", "green") for call in lesson["instead"])
        if lesson["next_probe_at"]:
            yield Text(f"Probe    due on {lesson['next_probe_at'][:10]}")
    if memory["kind"] not in ("note", "experience"):
        yield Text(f"Cost     {cost_of(memory)}")
    yield Text(f"Use      {record_of(memory)}")


def detail_lines(memory: JsonObject) -> Iterator[Text]:
    if memory["trial"]["verdict"] != "too few runs":
        yield Text(f"Trial    {memory['trial']['verdict']}")
    for label, others in (("From", filter(None, [memory["origin"]])), ("Copy", memory["copies"])):
        yield from (Text(f"{label:<8} {each['id']} in {each['scope']['environment']}") for each in others)
    yield Text()
    for item in memory["evidence"][:_MOST_RUNS]:
        side = "for" if item["supports"] else "against"
        said = "withdrawn" if item["withdrawn"] else side if memory["lesson"] else item["stance"]
        yield Text(
            f"  {said:<9} run {item['run_id'][:SHORT_ID]}, step {item['step']}  {one_line(item['task'], 60)}"
        )
    for use in memory["uses"][:_MOST_RUNS]:
        yield Text(
            f"  {use['effect']:<9} run {use['run_id'][:SHORT_ID]}  {one_line(use['task'], 60)}", "cyan"
        )
