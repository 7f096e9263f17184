"""Tells the commands in a sentence, in backticks or plain, from its prose."""

import re

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust import catalog, names, prose
from hark.learning.trust.places import is_secret_path

_SPAN = re.compile(r"`+([^`]+)`+")
_TOKEN = re.compile(r"""(?:"[^"]*"|(?<!\w)'[^']*'|\S)+""")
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
_LEADS_TO_A_COMMAND = re.compile(
    r"(?i)(?:^|\b(?:run|running|execute|invoke|use|try|do|call|first|fix is))[\s:]*$"
)
_CMDLET = r"(?:Clear|Remove|Set|Stop|Start|Invoke|New|Move|Copy|Add|Disable|Install|Out)-[A-Z][A-Za-z]+"
_SQL_WORDS = vocabulary("select where with join and order group")


def separate(text: str) -> tuple[list[str], str]:
    """The commands in a sentence, and its prose in lower case with a mark for all that is no word."""
    commands = [
        span[1].strip()
        for span in _SPAN.finditer(text)
        if _is_command(
            span[1].split(),
            is_quoted=True,
            is_ordered=bool(_LEADS_TO_A_COMMAND.search(text[: span.start()][-20:])),
        )
    ]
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
        word = re.sub(r"(?<=[\w\"'/)])\.$", "", word) if word.endswith(".") else word
        word = word.rstrip(")") if word.count(")") > word.count("(") else word
        if word.lower() in _STOPS or prose.THING in word or (run and word.startswith("(")) or not word:
            break
        run.append(word if run else word.lstrip("(") or word)
        # "curl -s hides errors": after a switch, a plain word may be the sentence going on.
        if run[0] == "curl" and len(run) > 2 and word.isalpha() and word.islower() and word != "localhost":
            return run[:-1]
        if word != token:
            break
    return run


def _is_command(run: list[str], *, is_quoted: bool, is_ordered: bool) -> bool:
    """`is_ordered`: the words before it ask for something to be run."""
    while len(run) > 1 and re.match(r"[A-Z_]+=", run[0]):
        run = run[1:]
    if not run or run[0].startswith("-") or run[0].lower() in _SQL_WORDS:
        return False
    first, rest = run[0], run[1:]
    program = first.rpartition("/")[2] if "bin/" in first else first
    has_options = any(
        re.match(r"--?[a-zA-Z]|&&$|\|$|\$\(", word) for word in rest[: None if is_quoted or is_ordered else 1]
    )
    if re.fullmatch(r"(?:\.{0,2}|~)/\S+\.sh", first) or (rest and re.fullmatch(_CMDLET, first)):
        return True
    if program in catalog.KNOWN:
        if is_quoted or program not in _ALSO_WORDS:
            return bool(rest) or (program in catalog.HELD and is_ordered)
        return bool(rest) and (has_options or is_ordered or _takes(program, rest[0]))
    if first.startswith(("./", "bin/", "scripts/")):
        return is_ordered or has_options or (is_quoted and bool(rest))
    if has_options and (is_quoted or first.startswith("$")):
        return ":" not in first
    # Unknown words in backticks are as often an error's as a command's.
    is_plain = bool(rest) and all(
        re.fullmatch(r"[a-z][\w:./-]*", word) and word not in _STOPS for word in run
    )
    if is_quoted:
        return is_plain and (is_ordered or any(names.risks_in(" ".join(rest))))
    return is_ordered and (has_options or bool(re.search(r"\.(?:sh|py|js|ps1|bat|exe)$|^\$", first)))


def _takes(program: str, word: str) -> bool:
    """Whether the word is one that this program is given, and not the next word of a sentence."""
    verbs = {name[0] for name in catalog.SUBCOMMANDS.get(catalog.SAME_AS.get(program, program), ())}
    is_verb = word in verbs | {"install", "i", "add", "run", "compose"} or any(names.risks_in(word))
    is_file = re.search(r"/|\w[.:][a-z]|=", word) and program not in catalog.READERS
    return bool(is_file or (is_verb and (verbs or program in ("make", "just"))))
