"""A search of GitHub and the web, for a known error or for a library."""

import time
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.limits import TASK_CHARACTERS
from hark.domain.values import JsonObject
from hark.hosted.tools.arguments import Signature
from hark.hosted.tools.declarations import Declaration, Site
from hark.hosted.tools.network import Reach
from hark.hosted.tools.tables import A_SECRET, Identifier

_Url = Annotated[str, Field(pattern=r"^https?://[^/\s?#@]+(/[^\s?#]*)?$")]
_Text = Annotated[
    str, Field(max_length=TASK_CHARACTERS, description="The error or the need, as it was given")
]


class SearchTool(Declaration):
    search: Literal["errors", "libraries"] = Field(description='"errors" or "libraries"')
    results: int = Field(5, ge=1, le=15, description="the most results, 1 to 15")
    per_owner: int = Field(2, ge=1, description="the most results from one owner or site")
    github: _Url = Field("https://api.github.com", description="the address of GitHub's API")
    github_token: Identifier = Field("GITHUB_TOKEN", description=A_SECRET)
    brave: _Url = Field("https://api.search.brave.com", description="the address of Brave's API")
    brave_key: Identifier = Field("BRAVE_API_KEY", description=A_SECRET)
    private: bool = Field(False, description="true to allow loopback and private addresses")

    def signature(self, name: str) -> Signature:
        return Signature(name, {"text": (_Text, ...)})

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> Any:
        from hark.hosted.search.queries import error_query, library_query
        from hark.hosted.search.searching import search
        from hark.hosted.search.services import Brave, GitHub

        began, issues, text = time.monotonic(), self.search == "errors", arguments["text"]
        token, key = _secret(site, self.github_token), _secret(site, self.brave_key)
        for secret in filter(None, (token, key)):
            text = text.replace(secret, " ")
        # Half of the time is kept for Brave, in case GitHub hangs.
        services: dict[str, GitHub | Brave] = {
            "GitHub": GitHub(self._reach(self.github), token, self.github_token, began + seconds / 2),
            "Brave": Brave(self._reach(self.brave), key, self.brave_key, began + seconds),
        }
        query = error_query(text) if issues else library_query(text)
        return search(query, services, issues=issues, results=self.results, per_owner=self.per_owner)

    def probe(self, site: Site, seconds: float) -> str:
        """Sends nothing, since a search counts against a quota."""
        names = (self.github_token, self.brave_key)
        return ", ".join(f"{name} is {'set' if _secret(site, name) else 'not set'}" for name in names)

    def _reach(self, url: str) -> Reach:
        return Reach(url, private=self.private)


def _secret(site: Site, name: str) -> str | None:
    with suppress(ToolError):
        return site.secret(name).strip()
    return None
