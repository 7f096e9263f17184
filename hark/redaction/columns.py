"""The secrets that are known by their column: in a printed table, in CSV and in an INSERT."""

import re

from hark.redaction.named import names_secret
from hark.redaction.shapes import MASK

_NAME = r""" *["`]?[^\W\d][\w.-]{0,60}["`]? *\r?"""
_RULE = r"[\s|+:=-]*$"
_INSERT = r"(?i)\binsert\s{1,8}into\s{1,8}[^\s(]{1,200}\s{0,8}\(([^()]{1,2000})\)\s{0,20}values"
_SQL_PIECE = r"'(?:[^']|'')*+'|[(),]|[^'(),;\"\n]++|\n"


def mask_columns(text: str) -> str:
    text = _mask_inserts(text)
    for delimiter in "|,\t":
        if delimiter in text and "\n" in text:
            text = _mask_table(text, delimiter)
    return text


def _mask_table(text: str, delimiter: str) -> str:
    lines = text.split("\n")
    secret: list[int] = []
    width = 0
    for number, line in enumerate(lines):
        if line.strip() and re.match(_RULE, line):
            continue
        cells = line.split(delimiter)
        if len(cells) != width:
            width, secret = len(cells), _secret_columns(cells, delimiter)
            continue
        for place in secret:
            if value := cells[place].strip():
                cells[place] = cells[place].replace(value, MASK)
        lines[number] = delimiter.join(cells)
    return "\n".join(lines)


def _secret_columns(cells: list[str], delimiter: str) -> list[int]:
    """Of a header, in which every cell is a name. Code has a space after its commas."""
    named = [cell for cell in cells if cell.strip()] if delimiter == "|" else cells
    if len(named) < 2 or not all(re.fullmatch(_NAME, cell[:200]) for cell in named):
        return []
    if delimiter == "," and any(cell.startswith(" ") for cell in cells):
        return []
    return [place for place, cell in enumerate(cells) if names_secret(cell.strip(' "`\r'))]


def _mask_inserts(text: str) -> str:
    parts, done = [], 0
    for insert in re.finditer(_INSERT, text):
        secret = [names_secret(name.strip(' "`[]\n\\')) for name in insert[1].split(",")]
        if insert.start() < done or not any(secret):
            continue
        depth, column, position = 0, 0, insert.end()
        parts.append(text[done:position])
        while piece := re.compile(_SQL_PIECE).match(text, position):
            word = piece[0]
            if depth == 0 and word.strip() not in ("", ",", "("):
                break
            depth += (word == "(") - (word == ")")
            column = 0 if depth == 0 else column + (word == "," and depth == 1)
            is_secret = word.startswith("'") and len(word) > 2 and secret[column : column + 1] == [True]
            parts.append(f"'{MASK}'" if is_secret else word)
            position = piece.end()
        done = position
    return "".join([*parts, text[done:]])
