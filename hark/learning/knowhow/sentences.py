"""Splits a statement into facts, and tells when two say the same."""

import re
from collections.abc import Iterator

from hark.formats.terms import terms_of
from hark.learning.calls.arguments import vocabulary

_MOST_FACTS = 20
_FENCED = re.compile(r"```\w*\n?(.*?)```", re.S)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)]|#{1,6})\s+")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<=\S)[.!?]\s+(?=[^\sa-z]|\w+[_./])|[\u3002\uff01\uff1f]"
)
# A sentence that begins so means nothing without the one before it.
_LEANS_BACK = re.compile(
    r"(?i)(?:it|its|they|their|them|this|that|these|those|then|otherwise|so|but|instead|both"
    r"|without (?:it|that|this))\b"
)
_NEGATIONS = vocabulary("not no never without don doesn isn aren won cannot avoid ignore exclude")
_FILLERS = vocabulary(
    "a an the is are was be been it its this that there here of to in on at for from with by as and or so "
    "if when you your we i must should need needs needed require requires required use uses used using run "
    "runs running do does have has mean means always first before please note via only also all any each "
    "every t s"
)


def facts_in(statement: str) -> list[str]:
    """Each stands by itself, on one line."""
    inline = _FENCED.sub(lambda block: "`" + "; ".join(block[1].strip().splitlines()) + "`", statement)
    facts: list[str] = []
    for line in inline.splitlines():
        for sentence in _sentences(" ".join(_BULLET.sub("", line).split())):
            if facts and (facts[-1].endswith(":") or _LEANS_BACK.match(sentence)):
                facts[-1] += f" {sentence}"
            elif re.search(r"\w\W+\w|[^\x00-\u2e7f]", sentence):
                facts.append(sentence)
    return facts[: _MOST_FACTS - 1] + (
        [" ".join(facts[_MOST_FACTS - 1 :])] if len(facts) >= _MOST_FACTS else []
    )


def gist(text: str) -> frozenset[str]:
    """The words that carry its meaning."""
    said = (word for word in re.findall(r"\w+", text.lower()) if word not in _FILLERS)
    return frozenset(
        "not" if word in _NEGATIONS else re.sub(r"(?<=\w{3})(?:s|ed|ing)$", "", word) for word in said
    )


def say_the_same(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=lambda text: len(gist(text)))
    few, many = gist(shorter), gist(longer)
    if ("not" in few) != ("not" in many) or not set(terms_of(shorter.replace("`", ""))) <= set(
        terms_of(longer)
    ):
        return False
    return len(few & many) >= max(0.8 * len(few), 0.5 * len(many), 1)


def _sentences(line: str) -> Iterator[str]:
    start = 0
    for end in _SENTENCE_END.finditer(line):
        if line.count("`", 0, end.start()) % 2 == 0:
            yield line[start : end.end()].strip()
            start = end.end()
    yield line[start:].strip()
