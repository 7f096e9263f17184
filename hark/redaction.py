"""Removes secrets and unstorable characters from text, before it is stored, embedded, logged or sent.

Every pattern is anchored on a literal and bounded, so time is linear in the input. Patterns compile on
first use and only when their anchor occurs, because hooks load this module before every tool call.
"""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

MASK = "[REDACTED]"

_SECRET_WORDS = (
    r"pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key(?:[_-]?base)?)?|token|credentials?"
    r"|(?:api|access|private|account|auth|signing|encryption|license|master)[_-]?key"
)
_SECRET_ANCHORS = ("pass", "secret", "token", "credential", "key", "pwd")
_SECRET_FIELD = rf"(?:{_SECRET_WORDS}|authorization|cookie|(?<![a-z])(?:pass|pwd|auth))$"
_NOT_MASKED = r"(?!\[REDACTED\])"
# A quoted value, also where its quotes are escaped because it sits inside a JSON string.
_QUOTED = (
    rf"""(?<=\\"){_NOT_MASKED}[^"\\\n]{{1,4096}}|(?<=")(?<!\\"){_NOT_MASKED}(?:[^"\\\n]|\\.){{1,4096}}"""
    rf"""|(?<='){_NOT_MASKED}(?:[^'"\\\n]|''){{1,4096}}"""
)
_BARE = rf"""{_NOT_MASKED}[^\s"'\\&;`=<>({{\[][^\s"'\\&`]{{0,4096}}"""
_VALUE = rf"""(?:\\?["'])?)(?:{_QUOTED}|(?<!["']){_BARE})"""

# (words of which one must occur in the lowercased text, pattern). Group 1 is kept; the rest is masked.
_RULES = (
    (
        ("private key",),
        r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s:,]|\\[nr]|-(?!----))*+"
        r"(?:-----END [A-Z ]{0,50}-----)?",
    ),
    # Up to the last @ of the authority, since people leave one unescaped in a password.
    (("://",), rf"""(://[^\s/:@"']{{0,256}}:){_NOT_MASKED}(?!\d{{1,5}}/)[^\s"'\\]{{1,256}}(?=@[\w\[])"""),
    (("://",), r"(://)[\w.~%-]{20,512}(?=@[\w\[])"),
    (
        ("authorization", "cookie"),
        rf"""(?i)((?:authorization|cookie)\\?["']?\s{{0,4}}[:=]\s{{0,4}}+(?:\\?["'])?+"""
        rf"""(?:(?:bearer|basic|token)\s{{1,4}})?+){_NOT_MASKED}[^\n"'\\]{{6,8192}}""",
    ),
    (("bearer",), r"(?i)(\bbearer\s{1,4})(?=[a-z]{0,64}[\d._~+/=-][\w.~+/=-])[\w.~+/=-]{8,}"),
    (
        ("akia", "asia", "aiza", "ya29.", "eyj", "sg.", "xox"),
        r"()(?<![\w-])(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}"
        r"|xox[a-z]-[\w-]{10,}|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|SG\.[\w-]{16,}+\.[\w-]{16,})",
    ),
    (
        ("hark_", "sk-", "k_live", "k_test", "gh", "github_pat", "glpat-", "hf_", "npm_", "pypi-", "whsec_"),
        r"()(?<![a-zA-Z0-9])(?:hark_[a-zA-Z0-9]{32,}|sk-(?=[\w-]{0,64}[\dA-Z])[\w-]{20,}"
        r"|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}"
        r"|(?:hf|npm|whsec)_[a-zA-Z0-9]{24,}|pypi-[\w-]{40,})",
    ),
    (("hooks.slack.com",), r"(hooks\.slack\.com/services/)[\w/]{20,}"),
    (("sig", "key="), rf"(?i)([?&](?:x-amz-|x-goog-)?(?:sig|signature|key)=){_NOT_MASKED}[\w%+/=.-]{{12,}}"),
    # name=value, "name": "value" and --name value.
    (_SECRET_ANCHORS, rf"(?i)((?:{_SECRET_WORDS}|(?<=_)(?:pass|pwd)|(?<=;)pwd)[ ]?=[ ]?{_VALUE}"),
    (_SECRET_ANCHORS, rf"""(?i)((?:{_SECRET_WORDS})\\?["']\s{{0,4}}[:=]\s{{0,4}}(?=\\?["']){_VALUE}"""),
    (_SECRET_ANCHORS, rf"(?i)(--[\w-]{{0,40}}?(?:{_SECRET_WORDS}) {{1,4}}(?!-){_VALUE}"),
    (("password", "identified"), rf"(?i)(\b(?:password|identified by)\s{{1,4}}(?=['\"]\w){_VALUE}"),
    # In prose and YAML, only a value that does not read as a word: "invalid token: expired" stays.
    (
        _SECRET_ANCHORS,
        rf"""(?i)((?:{_SECRET_WORDS})(?::[ \t]{{0,4}}| is | )"""
        rf"""(?=["']?(?=[^\s"'\\]{{6}})[a-z_.-]{{0,64}}+[\d!@#$%^*+]){_VALUE}""",
    ),
    (("pass", "secret"), rf"(?im)((?:pass(?:word|wd|phrase)|secret):[ \t]{{1,4}}(?=\S{{4,256}}$){_VALUE}"),
    (("curl",), rf"""(\bcurl\b[^\n]{{0,300}}? (?:-u|--user)[ =]?["']?[^\s:"']{{1,128}}:){_BARE}"""),
    (("mysql", "sshpass"), rf"((?:\bmysql\w{{0,8}} [^\n]{{0,200}}?(?<= )-p|\bsshpass -p ?){_VALUE}"),
)

