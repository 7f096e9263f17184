"""The contract of an embedder."""

from collections.abc import Callable, Sequence
from typing import Protocol


class Embedder(Protocol):
    @property
    def space(self) -> str:
        """Names the model and everything else that shapes its vectors. Spaces are never compared."""

    @property
    def default_threshold(self) -> float:
        """The least similarity to recall at, until `hark calibrate` stores another."""

    @property
    def calibrated(self) -> bool:
        """Whether the default threshold was measured for this space."""

    def embed(self, text: str, timeout: float) -> Sequence[float]:
        """A unit vector of 256 finite numbers. Raises `Unavailable` for any failure."""

    def prepare(self, progress: Callable[[str], None]) -> None:
        """Do any one-off download now, ahead of the first request, telling `progress` about it in words.

        Quick and silent when there is nothing to fetch. Raises `Unavailable`. Calling it is optional.
        """
        return
