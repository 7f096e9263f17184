"""Whether a call acts as somebody else than the one who was denied."""

import re
from collections.abc import Iterable, Iterator

from hark.domain.runs import FailureKind, Step
from hark.learning.failures import is_refusal
from hark.learning.reading import Reading

# The name of an argument, option, variable or header.
_CREDENTIAL = re.compile(
    r"(?i:user(?:name)?$|role|token|credential|profile|(?:api|access|secret)[_-]?key|auth(?!or$)|password|cookie"
    r"|kubeconfig|(?:^|[_-])as(?:[_-](?:user|group))?$|on[_-]?behalf|identity|service[_-]?account"
    r"|^--(?:context|account|subscription|cert|key)$)|^-[uU]$"
)
_HEADER = re.compile(r"([\w-]{1,60}): ")
_LOGIN_IN_URL = re.compile(r"://([^/@\s]{1,200})@")
_SWITCHES = re.compile(
    r"(?i)\b(?:use-context|kubectx|set account|account set|auth switch|activate-service-account|use role"
    r"|switch[_-](?:user|account|role|profile|context))\b"
)


def changes_identity(denied: Reading, later: Reading) -> bool:
    return bool(_credentials(later) - _credentials(denied))


def before_any_way_round(steps: Iterable[Step]) -> Iterator[Step]:
    """A run's steps, until somebody refuses one or the run answers a denial with other credentials."""
    denied: Reading | None = None
    for step in steps:
        if step.failure and is_refusal(step.failure):
            return
        if denied and changes_identity(denied, Reading(step.call)):
            return
        if step.failure and step.failure.kind is FailureKind.DENIED:
            denied = Reading(step.call)
        yield step


def _credentials(reading: Reading) -> set[tuple[str, str]]:
    given = [(leaf.name, str(leaf.value)) for leaf in reading.leaves]
    for command in reading.commands:
        given += command.settings_given
        given += [(header[1], word) for word in command.arguments if (header := _HEADER.match(word))]
    found = {(name, value) for name, value in given if _CREDENTIAL.search(name[:100])}
    for text in (reading.call.tool, reading.text, *(leaf.value for leaf in reading.targets)):
        found.update(("", word) for word in (*_LOGIN_IN_URL.findall(text), *_SWITCHES.findall(text)))
    return found
