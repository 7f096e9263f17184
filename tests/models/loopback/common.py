import json
import random
from dataclasses import dataclass, field

KEY = "dummy0123456789"


class Refusal(Exception):
    def __init__(self, status, body, headers=None, *, violation=True):
        self.status, self.body, self.headers, self.violation = status, body, headers or {}, violation


@dataclass
class Shown:
    """A request, in the same shape whichever service received it."""

    model: str
    request: dict
    tools: list = field(default_factory=list)
    system: str = ""
    # The opening, then each tool result and remark.
    heard: list = field(default_factory=list)

    @property
    def turn(self):
        return len(self.heard) - 1

    @property
    def tokens(self):
        return len(json.dumps(self.request)) // 4


@dataclass
class Say:
    calls: list = field(default_factory=list)
    text: str = ""
    tokens: int = 20


def vector_of(text, dimensions):
    """Texts that share words come out near each other."""
    total = [0.0] * dimensions
    for word in text.lower().split():
        draw = random.Random(word)
        total = [value + draw.gauss(0, 1) for value in total]
    return total
