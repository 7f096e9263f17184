"""OpenCode's sessions, from its SQLite database or `opencode export`. A subagent's is a run of its own."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from hark.domain.recordings import RecordedRun
from hark.domain.runs import Result
from hark.domain.values import JsonObject
from hark.formats.client_outputs import OPENCODE_NEVER_RAN
from hark.formats.importers.reader import Reader
from hark.formats.importers.sessions.turns import Project, Turn
from hark.formats.importers.values import (
    arguments_of,
    exit_code_of,
    name_in,
    object_in,
    objects_in,
    structure_in,
    text_of,
)


class OpenCode(Reader):
    def recognises(self, record: JsonObject) -> bool:
        return "directory" in object_in(record.get("info")) and isinstance(record.get("messages"), list)

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        session, project = name_in(record["info"], "id") or "", Project(name_in(record["info"], "directory"))
        turns = [Turn("opencode", session, "", project)]
        for message in objects_in(record["messages"]):
            info, parts = object_in(message.get("info")), objects_in(message.get("parts"))
            if info.get("role") == "user" and (prompt := _prompt_in(parts)):
                at = self.time_in(object_in(info.get("time")), "created")
                turns.append(Turn("opencode", session, name_in(info, "id") or prompt, project, prompt, at))
            for part in parts:
                self._add(turns[-1], part)
        return (turn.as_run(self.source) for turn in turns if turn.steps)

    def _add(self, turn: Turn, part: JsonObject) -> None:
        tool, call_id, state = name_in(part, "tool"), name_in(part, "callID"), object_in(part.get("state"))
        if tool and call_id and state.get("status") in ("completed", "error"):
            arguments = arguments_of(state.get("input"))
            call = turn.call(tool, arguments, name_in(arguments, "workdir"))
            turn.add(call_id, call, _result(state), self.time_in(object_in(state.get("time")), "end"))


def exported_sessions(database: Path) -> Iterator[JsonObject]:
    """Each session as `opencode export` gives it. The database also holds logins, which are never read."""
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        listed = "SELECT id, directory FROM session ORDER BY time_created, id"
        for session, directory in connection.execute(listed).fetchall():
            messages: dict[str, Any] = {
                id_: {"info": {**object_in(structure_in(str(data))), "id": id_}, "parts": []}
                for id_, data in connection.execute(
                    "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", [session]
                )
            }
            parts = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
            for message_id, data in connection.execute(parts, [session]):
                if message_id in messages:
                    messages[message_id]["parts"].append(structure_in(str(data)))
            yield {"info": {"id": session, "directory": directory}, "messages": list(messages.values())}


def _prompt_in(parts: list[JsonObject]) -> str:
    typed = (part for part in parts if part.get("type") == "text" and not part.get("synthetic"))
    prompt = "\n".join(text_of(part.get("text")) for part in typed).strip()
    # `opencode run` puts quotes round an argument that has spaces.
    return prompt[1:-1] if prompt.count('"') == 2 and prompt[0] == prompt[-1] == '"' else prompt


def _result(state: JsonObject) -> Result:
    metadata = object_in(state.get("metadata"))
    failed = state["status"] == "error"
    # Hark's plugin adds its advice to the output.
    text = text_of(state.get("error" if failed else "output")).partition("\n\n<hark>")[0]
    if failed:
        return Result(
            False, text, unknown=text.startswith(OPENCODE_NEVER_RAN) or metadata.get("interrupted") is True
        )
    if "exit" not in metadata:
        return Result(True, text)
    # A command is `completed` whatever its exit code, and has none if it was stopped.
    exit_code = exit_code_of(metadata["exit"])
    return Result(exit_code == 0, text, exit_code=exit_code, unknown=exit_code is None)
