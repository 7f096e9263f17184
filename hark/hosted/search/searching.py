"""One search: each service is asked until there is enough, and one that fails does not stop the other."""

from collections.abc import Mapping
from typing import Any

from hark.domain.errors import ToolError
from hark.hosted.search.queries import Query
from hark.hosted.search.ranking import rank
from hark.hosted.search.services import Brave, GitHub, Hit

_EXCERPT_CHARACTERS = 400


def search(
    query: Query, services: Mapping[str, GitHub | Brave], *, issues: bool, results: int, per_owner: int
) -> dict[str, Any]:
    if not query.words:
        raise ToolError(
            "Without paths, ids and secrets, nothing is left to search for. Quote the error's words.",
            kind="transient",
            code="empty_query",
        )
    found: dict[str, list[Hit]] = {}
    gaps = []
    for name, service in services.items():
        try:
            for page in service.pages(query, issues=issues):
                found.setdefault(name, []).extend(hit for hit in page if hit.url.startswith("http"))
                if len(rank(query, [found[name]], results, per_owner).best) == results:
                    break
        except ToolError as error:
            gaps.append(f"{name} was not searched{' to the end' * (name in found)}: {error.message}")
        except (ValueError, LookupError, TypeError, AttributeError):
            gaps.append(f"{name} gave an answer that could not be read.")
    if not found:
        raise ToolError(" ".join(gaps), kind="transient", code="search_failed")
    ranking = rank(query, list(found.values()), results, per_owner)
    return {
        "query": query.text,
        "language": query.language,
        "searched": list(found),
        "gaps": gaps,
        "results": [_shown(place, hit) for place, hit in enumerate(ranking.best, 1)],
        "left_out": ranking.left_out,
    }


def _shown(place: int, hit: Hit) -> dict[str, Any]:
    interest = {"issue": "reactions and comments", "repository": "stars"}.get(hit.kind)
    state = hit.state and hit.state.replace("_", " ").replace("completed", "closed as completed")
    about = (hit.kind, state, hit.language, interest and f"{hit.interest} {interest}")
    return {
        "rank": place,
        "title": " ".join(hit.title.split())[:200],
        "url": hit.url,
        "about": ", ".join(filter(None, about)),
        "excerpt": " ".join(hit.text.split())[:_EXCERPT_CHARACTERS],
    }
