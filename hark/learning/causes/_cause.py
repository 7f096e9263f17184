"""What a cause consists of."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property

from hark.domain.runs import FailureKind
from hark.learning.calls import Reading
from hark.learning.parts import Facet

# What a pattern may hold in capitals. NAME is the subject, with or without quotes.
_SHORTHANDS = {
    "NAME": (
        r"""(?:\\?['"`\u2018\u201c](?P<quoted>[^'"`\u2019\u201d]{1,200}?)\\?['"`\u2019\u201d]"""
        r"""|(?P<bare>[^\s'"`,;:()]{1,200}+(?::(?://|(?=[a-z]))[^\s'"`,;()]{0,199}[\w/])?+))"""
    ),
    "ABSENT": (
        r"(?:(?:was |is |could |can)?not (?:be )?found|does(?: not|n't) exist"
        r"|is not installed|is missing)"
    ),
}
_NO_SUBJECT = re.compile(
    r"(?i)\W?|\w*error|it|an?|any|the|was|is|or|to|for|connect|open|[45]\d\d|E(?:NOENT|ACCES)"
)


class Rank(IntEnum):
    """Where two causes fit a line, the earlier rank wins."""

    NOT_RUN = auto()
    OWN_WORK = auto()
    PASSING = auto()
    DENIED = auto()
    SPECIFIC = auto()
    GENERAL = auto()
    VAGUE = auto()
    LAST = auto()


class Teaches(Enum):
    NOTHING = auto()
    # A warning only where runs keep curing it alike.
    CURES = auto()
    # What works after it may be a way round.
    DEAD_ENDS = auto()
    BOTH = auto()


@dataclass(frozen=True)
class Cause:
    kind: FailureKind
    rank: Rank
    # In Hark's own words, for places where an error's text must not go.
    says: str
    # Regular expressions for the error line. Case is ignored.
    patterns: tuple[str, ...] = ()
    # A regular expression for an HTTP status, a SQLSTATE, an errno name or `exit N`.
    codes: str = ""
    # The parts of a call that its subject can be, likeliest first.
    about: tuple[Facet, ...] = ()
    teaches: Teaches = Teaches.BOTH
    # It is about one machine, and says nothing of another.
    local: bool = False
    # It comes from how the program is called, whatever the operands.
    general: bool = False
    # What sort of thing a client can look for: program, path, module or table.
    missing: str = "other"
    # A further test, of the call and the subject.
    only_if: Callable[[Reading, str], bool] | None = None
    # Error lines, each with its subject. The tests read them.
    examples: Mapping[str, str | None] = field(default_factory=dict)

    @cached_property
    def _named(self) -> list[re.Pattern[str]]:
        texts = (text for text in self.patterns if "NAME" in text)
        return [re.compile(_expanded(text), re.I) for text in texts]

    @cached_property
    def _phrases(self) -> re.Pattern[str]:
        texts = [text for text in self.patterns if "NAME" not in text]
        return re.compile(_expanded("|".join(texts) or "(?!)"), re.I)

    def subject_in(self, line: str) -> tuple[str, int] | None:
        """The subject, and where the line has said what it has to say about it."""
        for pattern in self._named:
            if found := pattern.search(line):
                name = found["quoted"] or found["bare"].rstrip(".!?")
                if not _NO_SUBJECT.fullmatch(name):
                    return name, found.end()
        return None

    def is_said_in(self, line: str) -> bool:
        return self._phrases.search(line) is not None

    def has_code(self, code: str) -> bool:
        return bool(self.codes) and re.fullmatch(self.codes, code, re.I) is not None


def _expanded(pattern: str) -> str:
    return re.sub("|".join(_SHORTHANDS), lambda found: _SHORTHANDS[found[0]], pattern)
