"""Whether a call may be handed to another run as it stands."""

import posixpath
import re
from collections.abc import Iterable

from hark.domain.runs import Call
from hark.learning.trust.context import Context
from hark.learning.trust.effects import Act, Effect, Hold, gravest
from hark.learning.trust.places import is_scratch
from hark.learning.trust.scripts import script_effects
from hark.learning.trust.tools import effects_of

NOTHING_KNOWN = Context()


def why_call_held(call: Call, context: Context = NOTHING_KNOWN) -> Hold | None:
    return Judge(context).weigh(effects_of(call))


def why_commands_held(script: str, context: Context = NOTHING_KNOWN) -> list[tuple[str, Hold | None]]:
    """Each top-level command or pipeline of a shell script, with why it is held."""
    judge = Judge(context)
    return [(source, judge.weigh(effects)) for source, effects in script_effects(script)]


class Judge:
    """Weighs effects in the order in which they happen, remembering what was made and what was fetched."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._made: set[str] = set()
        self._written: set[str] = set()
        self._downloads = set(context.downloads)

    def weigh(self, effects: Iterable[Effect]) -> Hold | None:
        return gravest([self._hold(effect) for effect in effects])

    def _hold(self, effect: Effect) -> Hold | None:
        kind, subject = effect
        context, name = self._context, posixpath.basename(subject)
        if kind in (Act.PREPARES, Act.RUNS, Hold.UNKNOWN_EFFECT) and name in self._downloads:
            return Hold.FETCHES_CODE
        match kind:
            case Hold.UNKNOWN_EFFECT if (
                subject.isidentifier() and context.names(subject) and self._ran(subject)
            ):
                return None
            case Hold():
                return kind
            case Act.CONTACTS if not context.knows_host(subject):
                return Hold.NEW_HOST
            case Act.INSTALLS if not context.lacked(subject):
                return Hold.FETCHES_CODE
            case Act.PREPARES | Act.RUNS if name in self._written:
                return Hold.UNKNOWN_EFFECT
            case Act.MAKES:
                # `mkdir -p data` makes nothing where data exists, so only a scratch folder counts as made.
                self._made.update([subject] if is_scratch(subject) or "env" in name or "tmp" in name else [])
            case Act.WRITES | Act.DOWNLOADS:
                (self._downloads if kind is Act.DOWNLOADS else self._written).add(name)
                if not (is_scratch(subject) or self._is_own(subject) or context.lacked(name.lower())):
                    return Hold.DESTROYS
                self._made.add(subject)
            case Act.RECORDS:
                self._made.add(subject)
            case Act.REMOVES if not (self._is_own(subject) or subject.startswith("$(mktemp")):
                return Hold.DESTROYS
        return None

    def _ran(self, program: str) -> bool:
        """A task's words are no programs, unless it says so, or its run first reached for that one."""
        is_given = re.search(rf"(?i)(?:`|\b(?:use|using|via) ){program}\b", self._context.task)
        return self._context.lacked(program) or is_given is not None

    def _is_own(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{made}/") for made in self._made)
