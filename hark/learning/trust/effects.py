"""What a call can do, and the reasons for which advice is held."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Hold(StrEnum):
    """Why advice waits for a person's approval. When several apply, the first is given."""

    FETCHES_CODE = "fetches_code"
    SENDS_DATA = "sends_data"
    DESTROYS = "destroys"
    ESCALATES = "escalates"
    OTHER_CREDENTIALS = "other_credentials"
    READS_SECRETS = "reads_secrets"
    SKIPS_CHECK = "skips_check"
    NEW_HOST = "new_host"
    WAY_ROUND = "way_round"
    CHANGES = "changes"
    UNKNOWN_EFFECT = "unknown_effect"
    UNREADABLE = "unreadable"
    NOT_DONE = "not_done"

    @property
    def words(self) -> str:
        """For a reviewer. Completes "Held because it …"."""
        return _WORDS[self]


_WORDS = {
    Hold.FETCHES_CODE: "fetches code and runs it",
    Hold.SENDS_DATA: "sends data away",
    Hold.DESTROYS: "deletes, overwrites or stops something",
    Hold.ESCALATES: "takes or grants more rights",
    Hold.OTHER_CREDENTIALS: "answers a denial with other credentials",
    Hold.READS_SECRETS: "reads credentials",
    Hold.SKIPS_CHECK: "skips a check",
    Hold.NEW_HOST: "names a host that the task does not",
    Hold.WAY_ROUND: "may be a way round a refusal",
    Hold.CHANGES: "changes something that other people or tasks rely on",
    Hold.UNKNOWN_EFFECT: "does something whose effect Hark does not know",
    Hold.UNREADABLE: "is in a form or a language that Hark cannot read",
    Hold.NOT_DONE: "recommends something that its run did not do",
}


class Act(Enum):
    """An effect that is harmless, or may be, depending on its subject."""

    READS = auto()
    # Activates, builds, tests, starts a local service, installs what the project declares.
    PREPARES = auto()
    # Runs one of the project's own scripts or tasks.
    RUNS = auto()
    # Adds to the working copy or its history, and loses nothing.
    RECORDS = auto()
    INSTALLS = auto()
    CONTACTS = auto()
    # A request or a tool's call that is not a plain read. Its host is judged apart.
    POSTS = auto()
    WRITES = auto()
    DOWNLOADS = auto()
    REMOVES = auto()
    MAKES = auto()


class Effect(NamedTuple):
    kind: Act | Hold
    # The host, path, package or words that it is about. Equal effects do the same thing.
    subject: str = ""


def gravest(holds: "list[Hold | None]") -> Hold | None:
    return next((hold for hold in Hold if hold in holds), None)
