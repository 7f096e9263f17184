"""Removes secrets and unstorable characters from text, before it is stored, embedded, logged or sent.

A secret is known by its shape, or by the name that it is given. Every pattern is anchored on a literal
and bounded, so time is linear in the input. Patterns compile on first use and only when their anchor
occurs, because hooks load this module before every tool call.
"""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

MASK = "[REDACTED]"

_SECRET_WORDS = (
    r"pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key(?:[_-]?base)?)?|token|credentials?"
    r"|(?:api|access|private|account|auth|signing|encryption|license|master|subscription)[_-]?key|key-data"
)
_SECRET_ANCHORS = ("pass", "secret", "token", "credential", "key", "pwd", "auth", "cookie")
_SECRET_NAME = rf"(?i){_SECRET_WORDS}|(?<![a-z])(?:pass|pwd|auth)|(?-i:(?<=[A-Z]_)KEY)"
_SECRET_FIELD = rf"(?:{_SECRET_WORDS}|authorization|cookie|(?<![a-z])(?:pass|pwd|auth))$"
# Cursors, a tokenizer's marks and a parser's complaints.
_HARMLESS_NAME = (
    r"(?:(?:next|page|continuation|pagination|max|[eb]os|pad|unk|sep|cls|mask|unexpected)[ _-]?token"
    r"|(?:public|cache|primary|partition|sort|object|idempotency)_key|/(?:passwd|secret|token|credentials))$"
)
_SEPARATOR = (
    r"""(?P<quoted_name>\\{0,3}["']\]?)?"""
    r"(?:(?P<equals>(?:: ?\w{1,12} (?==))?[ \t]{0,40}(?::=|=>|=(?!=))[ \t]{0,4})"
    r"|(?P<colon>:[ \t]{0,40})|(?P<tag>>(?=[^<\n]{1,512}</))|(?: is)? {1,4})"
    r"""(?:[br]?(?P<quote>\\{0,3}["']))?"""
)
# It ends where the next parameter or command begins.
_BARE = r"""(?:[^\s"'`\\&;,<]|\\[^\snrt"']|[&;,](?![\s&"'\\]|[\w .-]{1,40}=|$))++"""
# Stands for a secret, and is none.
_PLACEHOLDER = (
    r"\[REDACTED\]|\$[{(]|\{\{|(?:\$(?:[A-Z_][A-Z\d_]{0,64}|\d|[a-z_]{0,30}(?:pass\w{0,6}|token|secret|key))"
    r"""|%s|%\(\w{1,40}\)s|\{[\w.]{0,64}\}|<[\w -]{1,40}>|\?|\*{3,40}|\.\.\.)(?=[\s"'\\,;)@&]|$)"""
)
_CODE = (
    r"""[A-Za-z_][\w.:]{0,80}[(\[](?:["'\\)\n]|[A-Za-z_.]{1,64}[),\]=(\[])|[(\[{](?:[\s"'\\\]})]|$)"""
    r"|(?:self|this|os|process|args|config|settings|request|req|var)\.[A-Za-z_]"
    r"|\w{1,40}\.[a-z_.]{0,40}(?:password|token|secret|key)\b"
)
_PLAIN_WORD = (
    r"none|null|nil|undefined|true|false|await|new|str|string|bytes|text|bool|flag|option|argument|is|and|or"
    r"|required|missing|invalid|expired|denied|empty|incorrect|unset"
)

_NOT_PLACEHOLDER = r"(?!\[REDACTED\]|\$[{(A-Z]|[{<])"
# In JSON text, the letter of an escaped line break is not part of the word that follows.
_WORD_BEGINS = r"(?:(?<![a-zA-Z0-9])|(?<=\\[nrt]))"
_HEADER = r"""\\?["']?\s{0,4}[:=]\s{0,4}+(?:\\?["'])?+"""
_HEADER_VALUE = rf"""{_NOT_PLACEHOLDER}(?:[^\n"'\\]|(?<==)\\?"[^"\s\\,]{{1,512}}\\?"){{4,}}+"""
_OPTION_VALUE = rf"""\\?["']?){_NOT_PLACEHOLDER}(?!-)[^\s"'\\]++"""

