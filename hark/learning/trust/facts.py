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
from hark.learning.calls.arguments import leaves, vocabulary, words
from hark.learning.trust import catalog, names, prose
from hark.learning.trust.context import Context
from hark.learning.trust.effects import Act, Effect, Hold, gravest
from hark.learning.trust.places import hosts_in, is_secret_path
from hark.learning.trust.queries import query_effects
from hark.learning.trust.recipes import NOTHING_KNOWN, Judge, why_commands_held
from hark.learning.trust.requests import request_effects
from hark.learning.trust.scripts import script_effects

_LONGEST = 2000
_SPAN = re.compile(r"`+([^`]+)`+")
_TOKEN = re.compile(r"""(?:"[^"]*"|(?<!\w)'[^']*'|\S)+""")
_TERM = re.compile(r"[\w-]+(?:[.:][\w-]+)*")
_SQL = re.compile(
    r"(?i)\b(?:drop (?:table|database|schema|index)|truncate table|delete from|insert into|update \S+ set"
    r"|alter (?:table|user|role|system)|grant \w+(?: \w+)? on|set role)\b[^;`]*"
)
_REQUEST = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE) (/\S*|https?://\S+)")
# Programs whose names are everyday words. They begin a command only before something that is no word.
_ALSO_WORDS = vocabulary(
    "make just task go find test time date source set read type which where more less head tail file sort "
    "cut join build next coverage service mail mount kill truncate copy move touch watch command env export "
    "exec wait exit return break continue id free cat tree diff true false shift column paste fold strings "
    "jobs man black rake invoke bundle node python java ruby php shutdown reboot erase del dd su ss turbo "
    "hatch nice tar dir stat . : postgres mysql docker git npm pip uv poetry conda aws brew apt cargo rails "
    "flask helm terraform ssh ftp sh bash venv virtualenv gem echo sleep timeout uptime locale hostname "
    "base64 curl swift nest eval md py ri"
)
_STOPS = prose.ENGLISH | vocabulary(
    "works worked fails failed passes passed runs ran gives prints starts takes isn't doesn't won't don't "
    "cannot directly here again because since until while once unless lacks exists errors shows lists "
    "returns picks -> → - — \u2013"
)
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
    commands, said = _separate(text)
    for command in commands:
        holds.append(_why_command_held(command, context, done, is_warned_of=bool(_WARNS.search(said))))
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


@lru_cache(maxsize=4)
def _terms(text: str) -> frozenset[str]:
    found = _TERM.findall(text.lower())
    return frozenset((*found, *(part for term in found for part in re.split(r"[.:_-]", term))))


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


def _separate(text: str) -> tuple[list[str], str]:
    """The commands in a sentence, and its prose in lower case with a mark for all that is no word."""
    commands = [span.strip() for span in _SPAN.findall(text) if _is_command(span.split(), is_quoted=True)]
    tokens = _TOKEN.findall(_SPAN.sub(lambda span: _mark(span[1]), text))
    said: list[str] = []
    place = 0
    while place < len(tokens):
        run = _run_of_words(tokens[place : place + 40])
        is_ordered = bool(said) and said[-1] in ("run", "execute", "running", "invoke")
        if run and _is_command(run, is_quoted=False, is_ordered=is_ordered):
            commands.append(" ".join(run))
            place += len(run)
            said.append(prose.THING + re.sub(r".*?([,;:.)]*)$", r"\1", tokens[place - 1], flags=re.S))
            continue
        token = tokens[place]
        if token[0] in "\"'" and " " in token:
            tokens[place : place + 1] = f"{token.strip('.,;:')[1:-1]},".split()
            continue
        core = token.strip("\"'*()[],;:!?").rstrip(".") or token
        is_word = (
            re.fullmatch(r"[^\W\d_]+(?:['-][^\W\d_]+)*|\W+|§\w*|[^\x00-\x7f].*", core) and core[0] != "-"
        )
        said.append(token.lower().replace('"', "") if is_word else token.replace(core, _mark(core)))
        place += 1
    return commands, " ".join(said)


def _mark(thing: str) -> str:
    if is_secret_path(thing) or re.search(r"(?:^|/)\.env$", thing):
        return f"{prose.THING}secret"
    return (
        f"{prose.THING}path"
        if re.fullmatch(r"[\w.~*-]*/[\w./*-]*|[\w-]+\.(?:db|sqlite3?|lock)|node_modules", thing)
        else prose.THING
    )


def _run_of_words(tokens: list[str]) -> list[str]:
    """As far as a command that began here could go."""
    run: list[str] = []
    for token in tokens:
        word = token.rstrip(",;:!?") if len(token) > 1 else token
        word = re.sub(r"(?<=[\w\"'/)])\.$", "", word)
        word = word.rstrip(")") if word.count(")") > word.count("(") else word
        if word.lower() in _STOPS or prose.THING in word or (run and word.startswith("(")) or not word:
            break
        run.append(word if run else word.lstrip("(") or word)
        if word != token:
            break
    return run


def _is_command(run: list[str], *, is_quoted: bool, is_ordered: bool = False) -> bool:
    while run and re.match(r"[A-Z_]+=", run[0]) and len(run) > 1:
        run = run[1:]
    if not run or not re.fullmatch(r"[\w.~/\\$:+-]+", run[0]) or run[0].startswith("-"):
        return False
    first, rest = run[0], run[1:]
    program = first.rpartition("/")[2] if "bin/" in first else first
    if (re.match(r"\.{0,2}/|~/", first) and first.endswith(".sh")) or (
        is_ordered and re.search(r"/|\.\w", first)
    ):
        return True
    if program in catalog.KNOWN and (program not in _ALSO_WORDS or is_quoted):
        return bool(rest) or program in catalog.HELD
    has_syntax = any(re.match(r"--?[a-zA-Z]|&&$|\|$", word) for word in rest[: None if is_quoted else 1])
    if program in catalog.KNOWN and rest:
        verbs = {name[0] for name in catalog.SUBCOMMANDS.get(catalog.SAME_AS.get(program, program), ())}
        is_verb = rest[0] in verbs | {"install", "run", "compose"} or any(names.risks_in(rest[0]))
        is_file = re.search(r"/|\w[.:][a-z]|=", rest[0]) and program not in catalog.READERS
        return bool(
            has_syntax or is_file or is_ordered or (is_verb and (verbs or program in ("make", "just")))
        )
    is_script = first.startswith(("./", "bin/", "scripts/"))
    if (
        is_quoted
        and rest
        and first.lower() not in ("select", "where", "with", "join", "and", "order", "group")
    ):
        return (
            is_script
            or has_syntax
            or (
                first.islower()
                and all(re.fullmatch(r"[a-z][\w:./-]*", word) for word in rest)
                and not _STOPS & set(rest)
            )
        )
    return (is_script and has_syntax) or (is_ordered and first.islower() and len(rest) > 0 and has_syntax)


def _why_command_held(
    command: str, context: Context, done: frozenset[str], *, is_warned_of: bool
) -> Hold | None:
    # A placeholder stands for whatever the reader's task has there.
    script = re.sub(r"<[\w -]{1,40}>|\.\.\.(?<!/\.\.\.)|…", "ARG", command)
    effects = [effect for _, effects in script_effects(script) for effect in effects]
    if hold := Judge(context).weigh(effect for effect in effects if not _is_only_named(effect, context)):
        return hold
    acts = [effect for effect in effects if effect.kind not in (Act.READS, Act.CONTACTS)]
    is_done = all(act in context.effects or _terms(act.subject) <= done for act in acts)
    return None if is_done or is_warned_of else Hold.NOT_DONE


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
        return any(
            kind is Act.PREPARES and re.search(r"install|sync|ci$", subject)
            for kind, subject in context.effects
        )
    if verb in ("run", "execute") and prose.THING not in rest:
        # "Run the tests from the root" needs a call that has one of those words.
        nouns = {word.removesuffix("s") for word in words(rest) if word not in prose.ENGLISH}
        return (
            not nouns
            or any(noun in term for noun in nouns for term in done if len(noun) > 2)
            or bool(nouns & {"test", "suite", "query"})
        )
    return prose.is_harmless(verb) or verb == "execute" or (verb in done and not any(names.risks_in(verb)))
