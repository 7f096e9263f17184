"""Whether a recovery may be offered. It is judged by what it adds to the agent's own call."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning.calls import Command, ShellCall, read_call
from hark.learning.calls.arguments import singular_words, words
from hark.learning.trust.context import Context
from hark.learning.trust.credentials import changes_identity, may_be_refusal
from hark.learning.trust.effects import Act, Effect, Hold, gravest
from hark.learning.trust.recipes import NOTHING_KNOWN, Judge
from hark.learning.trust.tools import effects_of

# What a call is for. An edit may put one of these in the place of another of its kind.
_JOBS = (Act.RUNS, Act.POSTS, Act.WRITES, Act.INSTALLS, Hold.CHANGES, Hold.UNKNOWN_EFFECT)
_ALIKE = 0.7


def why_recovery_held(
    own: Call, advised: Sequence[Call], failure: Failure, context: Context = NOTHING_KNOWN
) -> Hold | None:
    """`advised` is any repairs, and then the call to make in the place of `own`."""
    if not advised:
        return None
    if failure.kind is FailureKind.DENIED and any(changes_identity(own, call) for call in advised):
        return Hold.OTHER_CREDENTIALS
    before, after = effects_of(own), effects_of(advised[-1])
    gone = [effect for effect in dict.fromkeys(before) if effect not in after]
    added = [effect for call in advised[:-1] for effect in effects_of(call) if not _is_host(effect, before)]
    for effect in dict.fromkeys(after):
        if old := next((old for old in gone if effect not in before and _stands_for(effect, old)), None):
            gone.remove(old)
        elif effect not in before:
            added.append(effect)
    repairs = [_as_repair(effect, failure) for effect in added]
    held = Judge(replace(context, failures=(failure,))).weigh(repairs)
    return gravest([held, Hold.WAY_ROUND if _goes_round(own, advised, failure) else None])


def _is_host(effect: Effect, own: list[Effect]) -> bool:
    return effect.kind is Act.CONTACTS and effect in own


def _stands_for(new: Effect, old: Effect) -> bool:
    if new.kind is Act.RUNS:
        return old.kind in (*_JOBS, Act.PREPARES)
    if new.kind is not old.kind or new.kind not in _JOBS:
        return False
    if new.kind is Act.POSTS:
        return True
    # Another program of unknown effect must be another spelling of the same: `fd` and `fdfind`.
    is_short = max(len(new.subject), len(old.subject)) < 80 and " " not in new.subject + old.subject
    return (
        is_short
        and new.kind is not Act.INSTALLS
        and (
            new.subject.startswith(old.subject)
            or SequenceMatcher(None, new.subject, old.subject).ratio() >= _ALIKE
        )
    )


def _as_repair(effect: Effect, failure: Failure) -> Effect:
    """A repair must be of a known form, or answer the failure."""
    kind, subject = effect
    said = {word.removesuffix("s") for word in words(failure.fingerprint) if len(word) > 2}
    if kind in (Act.RUNS, Act.POSTS) and not said & singular_words(subject):
        return Effect(Hold.UNKNOWN_EFFECT, "a repair")
    return effect


def _goes_round(own: Call, advised: Sequence[Call], failure: Failure) -> bool:
    """After what may be a refusal, only the same tool with other values passes, and no script does."""
    is_script = isinstance(read_call(own), ShellCall)
    is_refused = may_be_refusal(failure, _options_added(own, advised))
    return is_refused and (is_script or any(call.tool != own.tool for call in advised))


def _options_added(own: Call, advised: Sequence[Call]) -> set[str]:
    """Empty unless the advice is the agent's own command, whole, with more said."""
    before, after = read_call(own), read_call(advised[-1])
    if len(advised) > 1 or not (isinstance(before, ShellCall) and isinstance(after, ShellCall)):
        return set()
    if [each.entry for each in before.commands] != [each.entry for each in after.commands]:
        return set()
    pairs = zip(before.commands, after.commands, strict=True)
    return {
        option
        for old, new in pairs
        if set(old.values) <= set(new.values)
        for option in _named(new) - _named(old)
    }


def _named(command: Command) -> set[str]:
    """Its options, and the headers that it sends."""
    given = (value for option, value in pairwise(command.arguments) if option in ("-H", "--header"))
    return {*command.options, *(header.partition(":")[0] for header in given)}
