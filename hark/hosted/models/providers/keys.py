"""Provider keys: looked up for each request, so that a rotated one takes effect."""

from hark.domain.errors import HarkError
from hark.domain.workflows import Secrets
from hark.hosted.models.failures import ModelFailure, Trouble
from hark.redaction import MASK


def read_key(secrets: Secrets, name: str) -> str | None:
    try:
        key = (secrets(name) or "").strip()
    except HarkError as error:
        raise ModelFailure(Trouble.OUTAGE, f"{name} could not be read: {error.message}") from error
    if not (key.isascii() and key.isprintable()):
        # An HTTP library would quote the whole header in its complaint.
        raise ModelFailure(
            Trouble.UNAUTHORIZED, f"{name} holds characters that no key has", fix="Copy the key again."
        )
    return key or None


def without_key(text: str, key: str | None) -> str:
    """Servers echo a bad key, and a gateway's keys have no shape that the redactor knows."""
    return text.replace(key, MASK) if key and len(key) >= 8 else text
