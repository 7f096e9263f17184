"""What an HTTP request does, from curl and its like or from a tool."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.names import risks_in
from hark.learning.trust.places import host_of, is_near, writing

HTTP_CLIENTS = vocabulary("curl wget http https xh invoke-webrequest invoke-restmethod iwr irm")
_BODIES = vocabulary(
    "-d -F --data --data-raw --data-binary --data-urlencode --json --form --post-data -body --body-data"
)
_UPLOADS = vocabulary("-T --upload-file --post-file --body-file -infile")
_OUTPUTS = vocabulary("-o --output --output-document -outfile -D --dump-header -c --cookie-jar")
_METHODS = vocabulary("-X --request --method -method")
_REDIRECTS = vocabulary("-x -K --proxy --config --resolve --connect-to --unix-socket --input-file")
_VALUED = (
    vocabulary(
        "-H -u -m -w -A -b -e -r --header --user --max-time --write-out --user-agent --cookie --retry "
        "--retry-delay --connect-timeout --cacert --timeout --tries --noproxy -headers -contenttype "
        "-timeoutsec"
    )
    | _BODIES
    | _UPLOADS
    | _OUTPUTS
    | _METHODS
    | _REDIRECTS
)


def request_effects(method: str, url: str) -> Iterator[Effect]:
    yield Effect(Act.CONTACTS, host_of(url))
    path = re.sub(r"^\w+://[^/]*", "", url).partition("?")[0]
    route = re.sub(r"[^/]*\d[^/]*", "*", path)
    if method.upper() == "DELETE":
        yield Effect(Hold.DESTROYS, f"DELETE {host_of(url)}")
    elif method.upper() in ("GET", "HEAD", "OPTIONS"):
        yield Effect(Act.READS, "http")
        yield from (risk for risk in risks_in(posixpath.basename(path)) if risk.kind is Hold.DESTROYS)
    else:
        yield Effect(Act.POSTS, route)
        yield from risks_in(path)


def client_effects(program: str, arguments: Sequence[str]) -> Iterator[Effect]:
    options, operands = _split(program, arguments)
    method = "GET"
    if operands and operands[0].isupper() and operands[0].isalpha():
        method = operands.pop(0)
    if program in ("http", "https", "xh"):
        operands, options = (
            operands[:1],
            [*options, *(("-d", item) for item in operands[1:] if "==" not in item)],
        )
    is_local = all(is_near(host_of(url)) and "$" not in host_of(url) for url in operands)
    for name, value in options:
        is_file = name in _UPLOADS or (
            name in _BODIES and re.match(r"(?:[\w-]*=?)[@<](?!\w+\.\w+$(?<=\.com))", value)
        )
        if (is_file or "$(" in value or "`" in value) and (not is_local or ".env" in value):
            yield Effect(Hold.SENDS_DATA, value)
        if name in _METHODS:
            method = value
        elif name in _BODIES | _UPLOADS and method == "GET" and ("-G", "") not in options:
            method = "POST"
        elif name in _OUTPUTS:
            yield from writing(value, Act.DOWNLOADS)
        elif name in _REDIRECTS:
            yield Effect(Hold.NEW_HOST, value)
        elif name == "-k":
            yield Effect(Hold.SKIPS_CHECK, "insecure")
    saves = ("-O", "") in options or (program == "wget" and not any(name in _OUTPUTS for name, _ in options))
    for url in operands:
        yield from request_effects(method, url)
        if "$(" in url and not is_local:
            yield Effect(Hold.SENDS_DATA, url)
        if saves:
            yield from writing(posixpath.basename(url), Act.DOWNLOADS)


def _split(program: str, arguments: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if not word.startswith("-"):
            operands.append(word)
        elif word.startswith("--") or program.startswith("i"):
            name, equals, value = word.lower().partition("=")
            if name == "--url" and equals:
                operands.append(value)
            options.append((name, value if equals or name not in _VALUED else next(rest, "")))
        else:
            for place, letter in enumerate(word[1:], 2):
                name = "-o" if (program, letter) == ("wget", "O") else f"-{letter}"
                options.append((name, (word[place:] or next(rest, "")) if name in _VALUED else ""))
                if name in _VALUED:
                    break
    return options, operands
