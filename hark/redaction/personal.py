"""Masks e-mail addresses and phone, card and account numbers in what passes from one run to another.

A run's own steps keep them. A number is known by its check digits, by how it is written or by the name that
it is given, so dates, versions, ports and ordinary ids stay.
Patterns compile on first use, since most texts need none.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hark.domain.runs import Call

EMAIL, PHONE, CARD, ACCOUNT = "<email>", "<phone>", "<card>", "<account>"

# Not git@host, a login in a URL, user@host:path, a package's version or an image's density.
_EMAIL = (
    r"(?<![\w.+%-])(?!git@)[\w.+%-]{1,64}?(?:@|%40)(?!\d+x\.)(?:[^\W_][\w-]{0,62}+\.){1,8}[^\W\d_]{2,24}+"
    r"(?![\w-]|\.\w|:[\w/~])"
)
_LOGIN = r"://[^\s/]*$|\b(?:ssh|scp|sftp) (?:-\S+ )*$"
# Every number below has them, but for an IBAN, which may be mostly letters.
_SIX_DIGITS = r"\d(?:[ ().-]{0,3}\d){5}"
_ALONE = r"(?<![\w+-])(?<!\d[.:/])"
_ENDS = r"(?![\w-]|[.:/]\d)"
_CARD = (
    rf"{_ALONE}(?:[3-6]\d{{12,18}}|2[2-7]\d{{14}}|[2-6]\d{{3}}([ -])(?:\d{{6}}\1\d{{4,5}}"
    rf"|\d{{4}}\1\d{{4}}\1\d{{4}})){_ENDS}"
)
_IBAN = r"(?<![\w-])[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?)(?![\w-])"
_PHONE = (
    rf"{_ALONE}(?:(?:\+|%2B)[1-9](?:[ .-]?\(?\d\)?){{8,14}}|(?:1[ -])?\(\d{{2,4}}\) ?\d{{3,4}}[ .-]\d{{4}}"
    rf"|(?:1-)?[2-9]\d\d([.-])\d{{3}}\1\d{{4}}|0[1-9]\d{{1,3}} \d{{3,4}} ?\d{{3,4}}|0[1-9]"
    rf"(?:[ .]\d\d){{4}}){_ENDS}"
)
_SOCIAL_SECURITY = rf"{_ALONE}\d{{3}}-\d\d-\d{{4}}{_ENDS}"
_NAMES = {
    PHONE: r"(?:tele|cell)?phone|mobile|tel|msisdn|fax|whatsapp",
    CARD: r"card|pan|cc",
    ACCOUNT: r"account|acct|iban|routing|sort[ _-]?code|ssn",
}
_BEGINS = r"(?:(?<![a-zA-Z])|(?-i:(?<=[a-z])(?=[A-Z])))"
_NUMBER = r"(?:[ _-]?(?:numbers?|num|no|nr)\.?)?"
_NAMED = {
    mask: (
        rf"""(?i)(?P<name>{_BEGINS}(?:{name})s?{_NUMBER}(?: is)?[\s"'\\:=#/]{{1,8}})"""
        rf"(?!\d{{4}}-\d\d-\d\d\b)(?:[A-Z]{{2,4}}-?)?[+(]?\d(?:[ ()-]{{0,2}}\d){{5,33}}{_ENDS}"
    )
    for mask, name in _NAMES.items()
}
_FIELDS = {mask: rf"(?i){_BEGINS}(?:{name})s?{_NUMBER}$" for mask, name in _NAMES.items()}


def mask_personal(text: str, *, own: str = "") -> str:
    """`own` is text that the reader wrote, so what occurs in it is no news and stays."""

    def masked(pattern: str, mask: str, is_one: Callable[[re.Match[str]], object] = bool) -> str:
        def replacement(found: re.Match[str]) -> str:
            name = found.groupdict().get("name", "")
            return name + mask if is_one(found) and found[0][len(name) :] not in own else found[0]

        return re.sub(pattern, replacement, text)

    if "@" in text or "%40" in text:
        text = masked(_EMAIL, EMAIL, _is_no_login)
    if not re.search(r"\d\d", text):
        return text
    text = masked(_IBAN, ACCOUNT, lambda found: _is_iban(found[0]))
    if not re.search(_SIX_DIGITS, text):
        return text
    text = masked(_CARD, CARD, lambda found: found[1] or _passes_luhn(found[0]))
    for mask, pattern in ((PHONE, _PHONE), (ACCOUNT, _SOCIAL_SECURITY), *_NAMED.items()):
        text = masked(pattern, mask)
    return text


def mask_personal_value(value: Any, name: str = "", *, own: str = "") -> Any:
    """Of every key and scalar of a JSON value. `name` is the field that holds it."""
    if isinstance(value, dict):
        return {
            mask_personal(str(key), own=own): mask_personal_value(item, str(key), own=own)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [mask_personal_value(item, name, own=own) for item in value]
    if not isinstance(value, str | int) or isinstance(value, bool) or str(value) in own:
        return value
    text = str(value)
    if len(text) <= 40 and sum(map(str.isdigit, text)) >= 6:
        for mask, field in _FIELDS.items():
            if re.search(field, name[-40:]):
                return mask
    masked = mask_personal(text, own=own)
    return value if masked == text else masked


def mask_personal_call(call: Call, *, own: Call | None = None) -> Call:
    written = str(own.arguments) if own else ""
    return replace(call, arguments=mask_personal_value(dict(call.arguments), own=written))


def _is_no_login(found: re.Match[str]) -> bool:
    return not re.search(_LOGIN, found.string[max(0, found.start() - 120) : found.start()])


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_iban(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(letter, 36)) for letter in compact[4:] + compact[:4])) % 97 == 1
