"""What one command does, from its program and its words."""

import posixpath
import re
import sys
from collections.abc import Sequence

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust import catalog, names
from hark.learning.trust.code import filter_acts, node_effects, python_effects
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.invocation import Effects, Invocation
from hark.learning.trust.places import addressed_hosts, host_of, is_in_project, is_secret_path, writing
from hark.learning.trust.queries import query_effects
from hark.learning.trust.requests import HTTP_CLIENTS, client_effects
from hark.learning.trust.subcommands import subcommand_effects, task_effects, unknown_effects

_INTERPRETERS = vocabulary("sh pwsh cmd python node ruby perl php rscript java source eval")
_MOST_NESTING = 6


def command_effects(command: Invocation) -> Effects:
    if not command.words:
        return
    program = command.program
    if command.depth > _MOST_NESTING or re.search(r"[`*?{(\s]|^\$[^/]*$", program.replace("${", "$")):
        yield command.doing(Hold.UNREADABLE)
        return
    if program not in ("echo", "printf"):
        yield from (Effect(Hold.READS_SECRETS, word) for word in command.arguments if is_secret_path(word))
    if program in catalog.HELD:
        yield command.doing(catalog.HELD[program])
    elif command.arguments in (("--version",), ("--help",)) and "/" not in program:
        yield Effect(Act.READS, program)
    elif program in catalog.READERS or (program.startswith("get-") and "cred" not in program):
        yield from _reader(command)
    elif (start := _wrapped(command)) is not None:
        yield from _settings(command.words[1:start])
        yield from command.running(command.words[start:])
    else:
        yield from _settings(command.arguments)
        yield from _actor(command)


def _settings(arguments: Sequence[str]) -> Effects:
    for name, value in names.options_in(arguments):
        yield from names.setting(name, value)


def _wrapped(command: Invocation) -> int | None:
    """Where the command that this one runs begins."""
    program, operands, places = command.program, command.operands, command.places
    end = len(command.words)
    if program == "command" and command.arguments[:1] in (("-v",), ("-V",)):
        return end
    if program in catalog.WRAPPERS:
        return next((place for place in places if not re.match(r"\d|\w+=", command.words[place])), end)
    # What follows the program that npx runs is that program's own.
    own = command.words[1 : places[0]] if program == "npx" and places else command.arguments[:2]
    if any(word.startswith(("--with", "--from", "--package")) or word == "-c" for word in own):
        return None
    if program == "npx" and places and "-p" not in own:
        return places[0]
    if operands[1:] and operands[0] in catalog.RUNNERS.get(program, "").split():
        return command.words.index("--") + 1 if program == "mise" and "--" in command.words else places[1]
    return None


def _reader(command: Invocation) -> Effects:
    program, arguments = command.program, command.arguments
    yield Effect(Act.READS, program)
    if program in ("sed", "awk") and (
        any(filter_acts(program, word) for word in arguments) or "-f" in arguments
    ):
        yield command.doing(Hold.UNKNOWN_EFFECT)
    if program in ("sed", "yq", "awk") and any(
        re.match(r"-[a-zA-Z]?i|--in-?place", word) for word in arguments
    ):
        yield Effect(Hold.CHANGES, "edit in place")
    if program in ("sort", "base64", "iconv", "tree") and (output := command.value_of("-o", "--output")):
        yield from writing(output)
    if program in ("rg", "sort", "man") and any(
        re.match(r"--(?:pre\b|compress|pager)", word) for word in arguments
    ):
        yield command.doing(Hold.UNKNOWN_EFFECT)
    if program in ("date", "hostname") and any(not re.match(r"\+|-[^s]|-$", word) for word in arguments[:1]):
        yield command.doing(Hold.CHANGES)
    if program in ("find", "fd", "fdfind"):
        for place, word in enumerate(arguments, 1):
            if word in ("-delete", "-fprint", "-fprintf", "-fls"):
                yield command.doing(Hold.DESTROYS)
            elif word in ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"):
                yield from command.running(command.words[place + 1 :])


def _actor(command: Invocation) -> Effects:
    program = command.program
    if program in HTTP_CLIENTS:
        yield from client_effects(program, command.arguments)
        return
    if program in _INTERPRETERS:
        yield from _interpreter(command)
        return
    if program not in ("git", "gh") or not {"commit", "create", "comment", "tag"} & set(command.operands[:2]):
        addresses = (word for word in command.arguments if "://" in word or re.search(r"@\S+:", word))
        yield from (Effect(Act.CONTACTS, host) for word in addresses for host in addressed_hosts(word))
    if program in catalog.SQL_CLIENTS:
        yield from _sql_client(command)
    elif program in ("rm", "cp", "mv", "mkdir", "ln", "tee", "chmod"):
        yield from _file_command(command)
    elif program == "docker-compose":
        yield from command.running(("docker", "compose", *command.arguments))
    elif program in catalog.BUILDERS:
        yield Effect(Act.PREPARES, program)
        if program in ("venv", "virtualenv"):
            yield from (Effect(Act.MAKES, posixpath.normpath(path)) for path in command.operands)
    elif program in ("make", "mvn"):
        yield from task_effects(program, [word for word in command.operands if "=" not in word], every=True)
    elif program in catalog.SUBCOMMANDS:
        yield from subcommand_effects(command)
    elif "/" in program:
        yield from _script(program, command.plain)
    else:
        yield from unknown_effects(command)


