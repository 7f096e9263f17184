"""Chooses and orders what the services found."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from hark.hosted.search.queries import Query
from hark.hosted.search.services import Hit

_LIST_OR_TUTORIAL = re.compile(
    r"""(?ix) \bawesome[-_\ ] | \bcurated\b
    | \b(list|collection)\ of\b.{0,40}\b(libraries|resources|tools|packages)
    | \b(top|best)[-\ ]\d+\b | \b\d+[-\ ](best|top)\b | \bbest\b.{0,40}\b(libraries|tools|packages)\b
    | \btutorials?\b | \bcourses?\b | cheat[-\ ]?sheet | \broadmap\b | \binterview\b | \bfor[-\ ]beginners\b
    | step[-\ ]by[-\ ]step | \b(complete|ultimate|beginner'?s)[-\ ]guide\b"""
)
# The share of the query's words that a result must hold.
_LEAST_MATCH = 0.5
# Matching words counts for 1 to 2. The rest only reorders what matches about as well.
_PLACE_WEIGHT = 0.25
_INTEREST_WEIGHT = 0.1
_LANGUAGE_WEIGHT = 0.3
_STATE_WEIGHTS = {"completed": 0.15, "not_planned": -0.1, "duplicate": -0.1, "archived": -0.5}


@dataclass(frozen=True)
class Ranking:
    best: Sequence[Hit]
    # How many were left out, by the reason.
    left_out: Mapping[str, int]


def rank(query: Query, found: Sequence[Sequence[Hit]], results: int, per_owner: int) -> Ranking:
    """`found` has each service's results in its own order. What two of them found counts for both places."""
    hits: dict[str, Hit] = {}
    places: defaultdict[str, float] = defaultdict(float)
    for listed in found:
        distinct = {_address(hit): hit for hit in listed}
        for place, (address, hit) in enumerate(distinct.items(), 1):
            hits.setdefault(address, hit)
            places[address] += _PLACE_WEIGHT / math.sqrt(place)
    best: list[Hit] = []
    left_out: Counter[str] = Counter()
    for address in sorted(hits, key=lambda each: -_score(query, hits[each]) - places[each]):
        hit = hits[address]
        if _is_list_or_tutorial(query, hit):
            left_out["lists_and_tutorials"] += 1
        elif _match(query, f"{hit.title} {hit.text}") < _LEAST_MATCH:
            left_out["unrelated"] += 1
        elif sum(_owner(other) == _owner(hit) for other in best) >= per_owner:
            left_out["same_owner"] += 1
        elif len(best) < results:
            best.append(hit)
    return Ranking(best, dict(left_out))


def _score(query: Query, hit: Hit) -> float:
    both_known = query.language and hit.language
    return (
        _match(query, hit.title) / (2 if hit.kind == "repository" else 1)
        + _match(query, f"{hit.title} {hit.text}")
        + _INTEREST_WEIGHT * math.log10(1 + hit.interest)
        + _STATE_WEIGHTS.get(hit.state or "", 0)
        + (_LANGUAGE_WEIGHT * (1 if query.language == hit.language else -1) if both_known else 0)
    )


def _match(query: Query, text: str) -> float:
    """By the start of each word, so that "parsing" meets "parser"."""
    text = text.lower()
    stems = (re.sub(r"(?<=\w{3})(ing|ers?|e[sd]?|s)$", "", word.lower()) for word in query.words)
    return sum(bool(re.search(rf"(?<![a-z]){re.escape(stem)}", text)) for stem in stems) / len(query.words)


def _is_list_or_tutorial(query: Query, hit: Hit) -> bool:
    """Unless that was asked for. An issue goes by its repository: "the tutorial fails" is a real report."""
    path = urlsplit(hit.url).path
    texts = {"issue": path, "repository": f"{hit.title} {hit.text}", "page": f"{hit.title} {path}"}
    signs = _LIST_OR_TUTORIAL.finditer(texts[hit.kind])
    return any(sign[0].lower() not in query.text.lower() for sign in signs)


def _address(hit: Hit) -> str:
    parts = urlsplit(hit.url.lower())
    return f"{parts.netloc.removeprefix('www.')}{parts.path.rstrip('/')}?{parts.query}"


def _owner(hit: Hit) -> str:
    host, _, path = _address(hit).partition("?")[0].partition("/")
    return f"{host}/{path.partition('/')[0]}" if host in ("github.com", "gitlab.com") else host
