"""Masks host names and home folders, for text that will be committed."""

import re

_LOOPBACK = r"(?!(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?![\w.-])|[$<{])"
_NAME = r"(?:[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])"
# Not every top-level domain: `.py`, `.sh`, `.md` and `.rs` are ones too.
_DOMAINS = "com|net|org|io|dev|ai|co|cloud|edu|gov|internal|local|lan|corp|intranet|svc|example|de|uk|eu"
_HOST_OPTION = r"\b\w*host(?:name)?=|--host(?:name)?[= ]|\b(?:psql|pg_\w+|mysql\w*|redis-cli)\b[^\n|;]*? -h ?"
_DOTTED = rf"(?:[a-z\d-]+\.)+(?:{_DOMAINS})|\d{{1,3}}(?:\.\d{{1,3}}){{3}}"
_HOSTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(://(?:[^\s/@]*@)?)(?![^\s/@]*@){_LOOPBACK}{_NAME}",
        rf"((?:{_HOST_OPTION})[\"']?){_LOOPBACK}{_NAME}",
        rf"(\b(?:ssh|ping|telnet) (?:\S+@)?)(?!-){_LOOPBACK}{_NAME}",
        rf"((?<![\w./-])){_LOOPBACK}(?:{_DOTTED})(?![\w(-]|\.\w)",
    )
]
_HOME = re.compile(
    r"(?<![\w.~-])(?:(?:/mnt/\w|[A-Za-z]:)?[/\\]+(?:home|Users)[/\\]+"
    r"(?:[^\s/\\`'\"]+ [A-Z]\w+(?=[/\\])|[^\s/\\`'\"]+)|/root(?![\w.-]))"
)


def mask_places(text: str) -> str:
    """Loopback stays. A host with no dot is known only in a URL, or after an option that takes one."""
    for host in _HOSTS:
        text = host.sub(r"\1<host>", text)
    return _HOME.sub("~", text)
