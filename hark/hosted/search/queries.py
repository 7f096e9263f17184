"""From a task to the words that may leave this machine."""

import re
from dataclasses import dataclass

from hark.formats.printed_errors import printed_error
from hark.redaction import MASK, redact

# Within GitHub's 256 characters, and Brave's 400 characters and 50 words. GitHub wants every word matched.
_MOST_WORDS = 10
_MOST_CHARACTERS = 200
_LONGEST_WORD = 40

# By GitHub's names. Of two that are met equally often, the first wins.
_LANGUAGES = {
    "Python": r"(?i:\b(python3?|pip|pytest|django|flask)\b)|\.py\b|Traceback \(most recent|ModuleNotFound",
    "TypeScript": r"(?i:\btypescript\b)|\.tsx?\b|\bTS\d{4}\b",
    "JavaScript": r"(?i:\b(javascript|node\.?js|npm|react)\b)|\.[cm]?jsx?\b|node_modules|\bnode:",
    "Rust": r"(?i:\b(rust|cargo|crates?)\b)|\.rs\b|error\[E\d{4}\]|panicked at",
    "Go": r"(?i:\bgolang\b)|\b(in|for|a|which|Which) Go\b|\.go\b|\bgoroutine \d",
    "Java": r"(?i:\b(java|maven|gradle)\b)|Exception in thread",
    "Ruby": r"(?i:\b(ruby|rails|gems?)\b)|\.rb\b",
    "PHP": r"(?i:\b(php|laravel)\b)",
    "C#": r"(?i:\bc#|\.net\b|\bdotnet\b)|\.cs\b|\bCS\d{4}\b",
    "C++": r"(?i:\bc\+\+)|\.[ch]pp\b|undefined reference to",
}
_ERROR_LINE = re.compile(r"^.*\b[\w.]*(?:Error|Exception)\b.*$|^(?:error\b|panic:|fatal\b).*$", re.MULTILINE)
_FRAME = re.compile(r"^\s+(?:at |File \"|raise |throw ).*$", re.MULTILINE)
_EXTENSIONS = (
    "py|[cm]?[jt]sx?|rs|go|java|rb|php|cs|[ch](?:pp)?|json|ya?ml|toml|txt|csv|xlsx?|pdf|log|sql|env|sh"
)
_DOMAINS = "com|org|net|io|dev|co|ai|app|cloud|internal|local|lan|corp|svc|example|test|uk|de|fr|eu|us"
_PRIVATE = re.compile(
    "|".join(
        (
            re.escape(MASK),
            # A quoted path or text, which may hold spaces. A quoted name is what makes an error findable.
            r"""(?<!\w)'(?!@)[^'\n]*[/\\ ][^'\n]*'(?!\w)|"[^"\n]*[/\\][^"\n]*\"""",
            # The value of a setting or a key, URLs, addresses and paths, but not @scope/package.
            r"(?<==)(?:\([^)\n]*\)|\"[^\"\n]*\"|\S+)",
            r"[A-Za-z]:\\(?:[^\\\n]*\\)*\S*",
            r"(?<![\w@/.-])(?!@[\w-]+/[\w.-]+(?![\w./-]))[^\s'\"`(]*(?:[/\\]|\w@)[^\s'\"`)]*",
            rf"(?<![\w.-])(?![Nn](?:ode|ext)\.js)[\w.-]+\.(?:{_EXTENSIONS}|{_DOMAINS})\b(?!\.\w)",
            r"(?i:\b(?:user|role|host|database|tenant|account|customer|bucket) [\"'`]\S+)",
        )
    )
)
_WORD = re.compile(r"@?\w[\w./+#-]*[\w+#]|\w")
# Of the words with a digit: a status, a compiler's or a database's code, and names such as utf-8 or psycopg2.
_NO_ID = re.compile(
    r"[45]\d\d|[A-Z]{1,4}-?\d{3,5}|\d\d[A-Z]\d\d|@?[A-Za-z_./-]*[A-Za-z]-?\d{1,2}|\D+\d[._]\D+|(?:sha|SHA)\d+"
)
_FILLER = frozenset(
    """a an and any are as at be been but by can could do does for from get getting has have how i if in is it
    its me my need not of on or our please s should so t that the there this to us was we what when which why
    will with would you anyone else seen see known upstream already reported bug issue issues""".split()  # noqa: SIM905
)
_ASKING = frozenset(
    """library libraries package packages crate gem module tool framework recommend suggest looking find want
    good best use using python typescript javascript rust go golang java ruby php c# c++ node.js""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Query:
    # Plain words: none is an operator or a qualifier of either service.
    words: tuple[str, ...]
    language: str | None

    @property
    def text(self) -> str:
        return " ".join(self.words)


def error_query(task: str) -> Query:
    text = _FRAME.sub("", redact(task))
    lines = _ERROR_LINE.findall(text)
    # Python prints the error that counts last, and the others first.
    line = lines[-1 if "Traceback" in text else 0] if lines else printed_error(text)
    return Query(_words(line or text, _FILLER), language_of(task))


def library_query(task: str) -> Query:
    return Query(_words(redact(task), _FILLER | _ASKING), language_of(task))


def language_of(task: str) -> str | None:
    signs = {language: len(re.findall(sign, task)) for language, sign in _LANGUAGES.items()}
    likeliest = max(signs, key=signs.__getitem__)
    return likeliest if signs[likeliest] else None


def _words(text: str, dropped: frozenset[str]) -> tuple[str, ...]:
    public = " ".join(word for word in text.split(" ") if len(word) <= 500)
    words: dict[str, str] = {}
    for word in _WORD.findall(_PRIVATE.sub(" ", public)):
        fits = len(words) < _MOST_WORDS and len(" ".join([*words, word])) <= _MOST_CHARACTERS
        if fits and not _is_id(word) and word.lower() not in dropped:
            words.setdefault(word.lower(), word)
    return tuple(words.values())


def _is_id(word: str) -> bool:
    if len(word) > _LONGEST_WORD or re.fullmatch(r"(?i)[\da-f]{8,}", word):
        return True
    return bool(re.search(r"\d", word)) and not _NO_ID.fullmatch(word)
