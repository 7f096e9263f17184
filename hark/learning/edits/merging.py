"""A three-way merge: makes in `now` the change that turned `old` into `new`.

Where both touched the same word, it looks inside the word. Where they still conflict, it gives None.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from hark.learning.calls import Word
from hark.learning.calls.commands import CLUSTER
from hark.learning.edits.pieces import (
    Bindings,
    is_padded,
    is_renotated,
    likeness,
    pieces,
    squeezed,
    without_extension,
)

_MOST_TOKENS = 200
# Ever finer ways to split a word.
ATOMS = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*|\w+(?:[.-]\w+)*|\S")
_PIECES = re.compile(r"[^\W_]+|\S")
_RUNS = re.compile(r"\d+|[^\W\d_]+|\S")
_NUMBER = re.compile(r"\d{1,15}(?:\.\d+)?")
_OPTION = re.compile(r"--?[a-zA-Z]")


class Text(NamedTuple):
    source: str
    tokens: Sequence[Word]

    @property
    def texts(self) -> list[str]:
        return [token.text for token in self.tokens]

    def gap_before(self, place: int) -> str:
        is_inside = 0 < place < len(self.tokens)
        return " " if is_inside and self.tokens[place - 1].end < self.tokens[place].start else ""


class _Conflict(Exception):
    pass


def rewrite(old: str, new: str, now: str) -> str | None:
    """For a word, a value or a statement."""
    if now == old:
        return new
    if old.lower() == new.lower() and new in (old.upper(), old.lower(), old.capitalize()):
        return now.upper() if new.isupper() else now.lower() if new.islower() else now.capitalize()
    if is_padded(old, new):
        return now.zfill(len(new)) if now.isdigit() else None
    if all(_NUMBER.fullmatch(text) for text in (old, new, now)):
        # A limit: it applies to any number on the same side of it.
        return new if (float(old) - float(new)) * (float(now) - float(new)) > 0 else None
    if CLUSTER.match(max(old, new, now, key=len)) and all(text[:1] == "-" for text in (old, new, now)):
        return _in_cluster(old, new, now)
    if (
        "://" in old
        and "?" in old + new + now
        and all(re.fullmatch(r"\S+", text) for text in (old, new, now))
    ):
        return _in_url(old, new, now)
    is_number = is_renotated(old, new) and _form(old) == _form(now)
    for splitter in (_RUNS,) if is_number else (ATOMS, _PIECES):
        split = [
            Text(text, [Word(it[0], *it.span()) for it in splitter.finditer(text)])
            for text in (old, new, now)
        ]
        if max(len(split[0].tokens), len(split[1].tokens)) > 1:
            return Merge(split[0], split[1], split[2]).result()
    return None


def _form(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", text))


def _in_cluster(old: str, new: str, now: str) -> str | None:
    gone, added = (sorted(set(one) - set(other), key=one.index) for one, other in ((old, new), (new, old)))
    if not set(gone) <= set(now):
        return None
    changed = now.replace(gone[0], "".join(added)) if gone else "-" + "".join(added) + now[1:]
    return "".join(dict.fromkeys(letter for letter in changed if letter not in gone)).rstrip("-")


def _in_url(old: str, new: str, now: str) -> str | None:
    """A query's parameters go by name, in whatever order they stand."""
    split = [text.strip("'\"").partition("?") for text in (old, new, now)]
    paths = [path for path, _, _ in split]
    before, after, asked = (
        dict(pair.partition("=")[::2] for pair in query.split("&") if pair) for _, _, query in split
    )
    path = paths[2] if paths[0] == paths[1] else rewrite(*paths)
    bindings = Bindings(
        [(paths[0], paths[2]), *((before[name], asked[name]) for name in before.keys() & asked)], old, now
    )
    values: dict[str, str | None] = {
        name: value for name, value in asked.items() if name in after or name not in before
    }
    for name, value in after.items():
        if name not in before:
            values.setdefault(name, bindings.applied(value))
        elif value != before[name]:
            values[name] = rewrite(before[name], value, asked[name]) if name in asked else None
    if path is None or None in values.values():
        return None
    url = "?".join(filter(None, (path, "&".join(f"{name}={value}" for name, value in values.items()))))
    # An & that the cure adds must not reach a shell bare.
    quote = next((text[0] for text in (now, new) if text[0] in "'\""), "")
    return f"{quote}{url}{quote}"