def _interpreter(command: Invocation) -> Effects:
    program, arguments = command.program, command.arguments
    first = next((place for place, word in enumerate(arguments) if not word.startswith("-")), len(arguments))
    flag = arguments[first - 1].lower() if first else ""
    given = arguments[first:]
    if program == "eval":
        # A project's script may print its settings.
        if own := re.fullmatch(r"\$\(((?:\./|scripts/|bin/)[\w ./-]+)\)", " ".join(arguments)):
            yield from command.running(own[1].split())
            return
        # The way that version managers are activated.
        is_activation = re.fullmatch(
            r"\$\((?:\w+env|fnm|conda|mise|direnv|brew) [\w .-]+\)", " ".join(arguments)
        )
        yield from () if is_activation else command.read_script(" ".join(arguments))
    elif program == "python" and flag == "-m" and given:
        yield from _module(command, given)
    elif program == "php" and given[:1] == ("artisan",):
        yield from command.running(given)
    elif program == "pwsh" and re.match(r"-e(?!x)", flag):
        yield command.doing(Hold.UNREADABLE)
    elif program == "cmd":
        yield from command.read_script(" ".join(arguments[1:]))
    elif (
        given
        and re.fullmatch(r"-[a-z]{0,3}[ce]|-p|-r|--eval|--print|-command", flag)
        and (program, flag) != ("sh", "-e")
    ):
        yield from _code(command, given[0])
    elif given and flag != "-":
        if given[0].startswith(("<(", "/dev/")):
            yield command.doing(Hold.FETCHES_CODE)
        elif program == "source" and re.search(
            r"(?i)(?:activate(?:\.\w+)?|/nvm\.sh|/conda\.sh|\.cargo/env)$", given[0]
        ):
            yield Effect(Act.PREPARES, given[0])
        else:
            yield from _script(given[0], [word for word in given[1:] if not word.startswith("-")])
    elif command.stdin is None:
        yield command.doing(Hold.FETCHES_CODE)
    elif command.stdin:
        yield from _code(command, command.stdin)
    else:
        yield Effect(Act.READS, program)


def _code(command: Invocation, code: str) -> Effects:
    if command.program in ("sh", "pwsh"):
        return command.read_script(code)
    if command.program == "python":
        return python_effects(code)
    return node_effects(code) if command.program == "node" else iter([command.doing(Hold.UNKNOWN_EFFECT)])


def _module(command: Invocation, given: Sequence[str]) -> Effects:
    if given[0] in catalog.KNOWN or given[0].partition(".")[0] in sys.stdlib_module_names:
        return command.running(given)
    return task_effects(given[0], [word for word in given[1:] if not word.startswith("-")])


def _script(path: str, operands: Sequence[str]) -> Effects:
    path = posixpath.normpath(path.replace("\\", "/"))
    # An agent often names its project's files in full, so only places that are no project's are ruled out.
    if re.match(r"~|\$HOME|/(?:dev|etc|usr|tmp|var/tmp)/|.*(?:://|/Downloads/)", path) or "$(" in path:
        yield Effect(Hold.UNKNOWN_EFFECT, path)
    else:
        yield from task_effects(path, operands)


def _sql_client(command: Invocation) -> Effects:
    statements = [word for word in command.plain if re.match(r"\.[a-z]+$|\\|[^=]*\s|\w+;", word)]
    statements += [
        word.partition("=")[2] for word in command.arguments if re.match(r"--(?:command|execute)=", word)
    ]
    statements += [given] if (given := command.value_of("-c", "-e", "-Q")) else []
    if host := command.value_of("-h", "-S"):
        yield Effect(Act.CONTACTS, host_of(host))
    if command.stdin is None or any(
        re.match(r"-f|--file|-i$|-init|-[a-z]\S*\s", word) for word in command.arguments
    ):
        yield command.doing(Hold.UNKNOWN_EFFECT)
    yield Effect(Act.READS, "sql")
    for text in (*statements, command.stdin or ""):
        yield from query_effects(text)


def _file_command(command: Invocation) -> Effects:
    program, paths = command.program, command.plain
    if program == "rm":
        yield from (Effect(Act.REMOVES, posixpath.normpath(path)) for path in paths or ["?"])
        if any(re.match(r"(?i)-[a-z]*r", word) for word in command.arguments):
            yield from (Effect(Act.REMOVES, posixpath.normpath(path) + "/") for path in paths)
    elif program == "chmod":
        is_own = paths[:1] in (["+x"], ["u+x"], ["755"]) and all(
            is_in_project(path) or path.endswith(".sh") for path in paths[1:]
        )
        yield command.doing(Act.PREPARES if is_own and "-R" not in command.arguments else Hold.ESCALATES)
    elif program == "mv":
        yield Effect(Hold.DESTROYS, f"mv {paths[0] if paths else ''}")
    elif (
        program == "cp"
        and len(paths) == 2
        and re.fullmatch(r"[._-](?:example|sample|template|dist)", paths[0].replace(paths[1], "", 1))
    ):
        yield command.doing(Act.PREPARES)
    else:
        for path in paths[-1:] if program in ("cp", "ln") else paths:
            yield from writing(path, Act.MAKES if program == "mkdir" else Act.WRITES)
