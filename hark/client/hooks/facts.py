"""States a fact for a run that hooks have open, with the terms of it that the run's local output holds."""

import hashlib
import json
import os
import shlex
import sys
from contextlib import suppress

from hark.client.hooks.records import Session
from hark.client.outbox import Outbox
from hark.domain import limits
from hark.domain.errors import BadInput
from hark.formats.repositories import repository_root
from hark.formats.sanitize import present, sanitized_text
from hark.formats.terms import terms_seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

# An agent's sandbox may have no network and no way to write to HARK_HOME. The hook that reads this has both.
_UNDELIVERED = "Noted for Hark, which will store it: "
# What clients call the session in their agent's shell.
_SESSION_VARIABLES = ("CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID")


def how_to_answer() -> str:
    return (
        f"To answer, run `{remember_command()} 'TEXT'` once, before your final message, "
        "or call Hark's `remember` tool if you have it. Then go on with your task."
    )


def remember_command() -> str:
    """With this Hark's whole path, since the agent's PATH may not have it."""
    program = os.path.abspath(sys.argv[0])  # noqa: PTH100
    return shlex.join(
        [*([program] if program.endswith("/hark") else [sys.executable, "-P", "-m", "hark"]), "remember"]
    )


def open_run(cwd: str) -> tuple[str, Session]:
    """That of the agent whose shell this is, or else of the last to start one or be asked here."""
    own = [Session(os.environ[name]) for name in _SESSION_VARIABLES if os.environ.get(name)]
    for session in [*own, Session.last_in(repository_root(cwd))]:
        if session and (run_id := session.open_run()):
            return run_id, session
    raise BadInput(
        "No connected agent has a run open in this repository, and a fact belongs to a run. "
        "`hark note` leaves a statement without one."
    )


def fact_body(session: Session, text: str, replaces: str | None = None) -> "Json":
    if not text.strip():
        raise BadInput("The fact is empty. Say what the next run should know.")
    text = sanitized_text(text.strip(), limits.SUMMARY_CHARACTERS)
    # The same id for the same words, so that the command and the hook after it state them once.
    fact_id = hashlib.sha256(f"{text}\n{replaces}".encode()).hexdigest()[:32]
    return present(id=fact_id, text=text, replaces=replaces, seen=terms_seen(text, [session.outputs()]))


def undelivered_line(body: "Json") -> str:
    return _UNDELIVERED + json.dumps(present(text=body["text"], replaces=body.get("replaces")))


def state_undelivered(outbox: Outbox, session: Session, run_id: str, output: str) -> str:
    """Sends what a `hark remember` could only print. Gives the rest of its call's output."""
    lines = output.split("\n")
    for line in lines:
        if line.startswith(_UNDELIVERED):
            with suppress(ValueError, TypeError, AttributeError):
                outbox.send(run_id, "fact", fact_body(session, **json.loads(line.removeprefix(_UNDELIVERED))))
    return "\n".join(line for line in lines if not line.startswith(_UNDELIVERED))
