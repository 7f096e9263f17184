"""The secrets that are known by the name that they are given."""

import re

from hark.redaction.shapes import MASK, PASSWORDS, SECRET_WORDS

_SECRET_NAME = rf"(?i){SECRET_WORDS}|(?<![a-z])(?:pass|pwd?|auth)|(?-i:(?<=[A-Z]_)KEY)"
# Cursors, a tokenizer's marks and a parser's complaints.
_HARMLESS_NAME = (
    r"(?:(?:next|page|continuation|pagination|max|[eb]os|pad|unk|sep|cls|mask|unexpected)[ _-]?token"
    r"|(?:public|cache|primary|partition|sort|object|idempotency)_key|/(?:passwd|secret|token|credentials))$"
)
_SEPARATOR = (
    r"""(?P<quoted_name>\\{0,3}["']\]?)?"""
    r"(?:(?P<equals>(?:: ?\w{1,12} (?==))?[ \t]{0,40}(?::=|=>|=(?!=))[ \t]{0,4})"
    r"|(?P<colon>[:\uff1a][ \t]{0,40})|(?P<tag>>(?=[^<\n]{1,512}</))|(?: is)? {1,4})"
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

# A longer value is masked unread, so no long stretch of text is looked at twice.
_LONGEST_WORD = 256

# What may follow the word in a name: API_KEYS, DB_PASSWORD_PROD, passwordConfirmation.
_SUFFIX = r"(?:s|S|\d{1,2})?(?:[_-][A-Za-z\d]{1,20}|[A-Z][a-z\d]{1,20}){0,3}"
# With these, the name is of something about a secret.
_ABOUT = (
    r"file|path|dir|ur[li]|name|ids?\b|arn|ref|len|size|type|kind|ttl|expir|time|age\b|count|limit"
    r"|usage|used|min|max"
    r"|header|env\b|var|field|label|input|polic|required|enabled|mode|prefix|pattern|regex|error|message|text"
    r"|endpoint|stdin|reset|auth|method|format|provider|manager|store|helper|budget|cost|hint|rule"
    r"|_at\b|scope"
)
_SPEAKS_OF_A_SECRET = rf"(?i){SECRET_WORDS}|securestring|(?<![a-z])(?:keys?|pwd?|auth|pass)(?![a-z])"
_SECRET_FIELD = (
    rf"(?P<word>(?i:{SECRET_WORDS}|authorization|cookie|(?<![a-z])(?:pass|pwd?|auth)))(?P<suffix>{_SUFFIX})$"
)
_NAMES_NO_SECRET = (
    r"""(?i)(?:id|sha\d*|hash|digest|checksum|h1|etag|cursor|ssh-\w+|base64,|(?:public|cache"""
    r"""|idempotency)[ _-]?key"""
    r"""|(?:next|page|continuation|pagination)[ _-]?token)[\s"'\\:=]{0,8}$"""
)
_NEARBY = 160


def mask_named_values(text: str) -> str:
    parts, done = [], 0
    for name in re.finditer(_SECRET_NAME, text):
        between = _after_name(text, name) if name.start() >= done else None
        if between and (length := _secret_length(text, name, between)):
            parts += [text[done : between.end()], MASK]
            done = between.end() + length
    return "".join([*parts, text[done:]])


def _after_name(text: str, name: "re.Match[str]") -> "re.Match[str] | None":
    """What stands between a name and its value. A name with a suffix must be assigned to."""
    if between := re.compile(_SEPARATOR).match(text, name.end()):
        return between
    suffix = re.compile(_SUFFIX).match(text, name.end())
    if not (suffix and suffix[0] and _keeps_meaning(name[0], suffix[0])):
        return None
    between = re.compile(_SEPARATOR).match(text, suffix.end())
    if between is None or re.match(r"[\d_]{1,7}\b", text[between.end() : between.end() + 9]):
        return None
    is_setting = between["equals"] == "=" or (between["colon"] and name[0].isupper())
    return between if is_setting or (between["quote"] and (between["equals"] or between["colon"])) else None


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
    is_password = word.startswith(("pass", "mot", *PASSWORDS))
    is_long = len(value) >= 16 and re.search(r"[a-z][A-Z]{2}|[a-zA-Z]\d+[a-zA-Z]|\w{20}", value)
    if word in ("key", "auth"):
        return bool((assigned or between["colon"]) and is_long and re.fullmatch(r"[\w+/=-]+", value))
    if word in ("pass", "pwd", "pw"):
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
    if is_long or (len(value) >= 6 and re.search(r"[\d!@#$%^*+]", value)):
        return is_password or not value.isdigit() or len(value) >= 12
    if between["colon"]:
        return (is_password or word == "secret") and len(value) >= 4 and bool(re.match(r"\r?\n|\\n|$", after))
    return bool(quoted and is_password)


def names_secret(name: str) -> bool:
    """Whether a field or a column of this name holds a secret, whatever its value looks like."""
    ending = name[-60:]
    found = re.search(_SECRET_FIELD, ending)
    if found is None or re.search(_HARMLESS_NAME, ending[: found.end("word")].lower()):
        return False
    return not found["suffix"] or _keeps_meaning(found["word"], found["suffix"])


def _keeps_meaning(word: str, suffix: str) -> bool:
    """A password is one under any suffix. Code has many tokens and keys, so those must be in capitals."""
    if re.search(_ABOUT, suffix.lower()) or word.lower() in (
        "pass",
        "auth",
        "key",
        "cookie",
        "authorization",
    ):
        return False
    return (word + suffix).isupper() or bool(re.match(r"(?i)pass|api", word))


def mask_random_values(text: str) -> str:
    """Masks a string of random letters and digits that comes soon after any word for a secret."""

    def masked(found: "re.Match[str]") -> str:
        before = text[max(0, found.start() - _NEARBY) : found.start()]
        is_id = re.match(r"/|[a-z]{2,8}_|sha\d+-", found[0]) or re.search(_NAMES_NO_SECRET, before[-40:])
        is_secret = not is_id and is_random(found[0]) and re.search(_SPEAKS_OF_A_SECRET, before)
        return MASK if is_secret else found[0]

    return re.sub(r"(?:(?<=\\[nrt])|(?<![\w+/.\\-]))[\w+/-]{20,}+={0,2}", masked, text)


def is_random(value: str) -> bool:
    """As opposed to a name in camel case, a hash in hexadecimal, a path or a UUID."""
    run = max(re.findall(r"[a-zA-Z\d+]+", value[:_LONGEST_WORD]), key=len, default="")
    if len(run) < 16 or run.islower() or run.isupper() or run.isdigit():
        return False
    in_words = sum(
        len(word) for word in re.findall(r"[A-Z]?[a-z]{2,}", run) if re.search("(?i)[aeiouy]", word)
    )
    return in_words < len(run) * (0.75 if len(re.findall(r"\d+", run)) > 1 else 0.5)
