"""`hark hook CLIENT`: one event on standard input, at most one JSON object on standard output.

It runs around every tool call, so nothing that it loads may import typing, dataclasses, pathlib or logging.
"""

import json
import sys
from contextlib import suppress

from hark.client.hooks.clients import translator
from hark.client.hooks.flow import Hook, Options
from hark.client.hooks.records import Health
from hark.domain.errors import BadInput


def main(argv: list[str], client: str = "claude-code") -> int:
    """Always 0, as 2 would block the call. It is silent about its own trouble, which `hark status` shows."""
    health = Health()
    try:
        options = _options(client, argv)
        payload = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
        if not isinstance(payload, dict):
            raise BadInput("The hook's input is not a JSON object.")
        translate = translator(client)
        answers = [Hook(event, options, health).answer() for event in translate.events(payload)]
        if text := "\n\n".join(answer.text for answer in answers if answer.text):
            reply = translate.reply(payload, text, denies=any(answer.denies for answer in answers))
            print(json.dumps(reply), flush=True)
    except Exception as error:
        with suppress(Exception):
            health.note_trouble(error)
    return 0


def _options(client: str, argv: list[str]) -> Options:
    options = Options(client)
    words = iter(argv)
    for word in words:
        name, has_value, value = word.partition("=")
        if word == "--block":
            options.block = True
        elif word == "--contents":
            options.contents = True
        elif name == "--environment":
            options.environment = value if has_value else next(words, "")
        else:
            raise BadInput(f"The hook has no option {name}. Run `hark connect {client}` again.")
    return options
