"""Finds the JSON records in a stream of text: one a line, indented, or the items of one array.

One parser reads every layout, so the layout cannot change a value. It holds a record at a time, and after a
bad one it goes on with the next, which a streaming parser of whole documents cannot do.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

_DECODER = json.JSONDecoder()
# A byte-order mark turns up between records when files are joined; NUL, after a crash.
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff\x00\x1a\x1e]*")
_LINE_OPENING = re.compile(r"\n([ \t]*)[\ufeff\x00]*([\[\]{])")
_LONGEST_INDENT = 1_000

END_OF_ARRAY = object()
RECORD_CHARACTERS = 32_000_000
TOO_LONG = f"the record has more than {RECORD_CHARACTERS:,} characters, which is the most that Hark reads"
DAMAGED = "bad or cut-off JSON"


class Records:
    """Yields each record, and `END_OF_ARRAY` after the last item of a top-level array."""

    def __init__(self, chunks: Iterator[str], on_bad_line: Callable[[int, str], None]) -> None:
        self._chunks = chunks
        self._on_bad_line = on_bad_line
        self._text = ""
        self._position = 0
        self._indent = 0
        # The line on which the open top-level array began.
        self._array_line: int | None = None
        # The line on which the latest record began.
        self.line = 1

    def __iter__(self) -> Iterator[Any]:
        while self._find_record():
            opening = self._text[self._position]
            if opening == "[" and self._array_line is None:
                self._array_line = self.line
                self._position += 1
            elif opening == "]" and self._array_line is not None:
                self._array_line = None
                self._position += 1
                yield END_OF_ARRAY
            else:
                yield from self._read_record()
        if self._array_line is not None:
            self._on_bad_line(self._array_line, "the array that starts here is cut off before its end")

    def _read_record(self) -> Iterator[Any]:
        while True:
            try:
                record, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                length = error.pos - self._position
                # No token spans lines, so with a line's end in sight more text cannot mend it.
                if self._text.find("\n", error.pos) < 0:
                    if len(self._text) - self._position > RECORD_CHARACTERS:
                        yield from self._skip_record(0, TOO_LONG)
                        return
                    if self._read_more():
                        continue
                reason = error.msg.removesuffix(" at").removesuffix(" starting")
                began = length > 0 and self._text[self._position] in "{["
                yield from self._skip_record(length, f"{DAMAGED} ({reason.lower()})" if began else "not JSON")
            except (RecursionError, ValueError):
                yield from self._skip_record(0, "JSON that is nested too deeply or holds an endless number")
            else:
                yield record
                self._advance(end)
            return

    def _skip_record(self, good_length: int, reason: str) -> Iterator[Any]:
        """Go on at the next line that opens a record no deeper than the bad one."""
        first_line, indent = self.line, self._indent
        good = self._text[self._position : self._position + good_length + 1]
        following = _LINE_OPENING.search(good)
        # A cut-off line is only found out on the next one, which is not at fault.
        if following and len(following[1]) <= indent:
            good = good[: following.start()]
        self._on_bad_line(first_line + good.rstrip().count("\n"), reason)
        found = self._seek_opening(indent)
        if self._array_line is not None and (self._array_line == first_line or not found):
            self._array_line = None
            yield END_OF_ARRAY

    def _seek_opening(self, indent: int) -> bool:
        while True:
            for match in _LINE_OPENING.finditer(self._text, self._position):
                closes_array = self._array_line is not None and not match[1]
                if closes_array if match[2] == "]" else len(match[1]) <= indent:
                    self._advance(match.start())
                    return True
            last_line = self._text.rfind("\n", self._position)
            undecided = last_line >= 0 and not self._text[last_line:].strip()
            undecided = undecided and len(self._text) - last_line < _LONGEST_INDENT
            self._advance(last_line if undecided else len(self._text))
            if not self._read_more():
                return False

    def _find_record(self) -> bool:
        while True:
            gap = _BETWEEN_RECORDS.match(self._text, self._position)
            assert gap is not None
            if gap.end() == len(self._text):
                # Only its end bears on the next record's indentation.
                self._advance(max(self._position, gap.end() - _LONGEST_INDENT))
                if self._read_more():
                    continue
                return False
            if "\n" in gap[0] or self.line == 1:
                self._indent = len(gap[0].rpartition("\n")[2].strip("\ufeff\x00,"))
            self._advance(gap.end())
            return True

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """At least doubles what is held, so that parsing a long record again and again stays linear."""
        held = self._text[self._position :]
        more = []
        size = 0
        for chunk in self._chunks:
            more.append(chunk)
            size += len(chunk)
            if size > min(len(held), RECORD_CHARACTERS - len(held)):
                break
        if size:
            self._text, self._position = "".join([held, *more]), 0
        return size > 0
