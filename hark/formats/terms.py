"""The names, paths and figures in a statement: what can be looked for in a run's steps.

A client looks for them in output that stays on its machine, and the server in the steps that it holds.
"""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MOST_TERMS = 200
_LONGEST_TERM = 200
_WORD = r"[\w$./~@-]*\w"
# In prose a name shows by its spelling: a digit, an inner capital or mark, a leading dash or slash.
_IS_NAME = r"\d|_|\w[./]\w|[a-z][A-Z]|^--?\w|^\.{0,2}/|^\.\w|^[A-Z]\w*-[A-Z]"
_PLACEHOLDER = r"<[^<>\n]{1,60}>|\{\w{1,40}\}|[\w/-]{0,40}?\b(?:YYYY|NAME\b|CURSOR\b)[\w/-]{0,40}"
_PROSE = frozenset({"e.g", "i.e", "and/or", "n/a", "w/o"})


def terms_of(text: str) -> list[str]:
    """Lowercased, in order, each once. Inside backticks every word is a name."""
    found: dict[str, None] = {}
    for place, part in enumerate(re.sub(_PLACEHOLDER, " ", text).split("`")):
        for word in re.findall(_WORD, part):
            is_name = len(word) > 1 and (place % 2 == 1 or re.search(_IS_NAME, word))
            if is_name and len(word) <= _LONGEST_TERM and word.lower() not in _PROSE:
                found[word.lower().removeprefix("./").removeprefix("~/").lstrip("$")] = None
    return list(found)[:MOST_TERMS]


def terms_seen(text: str, outputs: "Iterable[str]") -> list[str]:
    """The terms of `text` that stand in any of `outputs`, and not merely inside a longer word or number."""
    terms = terms_of(text)
    missing = set(terms)
    for output in outputs:
        lowered = output.lower()
        missing -= {term for term in missing if _stands_in(term, lowered)}
        if not missing:
            break
    return [term for term in terms if term not in missing]


def _stands_in(term: str, text: str) -> bool:
    before = r"(?<![^\W_])" if term[0].isalnum() else ""
    return term in text and re.search(rf"{before}{re.escape(term)}(?![^\W_])", text) is not None
