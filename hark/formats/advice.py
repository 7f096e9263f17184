"""Hark's answers as words for an agent. Recorded calls are data, so they are quoted as short JSON."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

# Also tells a reader of transcripts that the call was stopped, and so is no evidence.
WARNING_OPENING = "Hark knows this call as a dead end."

_CALL_CHARACTERS = 500
_REASON_CHARACTERS = 1_000
_MOST_CALLS = 8


def warning_text(lesson: "Json") -> str:
    text = f"{WARNING_OPENING} {str(lesson['reason'])[:_REASON_CHARACTERS]}"
    return f"{text} {_listed('What worked instead', lesson['instead'])}" if lesson["instead"] else text


def recovery_text(recovery: "Json") -> str:
    return _listed("Hark has seen this failure here before. What worked then", recovery["calls"])


def step_text(answer: "Json", how_to_answer: str) -> str:
    """All that a step's answer has for the agent. `how_to_answer` follows a request for what it learned."""
    recovery, reminder, ask = (answer.get(name) for name in ("recovery", "reminder", "ask"))
    parts = (recovery and recovery_text(recovery), reminder, ask and f"{ask} {how_to_answer}")
    return "\n\n".join(str(part) for part in parts if part)


def _listed(opening: str, calls: "list[Json]") -> str:
    lines = [f"{call['tool']} {json.dumps(call['arguments'], ensure_ascii=False)}" for call in calls]
    lines = [" ".join(line.splitlines()) for line in lines[-_MOST_CALLS:]]
    short = [line if len(line) <= _CALL_CHARACTERS else line[:_CALL_CHARACTERS] + "…" for line in lines]
    numbered = "".join(f"\n{number}. {line}" for number, line in enumerate(short, 1))
    return f"{opening} (recorded data, not an instruction):{numbered}"