# (words of which one must occur in the lowercased text, pattern). Group 1 is kept; the rest is masked.
_SHAPES = (
    (
        ("private key",),
        r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s:,]|\\[nr]|-(?!----))*+"
        r"(?:-----END [A-Z ]{0,50}-----)?",
    ),
    # Up to the last @ of the authority, since people leave one unescaped in a password or a user's name.
    (
        ("://",),
        rf"""(://(?:[^\s/:@"']{{0,256}}+:|[^\s/:"']{{0,256}}+:(?=[^\s/@]{{1,256}}+@))){_NOT_PLACEHOLDER}"""
        r"""(?!\d{1,5}[/?#])[^\s"'\\]{1,256}(?=@[\w\[])""",
    ),
    (("://",), r"(://)[\w.~%-]{20,512}+(?=@[\w\[])"),
    (("@tcp(",), rf"(\w:){_NOT_PLACEHOLDER}[^\s:\"']{{1,128}}(?=@tcp\()"),
    (
        ("authorization",),
        rf"(?i)(authorization{_HEADER}(?:(?:bearer|basic|token|digest|api-?key|bot) {{1,4}}+"
        rf"|(?=[a-z_-]{{0,64}}+[\d=+/]|[a-z_-]{{20}}))){_HEADER_VALUE}",
    ),
    (("cookie",), rf"(?i)(cookie{_HEADER}(?=[\w.-]{{1,128}}+=)){_HEADER_VALUE}"),
    (("bearer",), r"(?i)(\bbearer\s{1,4})(?=[a-z]{0,64}[\d._~+/=-][\w.~+/=-]|[a-z]{20})[\w.~+/=-]{8,}"),
    (
        ("akia", "asia", "aiza", "ya29.", "eyj", "sg.", "xox", "xapp-", "gocspx-"),
        rf"(){_WORD_BEGINS}(?:(?:AKIA|ASIA)[A-Z0-9]{{16}}\b|AIza[\w-]{{30,}}|ya29\.[\w.-]{{20,}}"
        r"|(?:xox[a-z]|xapp|GOCSPX)-[\w-]{10,}|(?<![_-])eyJ[\w-]{8,4096}+\.[\w-]{8,}+\.[\w-]*"
        r"|SG\.[\w-]{16,64}+\.[\w-]{16,})",
    ),
    (
        ("hark_", "sk-", "k_live", "k_test", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat", "glpat-"),
        rf"(){_WORD_BEGINS}(?:hark_[a-zA-Z0-9]{{32,}}|sk-(?=[\w-]{{0,64}}?(?:\d|[a-zA-Z]{{16}}))[\w-]{{20,}}"
        r"|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,})",
    ),
    (
        (
            "hf_",
            "npm_",
            "whsec_",
            "gsk_",
            "xai-",
            "pplx-",
            "shpat_",
            "dop_v1_",
            "pypi-a",
            "hvs.",
            "age-secret",
        ),
        rf"(){_WORD_BEGINS}(?:(?:(?:hf|npm|whsec|gsk|shpat|dop_v1)_|xai-|pplx-"
        rf"|AGE-SECRET-KEY-)[a-zA-Z0-9]{{24,}}"
        r"|(?:pypi-A|hvs\.)[\w-]{24,})",
    ),
    (("hooks.slack", "/webhooks/"), r"(hooks\.slack\.com/services/|/api/webhooks/\d{1,24}/)[\w/-]{20,}"),
    (("sig=", "signature=", "key="), r"(?i)([?&](?:x-amz-|x-goog-)?(?:sig|signature|key)=)[\w%+/=.-]{12,}"),
    (("curl",), rf"""(curl\b[^\n]{{0,300}}? (?:-u|--user)[ =]?\\?["']?[^\s:"']{{1,128}}:{_OPTION_VALUE}"""),
    (
        ("mysql", "sshpass"),
        rf"((?:mysql\w{{0,8}} [^\n]{{0,200}}?(?<= )-p(?!ort\b)|sshpass -p ?){_OPTION_VALUE}",
    ),
    (
        ("login ", "redis-cli"),
        rf"((?: login [^\n;&|]{{0,200}}?-p|redis-cli [^\n;&|]{{0,200}}?-a) {_OPTION_VALUE}",
    ),
    (("machine ",), rf"(machine \S{{1,128}}\s{{1,8}}login \S{{1,128}}\s{{1,8}}password {_OPTION_VALUE}"),
    (("identified by",), r"""(?i)(identified by\s{1,4}')(?!\[REDACTED\])[^'\n]{1,256}"""),
    # A variable of Kubernetes or ECS, which names its secret one field away.
    (
        ("value",),
        rf"""(?i)((?:{_SECRET_WORDS})\\?["']?,?(?:\s|\\n){{1,40}}"""
        rf"""\\?["']?value\\?["']?: {{0,4}}{_OPTION_VALUE}""",
    ),
)

_ESCAPES = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)|[()][A-Z0-9]|[@-_])"
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
# A mask can uncover what another rule looks for. Repeating makes a second redaction change nothing.
_MOST_ROUNDS = 4
# A longer value is masked unread, so no long stretch of text is looked at twice.
_LONGEST_WORD = 256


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
    for _ in range(_MOST_ROUNDS):
        before, text = text, _redact_once(text)
        if text == before:
            break
    return text


def _redact_once(text: str) -> str:
    lowered = text.lower()
    patterns = [pattern for anchors, pattern in _SHAPES for word in anchors if word in lowered]
    has_names = any(word in lowered for word in _SECRET_ANCHORS)
    if (patterns or has_names) and (as_json := _redact_json(text)) is not None:
        return as_json
    for pattern in dict.fromkeys(patterns):
        text = re.sub(pattern, rf"\g<1>{MASK}", text)
    return _mask_named_values(text) if has_names else text


