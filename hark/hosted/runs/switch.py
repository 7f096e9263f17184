"""The kill switch. While it is off, no hosted run starts; evidence stays readable."""

from typing import Protocol


class Switch(Protocol):
    def is_paused(self) -> bool:
        """True also when the switch cannot be read."""

    def set_paused(self, paused: bool) -> None: ...
