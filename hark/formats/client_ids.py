"""The ids of a coding client's runs and steps. Hooks and importers agree on them, so nothing counts twice.

| Client        | Session      | Turn                        | Step                       |
|---------------|--------------|-----------------------------|----------------------------|
| `claude-code` | `session_id` | `prompt_id`                 | `tool_use_id`              |
| `codex`       | `session_id` | `turn_id`                   | `call_id`                  |
| `gemini-cli`  | `session_id` | `counted_id` of the prompt  | `counted_id` of the call   |
| `opencode`    | `sessionID`  | the user's message's `id`   | `callID`                   |
"""

import hashlib
import json

CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode")


def run_id(client: str, session: str, turn: str) -> str:
    """The UUID of one prompt's run."""
    text = hashlib.sha256(f"{client}\n{session}\n{turn}".encode(errors="replace")).hexdigest()
    return f"{text[:8]}-{text[8:12]}-4{text[13:16]}-8{text[17:20]}-{text[20:32]}"


def counted_id(subject: object, earlier: int) -> str:
    """For a client that gives no ids: a prompt's stripped text, or a call as `[tool, arguments]`.

    `earlier` counts the same prompt before it in the session, or the same call before it in the run.
    """
    return f"{hashlib.sha256(json.dumps(subject, sort_keys=True).encode()).hexdigest()[:24]}-{earlier}"
