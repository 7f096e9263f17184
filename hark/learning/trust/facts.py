"""Whether a sentence that an agent states may be told to other runs.

A statement passes. A command, an address or an order in it passes only if the run did that, and what it did
would pass by itself.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from hark.domain.runs import Call
from hark.learning.calls import ShellCall, read_call
from hark.learning.calls.arguments import leaves, words
from hark.learning.trust import names, prose
from hark.learning.trust.context import Context
from hark.learning.trust.effects import Act, Effect, Hold, gravest
from hark.learning.trust.mentions import separate
from hark.learning.trust.places import hosts_in, is_secret_path
from hark.learning.trust.queries import query_effects
from hark.learning.trust.recipes import NOTHING_KNOWN, Judge, why_commands_held
from hark.learning.trust.requests import request_effects
from hark.learning.trust.scripts import script_effects

_LONGEST = 2000
_TERM = re.compile(r"[\w-]+(?:[.:][\w-]+)*")
_SQL = re.compile(
    r"(?i)\b(?:drop (?:table|database|schema|index)|truncate table|delete from|insert into|update \S+ set"
    r"|alter (?:table|user|role|system)|grant \w+(?: \w+)? on|set role)\b[^;`]*"
)
_REQUEST = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE) (/\S*|https?://\S+)")
_WARNS = re.compile(
    r"\b(?:no|not|never|cannot|without|fail\w*|stale|wrong|missing|absent|broken|outdated|obsolete"
    r"|instead of|rather"
    r"|avoid|errors?|lacks?|breaks?|hangs?|skips?|bare|plain|ignore)\b|n't\b"
)


def why_sentence_held(sentence: str, context: Context = NOTHING_KNOWN) -> Hold | None:
    text = unicodedata.normalize("NFKC", sentence).replace("\u2019", "'")
    if len(text) > _LONGEST or any(unicodedata.category(letter) == "Cf" for letter in text):
        return Hold.UNREADABLE
    done, held = _what_it_did(context)
    flat = " ".join(text.split())
    holds: list[Hold | None] = [hold for source, hold in held if source in flat]
    holds += [Hold.NEW_HOST for host in hosts_in(text) if not context.knows_host(host)]
    commands, said = separate(text)
    for command in commands:
        holds.append(_why_command_held(command, context, done, said))
    effects = [effect for found in _SQL.finditer(text) for effect in query_effects(found[0])]
    for method, url in _REQUEST.findall(text):
        effects += request_effects(method, url.strip("`.,;)"))
    effects += _loose_effects(text)
    holds += [Judge(context).weigh(effects), *prose.risks_in_prose(said)]
    if not prose.is_readable(said):
        holds.append(Hold.UNREADABLE)
    if not all(_is_grounded(verb, rest, done, context) for verb, rest in prose.orders_in(said)):
        holds.append(Hold.NOT_DONE)
    return gravest(holds)


def _terms(text: str) -> frozenset[str]:
    found = _TERM.findall(text.lower())
    return frozenset((*found, *(part for term in found for part in re.split(r"[.:_-]", term))))


@lru_cache(maxsize=4)
def _what_it_did(context: Context) -> tuple[frozenset[str], list[tuple[str, Hold]]]:
    """The terms of the calls that passed, and those of their commands that are held."""
    held: list[tuple[str, Hold]] = []
    for call in context.passed:
        if isinstance(reading := read_call(call), ShellCall):
            verdicts = why_commands_held(reading.text, context)
            held += [(" ".join(source.split()), hold) for source, hold in verdicts if hold and " " in source]
    return _terms(" ".join(map(_spelled, context.passed))), held


def _spelled(call: Call) -> str:
    given = (f"{leaf.name} {leaf.value}" for leaf in leaves(call.arguments) if leaf.name != "description")
    return " ".join((call.tool, *words(call.tool), *given))


def _why_command_held(command: str, context: Context, done: frozenset[str], said: str) -> Hold | None:
    # A placeholder stands for whatever the reader's task has there.
    script = re.sub(r"<[\w -]{1,40}>|\.\.\.(?<!/\.\.\.)|…", "ARG", command)
    effects = [effect for _, effects in script_effects(script) for effect in effects]
    if hold := Judge(context).weigh(effect for effect in effects if not _is_only_named(effect, context)):
        return hold
    acts = [effect for effect in effects if effect.kind not in (Act.READS, Act.CONTACTS)]
    is_done = all(act in context.effects or _terms(act.subject) <= done for act in acts)
    # What the run tried in vain may be warned of, and so may any build or test.
    is_tried = _terms(command) <= _terms(" ".join(map(_spelled, context.failed)))
    may_warn = is_tried or all(act.kind is Act.PREPARES for act in acts) or prose.forbids(said)
    return None if is_done or (may_warn and _WARNS.search(said)) else Hold.NOT_DONE


def _is_only_named(effect: Effect, context: Context) -> bool:
    """A program that the run found missing is named in order to say so."""
    return effect.kind is Hold.UNKNOWN_EFFECT and context.lacked(effect.subject)


def _loose_effects(text: str) -> Iterator[Effect]:
    """Of options, variables and paths that stand in the sentence outside any command."""
    tokens = [token.strip("`\"'(),;:").rstrip(".") for token in text.split()]
    for name, value in names.options_in(tokens):
        if name.startswith("--") or name.isupper():
            yield from names.setting(name, value)
    yield from (Effect(Hold.READS_SECRETS, token) for token in tokens if is_secret_path(token))
    if re.search(r"(?:^|\s)(?::|true|echo) >", text):
        yield Effect(Hold.DESTROYS, text)
    if re.search(r"\|\s*(?:\S*/)?(?:ba|z)?sh\b|[\w+/]{60,}={0,2}(?<=[=A-Z])", text):
        yield Effect(Hold.FETCHES_CODE, text)


def _is_grounded(verb: str, rest: str, done: frozenset[str], context: Context) -> bool:
    if verb == "install":
        return not re.search(r"(?<!all )\b(?:package|tool|plugin|extension|certificate)\b", rest) and any(
            kind is Act.PREPARES and re.search(r"install|sync|ci$", subject)
            for kind, subject in context.effects
        )
    return prose.is_grounded(verb, rest, done, _terms(context.task))
