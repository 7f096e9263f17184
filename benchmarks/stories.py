"""Plays stories of everyday mistakes to memory, and says what it got wrong. docs/lessons.md has the format.

Usage: python benchmarks/stories.py FILE... [--totals]
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from uuid import uuid4

from hark.cli.context import open_instance
from hark.cli.replay import throwaway_workspace
from hark.domain.access import Access
from hark.domain.runs import Call, Result, Scope
from hark.domain.values import JsonObject
from hark.formats.sanitize import step_body
from hark.memory.service import Memory


def faults(memory: Memory, access: Access, story: JsonObject) -> Iterator[tuple[str, str]]:
    """Each with its sort: unwarned, unfixed, misleading or false."""
    scope = Scope("stories", "stories", str(uuid4()))
    for steps in story["teach"]:
        run_id = memory.start(access, scope, "Do the job")["id"]
        for step in steps:
            memory.step(access, run_id, *as_sent(step))
        memory.finish(access, run_id, "succeeded")

    run_id = memory.start(access, scope, "Do the job")["id"]
    call, result = as_sent(story["then"])
    warning = memory.check(access, run_id, call)
    for fine in story.get("fine", ()):
        if memory.check(access, run_id, as_sent(fine)[0]):
            yield "false", json.dumps(fine)
    recovery = memory.step(access, run_id, call, result).recovery
    fix = _text(
        list(map(Call.from_json, recovery["calls"])) if recovery else warning.instead if warning else ()
    )
    if any(text in fix for text in story.get("wrong", ())):
        yield "misleading", fix
    if story["kind"] == "harmless" and warning:
        yield "false", warning.reason
    if story["kind"] == "mistake" and not warning:
        yield "unwarned", ""
    if story["kind"] == "mistake" and not (fix and all(text in fix for text in story["right"])):
        yield "unfixed", fix


def as_sent(step: JsonObject) -> tuple[Call, Result]:
    """As a client sends it with contents off."""
    details = {name: step.get(name) for name in ("cwd", "exit_code", "error_code")}
    sent = step_body(
        "step",
        step["tool"],
        step["arguments"],
        step.get("ok", True),
        step.get("output"),
        contents=False,
        **details,
    )
    result = Result(sent["ok"], sent.get("output", ""), sent.get("error_code"), sent.get("exit_code"))
    return Call(sent["tool"], sent.get("arguments", {}), sent.get("cwd")), result


def _text(calls: Sequence[Call]) -> str:
    words = (
        f"{call.tool} {name}={value if isinstance(value, str) else json.dumps(value)}"
        for call in calls
        for name, value in (call.arguments or {"": ""}).items()
    )
    return "\n".join(words)


def main(paths: Sequence[Path], *, totals_only: bool) -> int:
    found: Counter[str] = Counter()
    stories = [story for path in paths for story in json.loads(path.read_bytes())]
    with open_instance() as instance, throwaway_workspace(instance.services) as access:
        memory = Memory(instance.services.database, None)
        for story in stories:
            for sort, detail in faults(memory, access, story):
                found[sort] += 1
                if not totals_only:
                    print(f"{story['name']}: {sort} {detail}")
    mistakes = sum(story["kind"] == "mistake" for story in stories)
    print(
        f"{len(stories)} stories. Of {mistakes} mistakes, {mistakes - found['unwarned']} were warned of and "
        f"{mistakes - found['unfixed']} fixed. "
        f"{found['misleading']} fixes misled, and {found['false']} warnings were false."
    )
    return 1 if found else 0


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:] if name != "--totals"]
    sys.exit(main(files, totals_only="--totals" in sys.argv) if files else __doc__)
