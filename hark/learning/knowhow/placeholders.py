"""Finds the values in a call's text, and puts a placeholder for each that belongs to its task."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from hark.domain.knowhow import Piece
from hark.learning.calls.arguments import vocabulary

_VALUE = r"[\w@%][\w@%+./:-]{0,200}(?<![.:])"
_NAME = r"(?<![\w.$-])-{0,2}(?:\w{1,40}\.)?(?P<name>[A-Za-z][\w-]{0,40})"
_COMPARED = r"(?:[=!<>]=?|<>|(?i:(?:not )?(?:i?like|in ?\(|between)))"
_NAMED = (
    # filter=team:search
    rf"(?<==){_NAME}:(?P<value>[\w-]{{1,80}})",
    # X-Tenant: acme
    rf"""(?<=["']){_NAME}: ?(?P<value>{_VALUE})(?=["'])""",
    # region = 'EU', "id": "a7", --team 'Data Eng'
    rf"""{_NAME}(?:\\?["'])? ?(?:{_COMPARED}|:)? ?\[?\\?(["'])(?P<value>[\w@%][\w@%+./: -]{{0,80}})\\?\2""",
    # page=2, total >= 100, "count": 3
    rf"""{_NAME}(?:=|(?:\\?["']: ?| ?{_COMPARED} ?)(?=\d))(?P<value>{_VALUE})""",
)
_QUOTED = r"""(["'])(?P<value>[\w@%][\w@%+./: -]{0,80})\1"""
_DATE = re.compile(r"(?<![\w.-])(?:19|20)\d\d([-/]?)(?:0\d|1[012])(\1[0-3]\d)?(?![\d-])")
_URL_PATH = re.compile(
    r"(?:://[^/\s'\"]{1,200}|(?<=\w):\d{2,5}|\$\{?\w{1,40}\}?|(?<=\"))((?:/[\w@%.$~{}-]{1,200}){1,12})"
)
_IS_ID = re.compile(r"\d{3,}$|(?=.*\d)[\da-f-]{7,}$|[A-Za-z]{1,8}[_-]\w*\d{2,}\w*$|(?=.*\d)[\w=-]{20,}$")
# Wherever it stands, though not as a port or a program.
_OWN_ID = re.compile(r"(?<![\w:.-])(?:[A-Za-z]{1,8}[_-]?\d{3,}|\d{5,}|Test[A-Z_]\w+|test_\w+)(?![\w-])")
_IS_TEST = re.compile(r"(?:^|[/.])(?:Test[A-Z_]|test_\w)|[_.](?:test|spec)\.\w+|::")
_EXTENSION = re.compile(r"(?:\.[a-z\d]{1,5}){1,2}$")
_IS_CONFIGURATION = re.compile(r"\.(?:ya?ml|toml|ini|cfg|conf|properties)$")
_IS_ENCODING = re.compile(r"(?i)(?:utf|iso|sha|windows|cp)[-_]?\d")
_SEGMENT = re.compile(r"[/:_]|[^/:_]+")
_IS_PATH = re.compile(r"/|\.[a-z]{1,5}$")
# What a place insists on, whatever a task happens to say.
_SETTINGS = re.compile(
    r"(?i)limit|size|per_?page|time_?out|version|format|output|accept"
    r"|(?:^|[_-]|pg)port$|^(?:build.?)?tags?$|^(?:content.?)?type$"
)
_POSITIONS = re.compile(r"(?i)(?:^|_)(?:cursor|offset|after|page(?:_?token)?|next)$|pattern$")
_VERBS = vocabulary(
    "list show get status run start stop check test tests build lint describe report export search "
    "query count all info history logs diff view"
)


class Slot(NamedTuple):
    start: int
    end: int
    name: str
    # It stands by itself among a command's arguments.
    positional: bool = False


_OPERAND = Slot(0, 0, "", positional=True)


@dataclass(frozen=True)
class Task:
    """What a run was asked, the files that it changed, and those of them that it wrote whole."""

    text: str
    files: frozenset[str] = frozenset()
    created: frozenset[str] = frozenset()
    # Its first call, if that failed. An id in it that the task does not name was not looked up for the task.
    opening: str = ""

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

    @property
    def is_question(self) -> bool:
        """It changed no file that was there, so its last call is how it got its answer."""
        return not self.files - self.created

    def names(self, value: str) -> bool:
        word = value.lower().strip("%").removeprefix("./")
        pattern = rf"(?<![\w/-]){re.escape(word)}(?![\w-]|\.\w)"
        return bool(word) and word in self._lowered and re.search(pattern, self._lowered) is not None

    def part_of(self, value: str, slot: Slot) -> str:
        """The task's own word in a name that is built on it: `web-checkout-http`, `logs/checkout.gz`."""
        is_path = slot.positional or "." in value
        # A run that changes files is about them, and their folders are no knowledge of the place.
        is_found = self.is_question and not _IS_TEST.search(value) and value not in self.files
        if _SETTINGS.search(slot.name) or self.names(value) or (is_path and not is_found):
            return ""
        if _IS_CONFIGURATION.search(value):
            # Its folder and the parts of its name are words that any task may use.
            own = posixpath.basename(value).rpartition(".")[0]
            return own if self._is_own_word(own) else ""
        bare = _EXTENSION.sub("", value.removeprefix("./"))
        segments = re.split("[/:]", bare)
        # A folder's name is the task's whole or not at all.
        in_words = [*segments[:-1], *segments[-1].split("-")] if is_path else re.split("[-/:]", bare)
        for parts in (segments, in_words):
            named = list(filter(self._is_own_word, parts[is_path and "/" in value :]))
            if len(named) == 1 and (len(parts) > 1 or is_path):
                return named[0]
        return ""

    def _is_own_word(self, part: str) -> bool:
        is_word = len(part) > 4 and part.replace("-", "").isalpha() and part not in _VERBS
        return (is_word or _OWN_ID.fullmatch(part) is not None) and self.names(part)

    def kind_of(self, word: str) -> str:
        """What the task calls it: "the checkout service"."""
        found = re.search(rf"\bthe {re.escape(word.lower())} ([a-z]{{3,20}})\b", self._lowered)
        return found[1] if found else "name"

    def owns(self, value: str, slot: Slot) -> bool:
        if _SETTINGS.search(slot.name) or value in _VERBS or _IS_ENCODING.match(value):
            return False
        if _POSITIONS.search(slot.name) or _IS_TEST.search(value) or self.names(value):
            return True
        if not _IS_PATH.search(value):
            is_id = (slot.positional or slot.name.endswith("id")) and _IS_ID.match(value) is not None
            return is_id and (value.isdigit() or value not in self.opening)
        place = value.removesuffix("/...").strip("./")
        if slot.positional and "/" in place and any(f"{place}/" in file for file in self.files):
            return True
        name = posixpath.basename(place)
        parts = (part for part in re.findall(r"[a-z]{4,}", name.rpartition(".")[0]) if part not in _VERBS)
        is_operand = slot.positional and not _IS_CONFIGURATION.search(name)
        is_changed = any(posixpath.basename(file) == name for file in self.files)
        return is_changed or self.names(name) or (is_operand and any(map(self.names, parts)))


def pieces_of(text: str, task: Task, slots: Iterable[Slot] = ()) -> tuple[Piece, ...]:
    """`slots` are values that only a reader of the call can find, such as a command's operands."""
    dates = [Slot(*found.span(), _date_form(found)) for found in _DATE.finditer(text)]
    operands = list(slots)
    # A path with a date in it may have the task's word as well.
    dated = [
        slot for slot in operands if "/" in text[slot.start : slot.end] and _DATE.search(text, *slot[:2])
    ]
    chosen: list[Slot] = []
    found = (*_path_segments(text, task), *_named_values(text), *operands, *_quoted_values(text))
    ids = (Slot(*each.span(), "id") for each in _OWN_ID.finditer(text, 1) if task.names(each[0]))
    for slot in (*dated, *dates, *found, *ids):
        if all(slot.end <= other.start or other.end <= slot.start for other in chosen):
            chosen.append(slot)
    pieces, position = [], 0
    for slot in sorted(chosen):
        value = text[slot.start : slot.end]
        pieces.append(Piece(text[position : slot.start]))
        if slot in dated or (slot not in dates and task.part_of(value, slot)):
            pieces.append(Piece(general_value(value, task, slot), slot.name))
        elif slot in dates or task.owns(value, slot):
            pieces.append(Piece(placeholder(slot.name), slot.name))
        else:
            pieces.append(Piece(value, "" if _SETTINGS.search(slot.name) else slot.name))
        position = slot.end
    return tuple(piece for piece in (*pieces, Piece(text[position:])) if piece.text)


def general_value(value: str, task: Task, slot: Slot = _OPERAND) -> str:
    """With placeholders for its dates, and for the task's word in it."""
    if part := task.part_of(value, slot):
        value = re.sub(rf"(?<![^\W_]){part}(?![^\W_])", placeholder(task.kind_of(part)), value)
    return without_dates(value)


def without_dates(text: str) -> str:
    return _DATE.sub(lambda found: placeholder(_date_form(found)), text)


def _date_form(found: re.Match[str]) -> str:
    return found[1].join(("YYYY", "MM", "DD")[: 3 if found[2] else 2])


def placeholder(name: str) -> str:
    return f"<{name}>"


def common_form(value: str, name: str, rivals: Iterable[Sequence[str]]) -> str:
    """Keeps the segments that every run has at either end of one of its values: `:services:<name>:test`."""
    own = _SEGMENT.findall(value)

    def shared(other: str) -> tuple[int, int]:
        theirs = _SEGMENT.findall(other)
        return _alike_at_start(own, theirs), _alike_at_start(own[::-1], theirs[::-1])

    ends = [max(map(shared, values), key=sum) for values in rivals]
    first, last = (min(each) for each in zip(*ends, strict=True))
    head, tail = "".join(own[:first]), "".join(own[len(own) - last :])
    is_telling = first + last < len(own) and any(map(str.isalpha, head + tail))
    return head + placeholder(name) + tail if is_telling else placeholder(name)


def _alike_at_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def words_of(text: str) -> frozenset[str]:
    """What another call must hold to count as following it: no placeholder, filter or short option."""
    essential = re.sub(r"(?m)(?<![\w-])[\w-]*<[\w./-]+>[\w-]*| \| .*|^cd \S+", " ", text)
    return frozenset(re.findall(r"(?<![\w-])(?:--)?\w[\w-]*", essential.lower()))


def operand_name(value: str) -> str:
    if "/" not in value and (module := re.fullmatch(r"(?:\w+\.)+test_\w+(?<!\.py)", value)):
        return module[0].partition(".")[0] + ".module"
    return "path" if _IS_PATH.search(value) else "id" if _IS_ID.match(value) else "name"


def is_operand(word: str, task: Task) -> bool:
    """As opposed to a word of the command itself, such as `list`."""
    is_the_tasks = task.names(word) or (":" not in word and task.part_of(word, _OPERAND))
    return not re.fullmatch(r"[a-z][a-z:_-]*", word) or (word not in _VERBS and bool(is_the_tasks))


def is_choice(value: object, task: Task) -> bool:
    """A name of the place's own, such as a metric's, that the run had to find out."""
    is_name = isinstance(value, str) and re.fullmatch(r"[a-z]+(?:_[a-z\d]+)+", value)
    return bool(is_name) and not _IS_ID.match(str(value)) and not task.names(str(value))


def is_position(name: str) -> bool:
    """Of an argument that says where a listing goes on."""
    return _POSITIONS.search(name) is not None


def general_path(path: str, task: Task) -> str:
    """A URL's path with a star for each id."""
    quoted = f'"{path}'
    for slot in reversed(list(_path_segments(quoted, task))):
        quoted = f"{quoted[: slot.start]}*{quoted[slot.end :]}"
    return re.sub(r"\$\{?\w+\}?", "*", quoted[1:]).rstrip("/")


def _named_values(text: str) -> Iterator[Slot]:
    for pattern in _NAMED:
        for found in re.finditer(pattern, text):
            if not re.search("://|: ", found["value"]):
                is_keyword = found["name"].lower() in ("and", "then", "else", "when", "echo", "select")
                yield Slot(*found.span("value"), "value" if is_keyword else found["name"].lower())


def _quoted_values(text: str) -> Iterator[Slot]:
    """In a list or after an operator. A quoted word before a colon or in brackets is a field's name."""
    for found in re.finditer(rf"(?:,|[=!]=|\+|\|\|) ?{_QUOTED}(?!:)", text):
        yield Slot(*found.span("value"), "value")


def _path_segments(text: str, task: Task) -> Iterator[Slot]:
    for path in _URL_PATH.finditer(text):
        before = ""
        for segment in re.finditer(r"[^/]+", path[1]):
            word, start = segment[0], path.start(1) + segment.start()
            is_member = before.endswith("s") and not word.endswith("s") and word not in _VERBS
            if word.isdigit() or _IS_ID.match(word) or (is_member and task.names(word)):
                yield Slot(start, start + len(word), "id", positional=True)
            before = word
