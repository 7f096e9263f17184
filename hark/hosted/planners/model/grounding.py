"""Finds the figures and names in an answer, and says which of them its evidence does not contain."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

_CITATION = re.compile(
    r"(?i)\bsteps?[ ]#?\d{1,5}(?:(?:, ?|,? and | ?& ?| to |[-\u2013])#?\d{1,5}(?!\w|[.,]\d))*\b"
)
_LIST_MARKER = re.compile(r"(?m)^[ \t]{0,8}\d{1,2}[.)] ")
_GROUPED = r"\d{1,3}(?:,\d{3}){1,9}(?!\d)(?:\.\d{1,40})?"
_PLAIN = r"\d{1,40}(?:\.\d{1,40})?(?:[eE][-+]?\d{1,2}(?!\w))?"
_SCALES = {"k": 3, "thousand": 3, "M": 6, "million": 6, "billion": 9, "%": -2, "percent": -2}
_FIGURE = re.compile(rf"(?<![\w])({_GROUPED}|{_PLAIN})(?: ?(%|(?:{'|'.join(_SCALES)})\b))?")
_TOKEN = re.compile(r"/?\w+(?:[./:-]\w+)*")
_QUANTITY = re.compile(r"[\d.]+(?:[eE][-+]?\d+)?(?:[-/][\d.]+)?(?:-?[a-zA-Zµ]{1,7}(?:/[a-z]+)?)?")
_QUOTED = re.compile(r"""`([^`\s]{1,200})`|"([^"\s]{1,200})"|(?<!\w)'([^'\s]{1,200})'(?!\w)""")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(:\d\d)?")
_KEYWORDS = re.compile(
    "ANALYZE|VACUUM|EXPLAIN|REINDEX|CONCURRENTLY|SELECT|INSERT|UPDATE|DELETE|COMMIT|ROLLBACK|WHERE|JOIN|LIMIT"
    "|OFFSET|LIKE|NULL"
)
_THINGS = "(?:table|column|database|schema|module|package|role|branch)"
_NAMED_THING = re.compile(
    rf"\b[Tt]he ([a-z]+) {_THINGS}\b(?! scan| stat)"
    rf"|\b(?i:{_THINGS}) ([a-z]+)(?=[,.;:)]| has\b| lacks\b| is\b)"
)
# Ordinary words that stand where a name could.
_NOT_NAMES = re.compile(
    r"\w+(?:ed|ly|able|ing|est)|\w{1,2}|same|whole|entire|full|large|larger|big|small|smaller|main|other|inner"
    r"|outer|first|second|last|target|source|relevant|right|left|wrong|correct|current|filter|join|lookup"
    r"|search|scans?|statistics|sizes?|names?|rows?|locks?|types?|that|which|and|but|also|itself|here|there"
    r"|now|again|alone|only|instead|exists?|slow|new|old|key|index|indexes|bloat|access|level|data|values?"
)
_ORDINARY = re.compile(r"(?i)e\.g|i\.e|postgresql|cockroachdb|mysql|github|gitlab|[kmgt]ib|macos")


def cited_steps(text: str) -> list[int]:
    """Reads "step 2", "steps 1, 3 and 4" and "steps 1-3"."""
    steps: list[int] = []
    for citation in _CITATION.findall(text):
        parts = re.findall(r"(\d+)(?:(?: to |[-\u2013])#?(\d+))?", citation)
        # In "step 2, 300 rows were read", the second number is a figure.
        for first, last in parts if citation[4] in "sS" else parts[:1]:
            steps += [int(first), *range(int(first) + 1, min(int(last or first), int(first) + 50) + 1)]
    return steps


class Sources:
    """What some steps say: their arguments and output."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._text = "\n".join(piece for text in texts for piece in _pieces(text)).casefold()
        # A timestamp also shows its date and its time.
        self._text += "".join(
            f"\n{day} {minute} {day}t{minute}z {minute}{second} {day}t{minute}{second}z"
            for day, minute, second in _TIMESTAMP.findall(self._text)
        )
        self._words = set(re.findall(r"\w+", self._text))
        # Read both ways, since 1,234 is one number in a report and two in a CSV file.
        spellings = re.findall(rf"(?<!\w){_GROUPED}", self._text) + re.findall(
            rf"(?<!\w){_PLAIN}", self._text
        )
        self._numbers = {_decimal(spelling) for spelling in spellings}

    def lacks_figures(self, text: str) -> list[str]:
        """A figure may be rounded, scaled ("1.2 million") or a percentage, but not computed or converted."""
        prose = _TOKEN.sub(lambda token: " " if _is_code(token[0]) else token[0], _without_citations(text))
        lacking = (match for match in _FIGURE.finditer(prose) if not self._has_figure(match[1], match[2]))
        return list(dict.fromkeys(match[0] for match in lacking))

    def lacks_names(self, text: str) -> list[str]:
        """Names are quoted words, words like code, and words as in "the invoices table"."""
        prose = _without_citations(text)
        names = [token for token in _TOKEN.findall(prose) if _is_code(token)]
        names += ["".join(groups).strip(".,;:") for groups in _QUOTED.findall(prose)]
        plain = ("".join(groups) for groups in _NAMED_THING.findall(prose))
        names += [word for word in plain if not _NOT_NAMES.fullmatch(word)]
        return [
            name for name in dict.fromkeys(names) if not (_KEYWORDS.fullmatch(name) or self.has_name(name))
        ]

    def has_name(self, name: str) -> bool:
        """`public.orders` and `orders(email)` may be put together from parts; 10.0.0.1 and paths may not."""
        name = name.casefold()
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self._text):
            return True
        parts = re.findall(r"[\w/-]*\w", name)
        return not any(part.isdigit() for part in parts) and all(part in self._words for part in parts)

    def _has_figure(self, spelling: str, scale: str | None) -> bool:
        figure = _decimal(spelling)
        half_unit = Decimal(5).scaleb(int(figure.as_tuple().exponent) - 1)
        # "12%" is 12 or 0.12 in the evidence, but "12 million" is never 12.
        powers = [0] if scale is None else [_SCALES[scale], *([0] if _SCALES[scale] < 0 else [])]
        if scale and self.has_name(f"{spelling}{scale}"):
            return True
        return any(
            abs(number.scaleb(-power) - figure) <= half_unit for power in powers for number in self._numbers
        )


def leaves(value: Any) -> list[Any]:
    """The strings and numbers of a JSON value."""
    if isinstance(value, (dict, list)):
        return [
            leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)
        ]
    return [] if value is None or isinstance(value, bool) else [value]


def _pieces(text: str) -> list[str]:
    # JSON escapes hide the start of a word ("\norders") and whole non-ASCII names.
    try:
        return [text, *(leaf for leaf in leaves(json.loads(text)) if isinstance(leaf, str))]
    except (ValueError, RecursionError):
        return [text]


def _without_citations(text: str) -> str:
    def keep_figures(citation: re.Match[str]) -> str:
        return " " if citation[0][4] in "sS" else re.sub(r"^\D+\d+(?:[-\u2013]\d+)?", " ", citation[0])

    return _CITATION.sub(keep_figures, _LIST_MARKER.sub(" ", text))


def _is_code(token: str) -> bool:
    if _ORDINARY.fullmatch(token) or (_QUANTITY.fullmatch(token) and token.count(".") <= 1):
        return False
    if re.fullmatch(r"[a-zA-Z]+-\d+", token) and token.split("-")[0].lower() in {"top", "n"}:
        return False
    return re.search(r"_|\d|\w\.\w|[a-z][A-Z][a-z]|^/\w+/", token) is not None


def _decimal(spelling: str) -> Decimal:
    return Decimal(spelling.replace(",", ""))
