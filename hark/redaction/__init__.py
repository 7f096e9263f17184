"""Removes secrets and unstorable characters from text, before it is stored, embedded, logged or sent.

A secret is known by its shape, its name or its column. Every pattern is anchored on a literal
and bounded, so time is linear in the input. Patterns compile on first use and only when their anchor
occurs, because hooks load this module before every tool call.
"""

import re

from hark.redaction.shapes import MASK, NAME_ANCHORS, SHAPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


__all__ = ["MASK", "clean", "redact", "redact_value", "shorten"]

# Fields that say what the value beside them is, and the fields that hold that value.
_LABELS = ("name", "key", "selector", "field", "label", "element", "placeholder", "type", "parameterkey")
_VALUES = ("value", "text", "parametervalue")
_ESCAPES = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)|[()][A-Z0-9]|[@-_])"
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_ANCHORS = tuple({*NAME_ANCHORS, *(word for words, _ in SHAPES for word in words)})
_ASCII_ANCHORS = tuple(filter(str.isascii, _ANCHORS))
# A mask can uncover what another rule looks for. Repeating makes a second redaction change nothing.
_MOST_ROUNDS = 4
# Most strings are names and paths that keep coming back. Only those that hold no secret are remembered.
_harmless: "set[str]" = set()
_LONGEST_REMEMBERED, _MOST_REMEMBERED = 1_000, 10_000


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
    if text in _harmless:
        return text
    redacted = _redacted(text)
    if redacted == text and len(text) <= _LONGEST_REMEMBERED:
        if len(_harmless) >= _MOST_REMEMBERED:
            _harmless.clear()
        _harmless.add(text)
    return redacted


def _redacted(text: str) -> str:
    text = clean(text)
    for _ in range(_MOST_ROUNDS):
        before, text = text, _redact_once(text)
        if text == before:
            break
    return text


def _redact_once(text: str) -> str:
    lowered = text.lower()
    anchors = set(filter(lowered.__contains__, _ASCII_ANCHORS if text.isascii() else _ANCHORS))
    if not anchors:
        return text
    patterns = [pattern for words, pattern in SHAPES if not anchors.isdisjoint(words)]
    has_names = not anchors.isdisjoint(NAME_ANCHORS)
    if (as_json := _redact_json(text)) is not None:
        return as_json
    for pattern in patterns:
        text = re.sub(pattern, rf"\g<1>{MASK}", text)
    if not has_names:
        return text
    from hark.redaction.named import mask_named_values, mask_random_values

    text = mask_named_values(text)
    if "\n" in text or "insert" in lowered:
        from hark.redaction.columns import mask_columns

        text = mask_columns(text)
    return mask_random_values(text) if any(len(word) >= 20 for word in text.split()) else text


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
    labelled = any(str(name).lower() in _LABELS and _labels_secret(label) for name, label in fields.items())
    redacted = {}
    for name, value in fields.items():
        secret = (
            _names_secret(str(name))
            or _is_random_secret(str(name), value)
            or (labelled and str(name).lower() in _VALUES)
        )
        redacted[redact(str(name))] = _masked(value) if secret else redact_value(value, limit)
    if "rows" in redacted and isinstance(columns := redacted.get("columns"), list):
        redacted["rows"] = _with_masked_columns(redacted["rows"], columns)
    return redacted


def _may_name_secret(name: str) -> bool:
    return any(map(name[-60:].lower().__contains__, NAME_ANCHORS))


def _names_secret(name: str) -> bool:
    if not _may_name_secret(name):
        return False
    from hark.redaction.named import names_secret

    return names_secret(name)


def _is_random_secret(name: str, value: "Any") -> bool:
    """A random value under a name that only speaks of a secret, such as `token_prod`."""
    if not isinstance(value, str) or not 20 <= len(value) <= 200 or " " in value:
        return False
    if not _may_name_secret(name):
        return False
    from hark.redaction.named import mask_random_values

    return mask_random_values(f"{name[-60:]}: {value}").endswith(f": {MASK}")


def _labels_secret(label: "Any") -> bool:
    """Also as a browser's tools do: `input[name=password]`, "Password field"."""
    if not isinstance(label, str):
        return False
    return (
        label == "SecureString" or _names_secret(label) or ("password" in label.lower() and len(label) < 80)
    )


def _with_masked_columns(rows: "Any", columns: "list[Any]") -> "Any":
    secret = [place for place, name in enumerate(columns) if isinstance(name, str) and _names_secret(name)]
    if not secret or not isinstance(rows, list):
        return rows
    return [
        [_masked(cell) if place in secret else cell for place, cell in enumerate(row)]
        if isinstance(row, list)
        else row
        for row in rows
    ]


def _masked(value: "Any") -> "Any":
    if isinstance(value, dict):
        return {redact(str(name)): _masked(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked(item) for item in value]
    if isinstance(value, str):
        return value if re.fullmatch(r"|\$[A-Z_]+|\$\{\w+\}", value) else MASK
    # A small number is a count, as in {"pass": 12, "fail": 0}.
    return value if value is None or (isinstance(value, int) and abs(value) < 1000) else MASK