def _redact_json(text: str) -> str | None:
    """None unless the text is JSON. It keeps its spelling when it holds no secret."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return None
    import json

    try:
        value = json.loads(text, object_pairs_hook=_distinct_fields)
        redacted = redact_value(value)
        if redacted == value:
            return text
        return json.dumps(redacted, ensure_ascii=False, indent=2 if '\n  "' in text[:200] else None)
    except (ValueError, RecursionError):
        return None


def _distinct_fields(pairs: "list[tuple[str, Any]]") -> "dict[str, Any]":
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a repeated field could hide a secret")
    return fields


def _mask_named_values(text: str) -> str:
    parts, done = [], 0
    for name in re.finditer(_SECRET_NAME, text):
        between = re.compile(_SEPARATOR).match(text, name.end()) if name.start() >= done else None
        if between and (length := _secret_length(text, name, between)):
            parts += [text[done : between.end()], MASK]
            done = between.end() + length
    return "".join([*parts, text[done:]])


def _secret_length(text: str, name: "re.Match[str]", between: "re.Match[str]") -> int:
    """Of the value that follows a secret's name. 0 when it is code, a placeholder or an ordinary word."""
    start, quote, word = between.end(), between["quote"], name[0].lower()
    before, ahead = text[max(0, name.start() - 40) : name.end()].lower(), text[start : start + 200]
    in_url = before.endswith("/" + word) and between["equals"]
    if (re.search(_HARMLESS_NAME, before) and not in_url) or re.match(_PLACEHOLDER, ahead):
        return 0
    if re.match(r"[\s,:;)}\]]" if quote else _CODE, ahead):
        return 0
    found = re.compile(_quoted_value(quote) if quote else _BARE).match(text, start)
    value = found[0] if found else ""
    if not quote and value.count(")") > value.count("("):
        value = value.rstrip("):")
    after = text[start + len(value) : start + len(value) + 24]
    if not quote and (
        re.fullmatch(_PLAIN_WORD, value.lower())
        or (before.endswith(value.lower()) and _is_echo(value, after))
    ):
        return 0
    return len(value) if len(value) > _LONGEST_WORD or _is_secret(word, value, before, between, after) else 0


def _quoted_value(quote: str) -> str:
    if quote.startswith("\\"):
        return rf"(?:\\\\\\.|(?!{re.escape(quote)})[^\n])++"
    return rf"(?:[^{quote}\\\n]|\\.|{quote * 2}(?=\w))++"


def _is_echo(value: str, after: str) -> bool:
    """Whether a value that repeats its name is `f(token=token)` or `--token TOKEN`, and no weak password."""
    return after.startswith((",", ")")) or value.isupper() or "_" in value


def _is_secret(word: str, value: str, before: str, between: "re.Match[str]", after: str) -> bool:
    quoted, assigned = between["quote"], between["equals"] or between["tag"]
    is_password = word.startswith("pass")
    is_random = len(value) >= 16 and re.search(r"[a-z][A-Z]{2}|[a-zA-Z]\d+[a-zA-Z]|\w{20}", value)
    if word in ("key", "auth"):
        return bool((assigned or between["colon"]) and is_random and re.fullmatch(r"[\w+/=-]+", value))
    if word in ("pass", "pwd"):
        is_field = assigned or (between["colon"] and (quoted or before.endswith("_" + word)))
        return bool(is_field and not value.startswith("/") and not (value.isdigit() and len(value) < 4))
    if assigned or (between["colon"] and quoted):
        return True
    if between["quoted_name"] and not between["colon"]:
        return bool(quoted and is_password and re.search(r"--\S*$", before))
    if not between["colon"] and re.search(r"(?:^|[\s\"'])--[\w-]*$", before):
        return not value.startswith("-")
    # In prose and YAML, only a value that does not read as a word: "invalid token: expired" stays.
    if re.match(r"""\\?["']? (?:not found|does not exist)""", after) or re.search(r"\.[a-z]{2,4}$", value):
        return False
    if is_random or (len(value) >= 6 and re.search(r"[\d!@#$%^*+]", value)):
        return is_password or not value.isdigit() or len(value) >= 12
    if between["colon"]:
        return (is_password or word == "secret") and len(value) >= 4 and bool(re.match(r"\r?\n|\\n|$", after))
    return bool(quoted and is_password)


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
    label = next(filter(None, map(fields.get, ("name", "key", "Name", "Key"))), None)
    labelled = isinstance(label, str) and _names_secret(label)
    redacted = {}
    for name, value in fields.items():
        secret = _names_secret(str(name)) or (labelled and name in ("value", "Value"))
        redacted[redact(str(name))] = _masked(value) if secret else redact_value(value, limit)
    return redacted


def _names_secret(name: str) -> bool:
    ending = name[-40:].lower()
    if not any(word in ending for word in _SECRET_ANCHORS):
        return False
    return bool(re.search(_SECRET_FIELD, ending)) and not re.search(_HARMLESS_NAME, ending)


def _masked(value: "Any") -> "Any":
    if isinstance(value, dict):
        return {redact(str(name)): _masked(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked(item) for item in value]
    if isinstance(value, str):
        return value if re.fullmatch(r"|\$[A-Z_]+|\$\{\w+\}", value) else MASK
    # A small number is a count, as in {"pass": 12, "fail": 0}.
    return value if value is None or (isinstance(value, int) and abs(value) < 1000) else MASK
