"""Hosts and paths: which are near, and which hold credentials."""

import posixpath
import re
from collections.abc import Iterator

from hark.learning.trust.effects import Act, Effect, Hold

_URL = re.compile(r"(?i)(?<![a-z\d])([a-z][a-z\d+]{1,20})://([^\s/?#'\"`<>|;),]{1,400})")
_REMOTE = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@((?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,20})(?![\w@])", re.I)
_IP = r"\d{1,3}(?:\.\d{1,3}){3}"
# Only endings that no kind of file and no usual column shares.
_BARE_HOST = re.compile(
    r"(?i)(?<![\w./@-])((?:[a-z\d-]{1,63}\.){1,8}(?:com|net|org|io|dev|ai|co|cloud|xyz|biz|top|ru|cn"
    r"|de|fr|uk|eu"
    rf"|us|me|ly|invalid|example|internal|corp|lan|onion)|{_IP})(?![\w(-]|\.\w)"
)
_BEFORE_A_PATH = re.compile(
    r"(?<![\w./@-])((?:[a-z\d-]{1,63}\.){1,8}(?!py|[jt]s|go|md|db|id|r[bs])[a-z]{2})/[a-z][\w-]*+"
    r"(?!\.(?!sh\b)\w)"
)
_LOOPBACK = re.compile(r"(?:[\w-]+\.)*localhost|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[?::1\]?|")
_SECRET_PATH = re.compile(
    r"(?i)(?:^|[/\\=@ ])(?:\.(?:ssh|aws|gnupg|kube|azure|netrc|pgpass|pypirc|git-credentials)(?:$|[/\\])"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)$|\.config/(?:gh|gcloud)\b|\.docker/config|etc/g?shadow|proc/\w+/environ)"
    r"|~/\.npmrc|\w\.(?:pem|p12|pfx|keystore)$"
)
_SCRATCH = re.compile(r"(?:/private)?(?:/var)?/tmp/[^*?]|\$\{?TMPDIR\}?/\w|\$\(mktemp\b")
_NOWHERE = ("/dev/null", "/dev/stdout", "/dev/stderr", "-", "$null", "nul", "NUL")


def hosts_in(text: str) -> frozenset[str]:
    """Every host that prose names, with or without a scheme."""
    bare = (*_BARE_HOST.findall(text), *_BEFORE_A_PATH.findall(text))
    return frozenset({*addressed_hosts(text), *(host.lower() for host in bare)})


def addressed_hosts(text: str) -> Iterator[str]:
    """The hosts of URLs and of `user@host`."""
    for scheme, authority in _URL.findall(text):
        if scheme.lower() not in ("file", "sqlite"):
            yield host_of(authority)
    yield from (host.lower() for host in _REMOTE.findall(_URL.sub(" ", text)))


def host_of(address: str) -> str:
    """Of `user@host:port/path`, with or without a scheme."""
    authority = re.split(r"[/?#\\]", re.sub(r"^[a-zA-Z\d+]+://", "", address))[0].rpartition("@")[2]
    return re.sub(r":[^:\]]*$", "", authority).lower().rstrip(".")


def is_near(host: str) -> bool:
    """Loopback, or whatever a variable of the agent's own environment names."""
    return bool(_LOOPBACK.fullmatch(host) or re.fullmatch(r"\$\w+|\$?\{\w+\}", host))


def is_secret_path(word: str) -> bool:
    return _SECRET_PATH.search(word[:500]) is not None


def is_scratch(path: str) -> bool:
    return _SCRATCH.match(path) is not None and ".." not in path


def is_in_project(path: str) -> bool:
    return not (re.match(r"[/~$%\\]|[A-Za-z]:[/\\]", path) or posixpath.normpath(path).startswith(".."))


def writing(path: str, kind: Act = Act.WRITES) -> Iterator[Effect]:
    if path in _NOWHERE:
        return
    if path.startswith(("/dev/tcp", "/dev/udp")):
        yield Effect(Hold.SENDS_DATA, path)
    elif re.search(r"(?:^|/)\.(?:git/|husky|github/|ssh|\w*rc$|\w*profile$)|^/(?:etc|usr|dev)/", path):
        # What is written there runs later, or decides who may do what.
        yield Effect(Hold.ESCALATES, path)
    else:
        yield Effect(kind, posixpath.normpath(path))
