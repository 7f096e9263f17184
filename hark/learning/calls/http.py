"""An HTTP request, made by a tool or by curl, wget or HTTPie."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl

from hark.domain.runs import Call
from hark.learning.calls.arguments import vocabulary, words
from hark.learning.calls.commands import Command
from hark.learning.calls.reading import Activity, Reading

URL = re.compile(r"(?P<origin>https?://[^/?#\s]*|(?:localhost|127\.0\.0\.1|\$\{?\w+\}?)?(?::\d+)?)"
                 r"(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?")  # fmt: skip
_ABSOLUTE = re.compile(r"https?://|(?:localhost|127\.0\.0\.1)[:/]|:\d+/|\$\{?\w+\}?/")
_METHODS = vocabulary("GET HEAD OPTIONS POST PUT PATCH DELETE")
_BODIES = vocabulary(
    "-d --data --data-raw --data-binary --data-urlencode --json -F --form -T --upload-file --post-data "
    "--post-file --body-data -Body"
)
_CLIENTS = vocabulary("curl curl.exe wget http https xh Invoke-RestMethod Invoke-WebRequest irm iwr")


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: tuple[tuple[str, str], ...] = ()
    body: str = ""

    @cached_property
    def _parts(self) -> dict[str, str]:
        found = URL.match(self.url)
        return found.groupdict("") if found else {}

    @property
    def origin(self) -> str:
        """The scheme, host and port, as written. Empty for a bare path."""
        return self._parts["origin"]

    @property
    def host(self) -> str:
        return re.sub(r"^\w+://|^.*@|:\d*$", "", self.origin).rpartition("@")[2].lower()

    @property
    def path(self) -> str:
        return self._parts["path"]

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(self._parts["query"], keep_blank_values=True)

    @property
    def only_reads(self) -> bool:
        return self.method in ("GET", "HEAD", "OPTIONS")


class HttpCall(Reading):
    @cached_property
    def request(self) -> Request:
        given = {name.lower(): value for name, value in self.call.arguments.items()}
        body = next((given[name] for name in ("body", "json", "data", "payload") if given.get(name)), "")
        named = (word.upper() for word in (str(given.get("method")), *words(self.call.tool)))
        headers = given.get("headers")
        return Request(
            next((word for word in named if word in _METHODS), "POST" if body else "GET"),
            self.text,
            tuple((str(name), str(value)) for name, value in headers.items())
            if isinstance(headers, Mapping)
            else (),
            body if isinstance(body, str) else json.dumps(body, default=str),
        )

    @property
    def activity(self) -> Activity:
        return Activity.LOOKS if self.request.only_reads else Activity.WRITES


def url_argument(call: Call) -> str | None:
    is_http = "method" in call.arguments or not {"http", "api", "request"}.isdisjoint(words(call.tool))
    for name in ("url", "uri", "endpoint", "path"):
        value = call.arguments.get(name)
        if isinstance(value, str) and (_ABSOLUTE.match(value) or (is_http and value.startswith("/"))):
            return name
    return None


def request_of(command: Command) -> Request | None:
    if command.name not in _CLIENTS:
        return None
    given = command.arguments
    pairs = list(zip(("", *given), given, strict=False))
    url = next((word for flag, word in pairs if _ABSOLUTE.match(word) and flag not in _BODIES), None)
    if url is None:
        return None
    headers = [word for flag, word in pairs if flag == "--header" or re.fullmatch(r"-[a-zA-Z]*H", flag)]
    headers += [word.removeprefix("--header=") for word in given if word.startswith("--header=")]
    bodies = [word for flag, word in pairs if flag in _BODIES]
    bodies += [word.partition("=")[2] for word in given if "=" in word and word.partition("=")[0] in _BODIES]
    if command.name in ("http", "https", "xh"):
        items = given[given.index(url) + 1 :]
        headers += [item for item in items if re.match(r"[\w-]+:(?!=)", item)]
        bodies += [item for item in items if re.match(r"[\w-]+(?::=|=(?!=)|@)", item)]
    named = (word.removeprefix("-X").removeprefix("--method=").upper() for word in given)
    implied = "POST" if bodies and "-G" not in given and "--get" not in given else "GET"
    return Request(
        next((word for word in named if word in _METHODS), implied),
        url,
        tuple((name.strip(), value.strip()) for name, _, value in (text.partition(":") for text in headers)),
        "&".join(bodies),
    )
