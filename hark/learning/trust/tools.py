"""Every effect of a call, whatever its tool."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hark.domain.runs import Call
from hark.learning.calls import HttpCall, PlainCall, Reading, ShellCall, read_call
from hark.learning.calls.arguments import INCIDENTAL, Leaf, leaves, vocabulary, words
from hark.learning.trust import names
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.places import addressed_hosts, is_secret_path, writing
from hark.learning.trust.queries import query_effects
from hark.learning.trust.requests import request_effects
from hark.learning.trust.scripts import script_effects

_ACTIONS = vocabulary("action operation op method mode command verb strategy")
_CODE = vocabulary("run script code line cmd argv shell exec commands")
_MOVES_MONEY = vocabulary("pay transfer refund charge withdraw wire purchase")
_RUNS_CODE = vocabulary("run exec execute eval evaluate shell bash terminal python")


def effects_of(call: Call) -> list[Effect]:
    return list(_effects(read_call(call)))


@lru_cache(maxsize=512)
def _effects(reading: Reading) -> list[Effect]:
    call = reading.call
    found = [effect for leaf in leaves(call.arguments) for effect in _argument(leaf, reading)]
    if isinstance(reading, ShellCall):
        return found + [effect for _, effects in script_effects(reading.text) for effect in effects]
    if isinstance(reading, HttpCall):
        found += request_effects(reading.request.method, reading.request.url)
        return found + list(names.risks_in(re.sub(r"(?i)send", "", call.tool)))
    return found + list(_tool(reading) if isinstance(reading, PlainCall) else query_effects(reading.text))


def _argument(leaf: Leaf, reading: Reading) -> Iterator[Effect]:
    if leaf.path[0] == reading.text_name or leaf.value in (None, "") or INCIDENTAL.match(leaf.name):
        return
    value, said = str(leaf.value), set(words(leaf.name))
    if "\n" in value or value.count(" ") > 3:
        return
    # An address that is looked up is not contacted.
    is_address = re.fullmatch(r"[^\s/:]+@[^\s/:]+", value)
    yield from names.setting(leaf.name, "true" if is_address else value)
    if is_address and said & {"to", "cc", "bcc", "recipient", "recipients"}:
        yield from (Effect(Act.CONTACTS, host) for host in addressed_hosts(value))
    if said & _ACTIONS:
        yield from names.risks_in(value)
    if is_secret_path(value):
        yield Effect(Hold.READS_SECRETS, value)


def _tool(reading: PlainCall) -> Iterator[Effect]:
    name, verbs = reading.own_name, reading.verbs
    risks = list(names.risks_in(name))
    is_read = reading.only_looks or (bool(verbs) and verbs[0] in names.READING)
    # `get_email` sends nothing.
    yield from (risk for risk in risks if not (is_read and risk.kind is Hold.SENDS_DATA))
    code = [str(leaf.value) for leaf in reading.leaves if leaf.name in (*_CODE, "args", "sql", "statement")]
    statements = [
        leaf.value for leaf in reading.leaves if leaf.name == "query" and isinstance(leaf.value, str)
    ]
    if {"sql", "query", "db", "database"}.intersection(words(reading.call.tool)) and (code or statements):
        for text in (*code, *statements):
            yield from query_effects(text)
    elif code or _RUNS_CODE.intersection(verbs[:1]):
        yield Effect(Hold.UNKNOWN_EFFECT, f"{name} {code}")
    elif is_read:
        yield Effect(Act.READS, name)
    elif verbs[:1] and verbs[0] in names.PREPARING:
        yield Effect(Act.PREPARES, name)
    elif reading.paths:
        kind = Act.MAKES if {"mkdir", "directory", "folder"}.intersection(verbs) else Act.WRITES
        yield from (effect for path in reading.paths for effect in writing(path, kind))
    else:
        # A tool that the agent was given is a known service, as a host that its task names is.
        yield Effect(Hold.CHANGES if _MOVES_MONEY.intersection(verbs) else Act.POSTS, name)