_ESCAPES = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)|[()][A-Z0-9]|[@-_])"
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"


def clean(text: str) -> str:
    """Drop terminal escapes and control characters, and replace lone surrogates."""
    if text.isprintable():
        return text
    if "\x1b" in text:
        text = re.sub(_ESCAPES, "", text)
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return re.sub(_CONTROLS, "", text)


def redact(text: str) -> str:
    """Clean the text and mask its secrets. JSON text stays JSON."""
    text = clean(text)
    lowered = text.lower()
    for anchors, pattern in _RULES:
        if any(anchor in lowered for anchor in anchors):
            text = re.sub(pattern, rf"\g<1>{MASK}", text)
    return text


def shorten(text: str, limit: int) -> str:
    """Keep the head and the tail of a long text, and the digest of the whole."""
    if len(text) <= limit:
        return text
    import hashlib

    marker = (
        f"\n[... {len(text)} characters in all, sha256 {hashlib.sha256(text.encode()).hexdigest()} ...]\n"
    )
    half = max(1, (limit - len(marker)) // 2)
    return text[:half] + marker + text[-half:]


def redact_value(value: "Any", limit: int | None = None) -> "Any":
    """Redact every key and string of a JSON value, and shorten strings to `limit`."""
    if isinstance(value, str):
        return redact(value) if limit is None else shorten(redact(value), limit)
    if isinstance(value, float) and (value != value or abs(value) == float("inf")):
        return str(value)
    if isinstance(value, (list, tuple)):
        return _redact_list(value, limit)
    if isinstance(value, dict):
        return _redact_fields(value, limit)
    return value


def _redact_list(items: "list[Any] | tuple[Any, ...]", limit: int | None) -> "list[Any]":
    redacted = [redact_value(item, limit) for item in items]
    # A command line or a header pair: the secret is the item after its name.
    for position, name in enumerate(items[:-1]):
        is_label = isinstance(name, str) and (name.startswith("--") or name.lower() == "authorization")
        if is_label and _names_secret(name):
            redacted[position + 1] = _masked(redacted[position + 1])
    return redacted


def _redact_fields(fields: "Mapping[Any, Any]", limit: int | None) -> "dict[str, Any]":
    # {"name": "API_TOKEN", "value": ...} names its secret one field away.
    label = fields.get("name") or fields.get("key")
    labelled = isinstance(label, str) and _names_secret(label)
    redacted = {}
    for name, value in fields.items():
        secret = _names_secret(str(name)) or (labelled and name == "value")
        redacted[redact(str(name))] = _masked(value) if secret else redact_value(value, limit)
    return redacted


def _names_secret(name: str) -> bool:
    return re.search(_SECRET_FIELD, name[-40:].lower()) is not None


def _masked(value: "Any") -> "Any":
    if isinstance(value, dict):
        return {redact(str(name)): _masked(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked(item) for item in value]
    return value if value is None or value == "" or isinstance(value, bool) else MASK