class Merge:
    """`elsewhere` is whatever else the cure says, to which it may have moved an operand."""

    def __init__(self, old: Text, new: Text, now: Text, elsewhere: str = "") -> None:
        self.old, self.new, self.now = (
            Text(text.source, text.tokens[:_MOST_TOKENS]) for text in (old, new, now)
        )
        self.is_whole = len(old.tokens) <= _MOST_TOKENS >= len(new.tokens) and bool(old.tokens and now.tokens)
        self.last = now.tokens[-1:]
        self.places = _aligned(self.old.texts, self.now.texts)
        pairs = ((self.old.texts[one], self.now.texts[other]) for one, other in self.places.items())
        operands = " ".join(
            text for text in self.old.texts if not _OPTION.match(text) or "=" in text or " " in text
        )
        self.bindings = Bindings(pairs, operands, " ".join(self.now.texts))
        self.kept = pieces(*self.new.texts, elsewhere)
        self.splices: list[tuple[int, int, str]] = []

    def result(self) -> str | None:
        """All of `now`'s source, with the change made."""
        if not self.is_whole:
            return None
        try:
            for tag, start, end, new_start, new_end in _opcodes(self.old.texts, self.new.texts):
                if tag == "insert":
                    self._insert(start, new_start, new_end)
                elif tag != "equal" and end - start == new_end - new_start:
                    for offset in range(end - start):
                        self._swap(start + offset, new_start + offset)
                elif tag != "equal":
                    self._replace(range(start, end), new_start, new_end)
        except _Conflict:
            return None
        text = self.now.source
        for start, end, inserted in sorted(set(self.splices), reverse=True):
            text = text[:start] + inserted + text[end:]
        return text

    def _brought(self, start: int, end: int) -> str:
        said = (
            self.new.source[self.new.tokens[start].start : self.new.tokens[end - 1].end]
            if end > start
            else ""
        )
        text = self.bindings.applied(said)
        if text is None:
            raise _Conflict
        return text

    def _is_exact(self, place: int) -> bool:
        return (
            place in self.places and self.now.tokens[self.places[place]].text == self.old.tokens[place].text
        )

    def _put(self, place: int, text: str) -> None:
        token = self.now.tokens[place]
        if text or not place:
            following = self.now.tokens[place + 1 :][:1]
            self.splices.append(
                (token.start, following[0].start if following and not text else token.end, text)
            )
        else:
            is_taken = any(end == token.start for _, end, _ in self.splices) and self.now.gap_before(place)
            self.splices.append((token.start if is_taken else self.now.tokens[place - 1].end, token.end, ""))

    def _swap(self, place: int, new_place: int) -> None:
        old, new = self.old.tokens[place].text, self.new.tokens[new_place].text
        if self._is_exact(place):
            # A word that the cure left nowhere goes wherever this call has it.
            is_banned = old not in self.new.texts and old[0].isalpha()
            others = [at for at, text in enumerate(self.now.texts) if text == old and is_banned]
            for at in others or [self.places[place]]:
                self._put(at, self._brought(new_place, new_place + 1))
            return
        paired = [self.places[place]] if place in self.places else []
        gone = pieces(old) - pieces(new)
        holders = [at for at, text in enumerate(self.now.texts) if gone and gone <= pieces(text)]
        for at in (*paired, *holders):
            if (changed := rewrite(old, new, self.now.tokens[at].text)) is not None:
                self._put(at, changed)
                return
        self._replace(range(place, place + 1), new_place, new_place + 1)

    def _replace(self, olds: range, new_start: int, new_end: int) -> None:
        found = []
        for place in olds:
            text = self.old.tokens[place].text
            follows_option = place > olds[0] and _OPTION.match(self.old.tokens[place - 1].text)
            if follows_option and place - 1 not in self.places:
                continue
            is_moved = (
                self.bindings.binds(text)
                and pieces(text)
                and (pieces(without_extension(text)) <= self.kept or squeezed(text) in self.kept)
            )
            if self._is_exact(place) or (place in self.places and (is_moved or follows_option)):
                found.append(self.places[place])
            elif (
                place in self.places
                and CLUSTER.match(self.now.texts[self.places[place]])
                and new_end == new_start
            ):
                self._put(
                    self.places[place], _in_cluster(text, "-", self.now.texts[self.places[place]]) or ""
                )
            elif place in self.places and _name(text) and new_end == new_start:
                found.append(self.places[place])
            elif not _OPTION.match(text):
                raise _Conflict
        if not found and new_end > new_start:
            raise _Conflict
        for at in found:
            self._put(at, self._brought(new_start, new_end) if at == found[0] else "")
        if found and new_start < new_end < len(self.new.tokens) and not self.new.gap_before(new_end):
            # What follows now touches the new words.
            self.splices += [
                (self.now.tokens[found[-1]].end, each.start, "")
                for each in self.now.tokens[found[-1] + 1 :][:1]
            ]

    def _follows_previous(self, place: int, *, clings_to_next: bool) -> bool:
        """An insertion keeps to the neighbour that it touches, or else to one that this call has too."""
        if place - 1 not in self.places or (clings_to_next and place in self.places):
            return False
        return self._is_exact(place - 1) or not self._is_exact(place)

    def _insert(self, place: int, new_start: int, new_end: int) -> None:
        added, now = self.new.texts[new_start:new_end], self.now
        fresh = {_name(text) or text for text in now.texts} - {_name(text) or text for text in self.old.texts}
        if (_name(added[0]) or added[0]) in fresh or (not pieces(added[-1]) and added[-1] in fresh):
            return
        text = self._brought(new_start, new_end)
        before, after = self.new.gap_before(new_start), self.new.gap_before(new_end)
        if place == len(self.old.tokens):
            stops = [at for at, each in enumerate(now.texts) if each in ("--", ";") and each in fresh and at]
            end = now.tokens[stops[0] - 1].end if stops else self.last[0].end
            if not now.source[:end].endswith(text):
                self.splices.append((end, end, before + text))
        elif place and place - 1 not in self.places and not _OPTION.match(text):
            raise _Conflict
        elif self._follows_previous(place, clings_to_next=bool(before) and not after):
            end = now.tokens[self.places[place - 1]].end
            if now.texts[self.places[place - 1] + 1 :][: len(added)] != added:
                self.splices.append(
                    (end, end, before + text + ("" if now.source[end : end + 1].isspace() else after))
                )
        elif place in self.places:
            start = now.tokens[self.places[place]].start
            if now.texts[: self.places[place]][-len(added) :] != added:
                self.splices.append((start, start, text + after))
        else:
            raise _Conflict


