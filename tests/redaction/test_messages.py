"""Errors are redacted on their way to an answer or a log, which must not eat Hark's own words."""

import ast
from pathlib import Path

from hark.redaction import redact

ROOT = Path(__file__).parents[2]
# These speak to a terminal, as they are.
UNREDACTED = ("cli", "client")


def wording(text):
    if isinstance(text, ast.JoinedStr):
        return "".join(
            part.value if isinstance(part, ast.Constant) else "HARK_SOME_NAME" for part in text.values
        )
    return text.value if isinstance(text, ast.Constant) and isinstance(text.value, str) else ""


def raised_messages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            yield from map(wording, node.exc.args)


def test_no_error_message_is_taken_for_a_secret():
    paths = [path for package in ("hark", "handler") for path in (ROOT / package).rglob("*.py")]
    served = [path for path in paths if path.relative_to(ROOT).parts[1] not in UNREDACTED]
    messages = [message for path in served for message in raised_messages(path)]
    assert len(messages) > 100
    assert [redact(message) for message in messages if redact(message) != message] == []
