"""The contract of an embedder."""

from collections.abc import Sequence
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