def _opcodes(one: list[str], other: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, one, other, autojunk=False).get_opcodes()


def _name(word: str) -> str:
    """Of an option, a header or an assignment."""
    found = re.match(r"(?:-H|--header) \W?([\w-]+)|(--?[a-zA-Z][\w-]*)|(\w+)=", word)
    return found[found.lastindex or 0] if found else ""


def _sort(word: str) -> str:
    """Only words of one sort can stand for each other."""
    return (
        "letters"
        if re.fullmatch(r"-[a-zA-Z]{1,4}", word)
        else _name(word) or ("operand" if pieces(word) else word)
    )


def _aligned(old: list[str], now: list[str]) -> dict[int, int]:
    """For each of the earlier call's tokens, the place of this call's that stands for it."""
    places: dict[int, int] = {}
    # Equal numbers are mostly chance, so they go by position.
    blocks = _opcodes([f"#{word}" if word.isdigit() else word for word in old], now)
    for tag, start, end, now_start, _ in blocks:
        places.update({at: at - start + now_start for at in range(start, end) if tag == "equal"})

    def pair(at: int, among: Sequence[int]) -> None:
        free = [other for other in among if other not in places.values()]
        if at not in places and free:
            places[at] = free[0]

    for at, word in enumerate(old):
        pair(
            at,
            [other for other, text in enumerate(now) if text == word and pieces(word) and not word.isdigit()],
        )
    for _, start, end, now_start, now_end in blocks:
        for at in range(start, end):
            sort = _sort(old[at])
            within = range(now_start, now_end) if sort == "operand" or not pieces(sort) else range(len(now))
            like = [other for other in within if at not in places and _sort(now[other]) == sort]
            if sort == "letters":
                like = [other for other in like if set(old[at][1:]) & set(now[other][1:])]
            pair(at, sorted(like, key=lambda other: likeness(old[at], now[other]) < 0.6))
    return places
