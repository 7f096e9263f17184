"""The block of an AGENTS.md or SKILL.md that `hark sync` keeps."""

import re

from hark.domain.errors import BadInput

BEGIN, END = "<!-- hark:begin -->", "<!-- hark:end -->"
_BLOCK = re.compile(rf"(?:\A\ufeff?|\r?\n){BEGIN}[ \t]*\r?\n(?s:.*?)^{END}[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_MARK = re.compile(rf"(?:^|\A\ufeff)({BEGIN}|{END})[ \t]*\r?$", re.MULTILINE)


def with_block(text: str, body: str) -> str:
    """In place of the block that is there, or else at the end. Lines end as the file's do."""
    newline = "\r\n" if "\r\n" in text else "\n"
    block = f"{BEGIN}\n{body.replace('<!--', '<! --')}\n{END}".replace("\n", newline)
    marks = list(_MARK.finditer(text))
    if not marks:
        return text + newline * bool(text) + block + newline
    if [mark[1] for mark in marks] != [BEGIN, END]:
        raise BadInput(f"It should have one line {BEGIN} and then one line {END}. Mend or remove them.")
    return text[: marks[0].start(1)] + block + text[marks[1].end(1) :]


def without_block(text: str) -> str:
    """The text as it was before it had a block."""
    return _BLOCK.sub("", text, count=1) if BEGIN in text else text
