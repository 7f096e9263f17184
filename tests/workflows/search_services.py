"""GitHub's and Brave's search on loopback, each holding requests to its documented rules."""

import json
import re
import time
from urllib.parse import parse_qsl, urlsplit

TOKEN, KEY = "dummy-github-token", "dummy-brave-key"


def issue(repository, number, title, body="", *, state="open", reason=None, comments=0, **hidden):
    url = f"https://github.com/{repository}/issues/{number}"
    shown = {"html_url": url, "title": title, "body": body or None, "state": state, "state_reason": reason}
    return shown | {"comments": comments, "reactions": {"total_count": 0}, "language": "Python"} | hidden


def repository(name, description, stars, language="Python", **more):
    shown = {"html_url": f"https://github.com/{name}", "full_name": name, "description": description}
    return shown | {"stargazers_count": stars, "language": language, "topics": [], "archived": False} | more


def page(url, title, description=""):
    return {"url": url, "title": title, "description": description}


def _reply(status, body, headers=()):
    return status, {"Content-Type": "application/json", **dict(headers)}, json.dumps(body).encode()


class Services:
    """`violations` are requests that a careful client would never send."""

    def __init__(self, server):
        self.issues, self.repositories, self.pages = [], [], []
        self.asked, self.violations = [], []
        self.github_used, self.incomplete = 0, False
        # A second is counted only once, so that no test depends on the clock.
        self.brave_busy, self.brave_month_left = False, 2000
        server.routes |= {
            "/search/issues": self._github,
            "/search/repositories": self._github,
            "/res/v1/web/search": self._brave,
        }

    def _github(self, request):
        url = urlsplit(request.path)
        given, token = dict(parse_qsl(url.query)), request.headers.get("Authorization")
        if not request.headers.get("User-Agent") or request.headers.get("X-Subscription-Token"):
            return self._violation(403, {"message": "Request forbidden by administrative rules."})
        if token not in (None, f"Bearer {TOKEN}"):
            return _reply(401, {"message": "Bad credentials"})
        limit = 30 if token else 10
        self.github_used += 1
        rate = {
            "x-ratelimit-limit": limit,
            "x-ratelimit-remaining": max(0, limit - self.github_used),
            "x-ratelimit-reset": int(time.time()) + 60,
        }
        if self.github_used > limit:
            return _reply(403, {"message": "API rate limit exceeded"}, rate)
        terms = given.get("q", "").split()
        words, qualifiers = [t for t in terms if ":" not in t], [t for t in terms if ":" in t]
        size, number = min(100, int(given.get("per_page", 30))), int(given.get("page", 1))
        of_issues = url.path.endswith("issues")
        if (
            not words
            or len(" ".join(words)) > 256
            or sum(word in ("AND", "OR", "NOT") for word in words) > 5
            or size * (number - 1) >= 1000
            or (of_issues and not {"is:issue", "is:pull-request"} & set(qualifiers))
        ):
            return self._violation(422, {"message": "Validation Failed"})
        self.asked.append(("github", given["q"], number))
        languages = [each.partition(":")[2] for each in qualifiers if each.startswith("language:")]
        items = [
            item
            for item in (self.issues if of_issues else self.repositories)
            if all(word.lower() in json.dumps(item).lower() for word in words)
            and all(item["language"] == language for language in languages)
            and (not item.get("private") or (token and "is:public" not in qualifiers))
        ]
        shown = items[size * (number - 1) : size * number]
        return _reply(
            200, {"total_count": len(items), "incomplete_results": self.incomplete, "items": shown}, rate
        )

    def _brave(self, request):
        given = dict(parse_qsl(urlsplit(request.path).query))
        if request.headers.get("X-Subscription-Token") != KEY:
            return _reply(422, {"type": "ErrorResponse", "error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}})
        text, size, offset = given.get("q", ""), int(given.get("count", 20)), int(given.get("offset", 0))
        fits = 0 < len(text) <= 400 and len(text.split()) <= 50 and 1 <= size <= 20 and 0 <= offset <= 9
        if not fits or request.headers.get("Authorization"):
            return self._violation(422, {"type": "ErrorResponse", "error": {"code": "VALIDATION"}})
        rate = {
            "X-RateLimit-Limit": "1, 2000",
            "X-RateLimit-Remaining": f"0, {self.brave_month_left}",
            "X-RateLimit-Reset": "1, 1419704",
        }
        if self.brave_busy or not self.brave_month_left:
            self.brave_busy = False
            return _reply(429, {"type": "ErrorResponse", "error": {"code": "RATE_LIMITED"}}, rate)
        self.brave_busy, self.brave_month_left = True, self.brave_month_left - 1
        self.asked.append(("brave", text, offset))
        shown = [
            each | {"description": re.sub(r"^\w+", r"<strong>\g<0></strong>", each["description"])}
            for each in self.pages[size * offset : size * (offset + 1)]
        ]
        query = {"original": text, "more_results_available": size * (offset + 1) < len(self.pages)}
        return _reply(200, {"query": query, **({"web": {"results": shown}} if shown else {})}, rate)

    def _violation(self, status, body):
        self.violations.append(body)
        return _reply(status, body)


def workflow_for(server, source, folder):
    """A copy of the bundled workflow that reaches this server and no other."""
    folder.mkdir(parents=True, exist_ok=True)
    here = f'\\g<0>\ngithub = "{server.url}"\nbrave = "{server.url}"\nprivate = true'
    text, count = re.subn(r"(?m)^search = .*", here, (source / "workflow.toml").read_text())
    assert count == text.count("[tools.")
    (folder / "workflow.toml").write_text(text.replace('name = "upstream-search"', 'name = "trial"'))
    (folder / "SKILL.md").write_text((source / "SKILL.md").read_text())
