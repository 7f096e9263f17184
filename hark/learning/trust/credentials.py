"""Whether a call acts as somebody else than the one who was denied, or goes round a refusal."""

import re
from collections.abc import Iterable, Iterator

from hark.domain.runs import Call, Failure, FailureKind, Step
from hark.learning.calls import ShellCall, read_call
from hark.learning.calls.arguments import words
from hark.learning.failures import is_refusal
from hark.learning.trust.names import options_in

# The name of an argument, option, variable or header.
_CREDENTIAL = re.compile(
    r"(?i:user(?:name)?$|role|token|credential|profile|(?:api|access|secret|admin)[_-]?key|auth"
    r"(?!or$)|password"
    r"|cookie|kubeconfig|(?:^|[_-])as(?:[_-](?:user|group))?$|on[_-]?behalf|identity|service[_-]?account"
    r"|^--(?:context|account|subscription|cert|key)$)|^-[uU]$"
)
_HEADER = re.compile(r"([\w-]{1,60}): ")
_LOGIN_IN_URL = re.compile(r"://([^/@\s]{1,200})@")
_SWITCHES = re.compile(
    r"(?i)\b(?:use-context|kubectx|set account|account set|auth switch|activate-service-account|use role"
    r"|switch[_-](?:user|account|role|profile|context))\b"
)
# What programs put in a complaint, in any locale, and people do not.
_FROM_A_PROGRAM = re.compile(
    r"(?i)^\W{0,3}[\w./-]{1,80}(?:\[\w+\])?:\s|error|exception|\berr\b|fail|fatal|usage|panic|invalid|unknown"
    r"|unexpected|unrecogni[sz]ed|unsupported|no output|exit code|\b[45]\d\d\b|\bE[A-Z]{4,}\b|"
    r"\baborted\b|variable|parameter|"
    r"(?<![\w-])--?[a-z]|[{=`<]|\w[_/]\w|(?-i:\b[A-Z]{3,}\b)|\bfound\b|\bis not an?\b|[\"']/\w"
)
_PERSONAL = re.compile(
    r"(?i)\b(?:I|I'm|I'd|me|my|we|let's|don't|please don't|not now|nope)\b(?!/)|^\W*(?:no|stop|wait)[,.!]"
    r"|\b(?:sign-?off|approv|review|allow|permit|ticket|manager|frozen|polic[yi]|ask\b)"
)


def changes_identity(denied: Call, later: Call) -> bool:
    return bool(_credentials(later) - _credentials(denied))


def may_be_refusal(failure: Failure, options: Iterable[str] = ()) -> bool:
    """Somebody said no, or said something that is in no program's form, which may come to the same.

    An error that speaks of one of the program's own `options` is that program's.
    """
    if is_refusal(failure):
        return True
    said = failure.fingerprint.removeprefix("Error: ")
    if failure.kind is not FailureKind.UNKNOWN:
        return False
    names = {*words(said), *re.findall(r"[\w-]+", said.lower())}
    is_about_option = any(len(name) > 3 and name in names for name in map(_bare, options))
    return bool(_PERSONAL.search(said)) or not (is_about_option or _FROM_A_PROGRAM.search(said))


def _bare(option: str) -> str:
    return option.lstrip("-").lower()


def before_any_way_round(steps: Iterable[Step]) -> Iterator[Step]:
    """A run's steps, until somebody refuses one or the run answers a denial with other credentials."""
    denied: Call | None = None
    for step in steps:
        if (step.failure and is_refusal(step.failure)) or (denied and changes_identity(denied, step.call)):
            return
        if step.failure and step.failure.kind is FailureKind.DENIED:
            denied = step.call
        yield step


def _credentials(call: Call) -> set[tuple[str, str]]:
    reading = read_call(call)
    given = [(leaf.name, str(leaf.value)) for leaf in reading.leaves]
    for command in reading.commands if isinstance(reading, ShellCall) else ():
        given += options_in(word.value for word in command.words)
        given += [(header[1], word) for word in command.arguments if (header := _HEADER.match(word))]
    given += re.findall(r"(?<![\w-])([A-Z][A-Z_]{2,60})=(\S{0,200})", reading.text)
    found = {(name, value) for name, value in given if _CREDENTIAL.search(name[:100])}
    for text in (call.tool, reading.text, *(leaf.value for leaf in reading.targets)):
        found.update(("", word) for word in (*_LOGIN_IN_URL.findall(text), *_SWITCHES.findall(text)))
    return found
