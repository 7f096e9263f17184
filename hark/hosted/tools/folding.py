"""Shortens output that says one thing many times, so that the rare thing beside it is not cut."""

import re
from collections import Counter

_KEPT = 3


def fold(pattern: str, text: str) -> str:
    """Of matches with the same groups, the first few stay, and a line after them counts the rest."""
    totals = Counter(match.groups() for match in re.finditer(pattern, text, re.MULTILINE))
    seen: Counter[tuple[str, ...]] = Counter()

    def kept(match: re.Match[str]) -> str:
        seen[match.groups()] += 1
        number, more = seen[match.groups()], totals[match.groups()] - _KEPT
        if number == _KEPT and more:
            return f"{match[0].rstrip()}\n[{more} more alike]\n"
        return match[0] if number <= _KEPT else ""

    return re.sub(pattern, kept, text, flags=re.MULTILINE)
