"""The runs of letters and digits that a text is made of, and how one call's stand for another's."""

import re
from collections.abc import Iterable

from hark.learning.calls.arguments import short_hash, vocabulary
from hark.learning.calls.commands import CLUSTER

PIECE = re.compile(r"[^\W_]+")
# In a cure, these mean themselves: NODE_ENV=test is not about the `test` of `npm test`.
_COMMON = vocabulary("test tests dev prod build lint check src lib app main local run config json true false")
_NO_VALUE = r"(?<!\S)(?:--?[a-zA-Z][\w-]*|export|env)(?![^\s=])"


def pieces(*texts: str) -> set[str]:
    return {piece for text in texts for piece in PIECE.findall(text[:4_000])}


def squeezed(word: str) -> str:
    """Without its separators, as 20250606 is 2025-06-06."""
    return "".join(PIECE.findall(word))


def notation(piece: str) -> str:
    """How it writes its number: `#s` for 30s, and `PT#H` for PT2H. Empty for any other piece."""
    found = re.fullmatch(r"([a-zA-Z]{0,2})\d+([a-zA-Z]{0,3})", piece)
    return f"{found[1]}#{found[2]}" if found and not piece.isdigit() else ""


def is_renotated(old: str, new: str) -> bool:
    """The same number, with letters put round it."""
    is_kept = re.search(rf"(?i)(?<!\d){re.escape(old)}(?!\d)", new) if notation(new) else None
    return is_kept is not None and not old.isalpha() and len(new) > len(old)


def is_padded(old: str, new: str) -> bool:
    return old.isdigit() and old != new == old.zfill(len(new))


def likeness(one: str, other: str) -> float:
    from difflib import SequenceMatcher  # not on the way of a cold start's check

    return SequenceMatcher(None, one[-80:].lower(), other[-80:].lower()).ratio()


def without_extension(word: str) -> str:
    return re.sub(r"\.[a-z]{1,4}$", "", word)


def stem(path: str) -> str:
    """The same for a file in another folder, with another extension, or as a package."""
    return re.sub(r"(?:/index|/__init__)?\.[a-zA-Z]{1,4}$", "", path.rstrip("/")).rpartition("/")[2]


def way_between(old: str, new: str) -> str:
    """Equal for cures that bring in the same words, whatever calls they were made to.

    Runs spell an option in several ways, and add others in passing. So where a cure brings in a value, that
    alone counts.
    """
    before, after = _marks(old), _marks(new)
    joined = (after - before) & {squeezed(word) for word in re.findall(r"\d+(?:[-/.:]\d+)+", old[:4_000])}
    added, gone = after - before - joined, before - after
    if added and {mark.lower() for mark in added} <= {mark.lower() for mark in before} | {"-"}:
        return short_hash("case")
    added = added & _marks(re.sub(_NO_VALUE, " ", new[:4_000])) or added
    added = {_without_own_number(mark, gone) for mark in added}
    if joined and not added:
        return short_hash("joined")
    more = (sign for sign in set(re.sub(r"[\w\s]", "", new)) if new.count(sign) > old.count(sign))
    signs = {sign.replace('"', "'") for sign in more}
    return short_hash(*sorted(added or signs - {",", ";"} or signs or gone))


def _without_own_number(mark: str, gone: set[str]) -> str:
    if any(is_padded(each, mark) for each in gone):
        return "0" * len(mark)
    return notation(mark) if any(is_renotated(each, mark) for each in gone) else mark


def way_of_renaming(wrong: str, right: str) -> str:
    """A name that only gains a prefix or a suffix shows the way for other names."""
    return way_between(wrong if pieces(wrong) < pieces(right) else "", right)


def _marks(text: str) -> set[str]:
    words = text.split()[:400]
    letters = {f"-{letter}" for word in words if CLUSTER.match(word) for letter in word[1:]}
    letters.update(word for word in words if re.fullmatch(r"-[a-zA-Z]", word))
    return letters | pieces(*(word for word in words if not re.fullmatch(r"-[a-zA-Z]{1,4}", word)))


class Bindings:
    """What the new call has where the earlier one had its own operands."""

    def __init__(self, pairs: Iterable[tuple[str, str]], old: str, now: str) -> None:
        self._values: dict[str, str] = {}
        for before, after in pairs:
            olds, nows = PIECE.findall(before), PIECE.findall(after)
            if before != after and before:
                # 7.5 without its point is not what 12.50 is.
                if _decimals(before) == _decimals(after):
                    self._values[squeezed(before)] = squeezed(after)
                self._values[before] = after
                self._values.update(
                    zip(olds, nows, strict=True) if len(olds) == len(nows) else _cores(before, after)
                )
        self._foreign = pieces(old) - pieces(now) - _COMMON
        self._values = {
            before: after
            for before, after in self._values.items()
            if before != after and before not in _COMMON
        }

    def binds(self, text: str) -> bool:
        return text in self._values

    def applied(self, text: str) -> str | None:
        """None if something of the earlier task would be left in it."""
        names = "|".join(map(re.escape, sorted(self._values, key=len, reverse=True))) or "(?!)"
        split = re.split(rf"(?<![^\W_])({names})(?![^\W_])", text)
        if not self._foreign.isdisjoint(pieces(*split[::2])):
            return None
        split[1::2] = [self._values[name] for name in split[1::2]]
        return "".join(split)


def _decimals(word: str) -> int:
    return len(word.partition(".")[2]) if re.fullmatch(r"\d+(?:\.\d+)?", word) else 0


def _cores(before: str, after: str) -> list[tuple[str, str]]:
    """What is left of each, less the pieces with which both begin and end."""
    one, other = list(PIECE.finditer(before)), list(PIECE.finditer(after))
    for end in (-1, 0):
        while min(len(one), len(other)) > 1 and one[end][0] == other[end][0]:
            del one[end], other[end]
    if not one or not other:
        return []
    return [(before[one[0].start() : one[-1].end()], after[other[0].start() : other[-1].end()])]
