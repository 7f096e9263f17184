"""Secrets that a workflow looked up, kept so that their values can be removed from whatever it returns."""

import base64
import json
import re
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from hark.domain.errors import ToolError
from hark.domain.workflows import Secrets
from hark.redaction import MASK, clean, redact

# A shorter value is masked only as a whole word, or the password "a" would leave no text standing.
_DISTINCTIVE = 8
_PASSWORDS = (
    r"://[^/:@]*:(.+)@",
    r"://([^/:@]{20,})@",
    r"(?i)(?:password|pwd|token|secret|key)\s*=\s*'((?:[^'\\]|\\.)+)'",
    r"(?i)(?:password|pwd|token|secret|key)\s*=\s*([^\s&;']+)",
)


class Vault:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._values: frozenset[str] = frozenset()
        self._targets: frozenset[str] = frozenset()

    def find(self, name: str) -> str | None:
        if value := self._secrets(name):
            self._values |= _spellings(value) | _passwords(value)
        return value

    def secret(self, name: str) -> str:
        if value := self.find(name):
            return value
        # Transient, because it is mended outside a run and should teach nothing about the tool.
        message = f"{name} is not set. Set it in the environment, or in SSM when deployed."
        raise ToolError(message, kind="transient", code="no_secret")

    def conceal_target(self, target: str) -> None:
        self._targets |= _spellings(target)
        self.conceal_passwords(target)

    def conceal_passwords(self, text: str) -> None:
        self._values |= _passwords(text)

    def scrub(self, text: str) -> str:
        return _mask(clean(text), self._values | self._targets)

    def scrub_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.scrub(str(name)): self.scrub_value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.scrub_value(item) for item in value]
        if isinstance(value, str):
            return self.scrub(value)
        return MASK if type(value) is int and str(value) in self._values else value

    def scrub_identity(self, identity: str) -> str:
        """An identity may name its target, since telling targets apart is its job, but not a password."""
        return _mask(redact(identity), self._values)


def _passwords(text: str) -> set[str]:
    found = [match for pattern in _PASSWORDS for match in re.findall(pattern, text)]
    return {spelling for each in found for value in (each, unquote(each)) for spelling in _spellings(value)}


def _spellings(value: str) -> set[str]:
    """The value, and the forms in which a server or a driver is likely to echo it."""
    value = clean(value).strip()
    forms = {value, quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], repr(value)[1:-1]}
    if len(value) >= _DISTINCTIVE:
        forms.add(base64.b64encode(value.encode()).decode().rstrip("="))
    return forms - {""}


def _mask(text: str, values: frozenset[str]) -> str:
    present = sorted((value for value in values if value in text), key=len, reverse=True)
    if not present:
        return text
    patterns = (
        re.escape(value) if len(value) >= _DISTINCTIVE else rf"(?<!\w){re.escape(value)}(?!\w)"
        for value in present
    )
    return re.sub("|".join(patterns), MASK, text)
