"""Reads a request's body within the interface's limits."""

import base64
import json
import math
from typing import Any, NoReturn

from hark.domain import limits
from hark.domain.errors import BadInput, TooLarge


def raw_body(event: dict[str, Any], limit: int) -> bytes:
    text: str = event.get("body") or ""
    try:
        body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="surrogatepass")
    except ValueError:
        raise BadInput("The body is marked as base64 and is not.") from None
    if len(body) > limit:
        raise TooLarge(
            f"The body has {len(body):,} bytes and may have {limit:,}. Cut a long output to its ends."
        )
    return body


def parse_json(body: bytes) -> Any:
    try:
        value = json.loads(body, parse_constant=_refuse_constant, parse_float=_finite)
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        raise BadInput(
            f"The body is not JSON: {error.msg} at line {error.lineno}, column {error.colno}.",
            code="bad_json",
        ) from None
    except UnicodeDecodeError as error:
        raise BadInput(f"The body is not UTF-8, at byte {error.start}.", code="bad_json") from None
    except ValueError:
        raise BadInput("The body holds an integer that is too long. Send it as a string.") from None
    _require_shallow(value)
    return value


def _require_shallow(value: object) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> BadInput:
    return BadInput(f"The body is nested deeper than {limits.JSON_DEPTH} levels. Flatten it.")


def _refuse_constant(name: str) -> NoReturn:
    raise BadInput(
        f"The body holds {name}, which JSON does not have. Send null or a string.", code="bad_json"
    )


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise BadInput("The body holds a number that is too large. Send it as a string.")
    return value
