"""GitHub's issue and repository search, and Brave's web search: their paging, rate limits and errors."""

import html
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.hosted.search.queries import Query
from hark.hosted.tools import network

# Brave's most. GitHub allows 100, but issues that many can outgrow what is read of a response.
_PAGE = 20
_PAGES = 2
_LONGEST_WAIT_SECONDS = 3
# What GitHub asks for when it names no time.
_DEFAULT_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    text: str
    # "issue", "repository" or "page".
    kind: str
    # Of an issue, "open", "completed" or "not_planned". Of a repository, "archived" or None.
    state: str | None = None
    # Stars, or an issue's reactions and comments.
    interest: int = 0
    language: str | None = None


@dataclass(frozen=True)
class Service:
    reach: network.Reach
    key: str | None
    # The secret that holds the key, for messages.
    key_name: str
    deadline: float

    def get(self, path: str, query: Mapping[str, object], headers: Mapping[str, str]) -> JsonObject:
        """Waits out a short rate limit, once."""
        url = f"{self.reach.url.rstrip('/')}{path}?{urlencode(query)}"
        reply = network.request(self.reach, "GET", url, self.deadline - time.monotonic(), headers)
        wait = self._wait(reply)
        if wait is not None and wait <= min(_LONGEST_WAIT_SECONDS, (self.deadline - time.monotonic()) / 2):
            time.sleep(wait)
            reply = network.request(self.reach, "GET", url, self.deadline - time.monotonic(), headers)
            wait = self._wait(reply)
        if wait is not None:
            more = "" if self.key else f" Set {self.key_name} for a higher one."
            raise ToolError(f"its rate limit is reached, for another {wait:.0f} s.{more}")
        if reply.status == 401 or (reply.status == 422 and b"SUBSCRIPTION_TOKEN_INVALID" in reply.body):
            raise ToolError(f"it refused the key in {self.key_name}.")
        if reply.status != 200:
            raise ToolError(f"it answered HTTP {reply.status}: {reply.body[:200].decode(errors='replace')}")
        answer: JsonObject = json.loads(reply.body)
        return answer

    def _wait(self, reply: network.Reply) -> float | None:
        """Seconds until another request may be sent, if this one met a rate limit."""
        raise NotImplementedError


class GitHub(Service):
    def pages(self, query: Query, *, issues: bool) -> Iterator[list[Hit]]:
        """In the language first. A library's fault often lies in a core that is written in another."""
        # A token that can read private repositories would bring their issues into memory.
        words = f"{query.text} is:public{' is:issue' if issues else ''}"
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        for search in [f"{words} language:{query.language}", words] if query.language else [words]:
            for page in range(1, _PAGES + 1):
                path = "/search/issues" if issues else "/search/repositories"
                answer = self.get(path, {"q": search, "per_page": _PAGE, "page": page}, headers)
                yield [_issue(item) if issues else _repository(item) for item in answer["items"]]
                if answer["incomplete_results"]:
                    raise ToolError("its search timed out, so it may know more.")
                if page * _PAGE >= answer["total_count"]:
                    break

    def _wait(self, reply: network.Reply) -> float | None:
        if reply.status not in (403, 429):
            return None
        if "retry-after" in reply.headers:
            return float(reply.headers["retry-after"])
        if reply.headers.get("x-ratelimit-remaining") == "0":
            return max(0, float(reply.headers["x-ratelimit-reset"]) - time.time())
        return _DEFAULT_WAIT_SECONDS if reply.status == 429 or b"rate limit" in reply.body else None


class Brave(Service):
    def pages(self, query: Query, *, issues: bool) -> Iterator[list[Hit]]:
        if not self.key:
            raise ToolError(f"{self.key_name} is not set.")
        words = " ".join(filter(None, (query.language, None if issues else "library", query.text)))
        headers = {"Accept": "application/json", "X-Subscription-Token": self.key}
        # The offset counts pages.
        for offset in range(_PAGES):
            answer = self.get("/res/v1/web/search", {"q": words, "count": _PAGE, "offset": offset}, headers)
            yield [
                Hit(item["url"], _plain(item["title"]), _plain(item.get("description")), "page")
                for item in (answer.get("web") or {}).get("results", ())
            ]
            if not answer["query"].get("more_results_available"):
                break

    def _wait(self, reply: network.Reply) -> float | None:
        """Its headers have a figure for each window: a second, and a month."""
        if reply.status != 429:
            return None
        limits, remaining, resets = (
            [float(each) for each in re.findall(r"\d+", reply.headers.get(f"x-ratelimit-{name}", ""))]
            for name in ("limit", "remaining", "reset")
        )
        windows = zip(limits, remaining, resets, strict=False)
        return max((reset for limit, left, reset in windows if limit and not left), default=1)


def _issue(item: Any) -> Hit:
    state = "open" if item["state"] == "open" else item.get("state_reason") or "closed"
    interest = item.get("comments", 0) + (item.get("reactions") or {}).get("total_count", 0)
    return Hit(item["html_url"], item["title"], item.get("body") or "", "issue", state, interest)


def _repository(item: Any) -> Hit:
    text = " ".join([item.get("description") or "", *item.get("topics", ())]).strip()
    state = "archived" if item.get("archived") else None
    stars = item["stargazers_count"]
    return Hit(item["html_url"], item["full_name"], text, "repository", state, stars, item.get("language"))


def _plain(marked_up: str | None) -> str:
    return html.unescape(re.sub(r"</?strong>", "", marked_up or ""))
