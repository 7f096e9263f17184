"""One module a client. Its `events` reads what the client sent, and its `reply` words the answer for it."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from hark.client.hooks.events import Event

    class Translator(Protocol):
        def events(self, payload: dict[str, Any]) -> list[Event]: ...

        def reply(self, payload: dict[str, Any], text: str, *, denies: bool) -> dict[str, Any]: ...


def translator(client: str) -> "Translator":
    return import_module(f"{__name__}.{client.replace('-', '_')}")
