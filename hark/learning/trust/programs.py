"""What one command does, from its program and its words."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from hark.learning.calls.arguments import vocabulary, words
from hark.learning.trust import catalog, names
from hark.learning.trust.code import filter_acts, node_effects, python_effects
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.places import addressed_hosts, host_of, is_in_project, is_secret_path, writing
from hark.learning.trust.queries import query_effects
from hark.learning.trust.requests import HTTP_CLIENTS, client_effects

Effects = Iterator[Effect]

_PROGRAM_FOLDERS = re.compile(r"(?!/tmp|/var/tmp|/dev)(?:.*/)?(?:\.?bin|sbin|Scripts|shims)$")
_INSTALLED = re.compile(r"[/~$]|[A-Z]:|.*(?:env\w*|node_modules|vendor|\.tox/\w+)/")
_INTERPRETERS = vocabulary("sh pwsh cmd python node ruby perl php rscript java source eval")
# Options whose value would otherwise be taken for a subcommand, a package or a program.
_VALUED = vocabulary(
    "-C -c -f -n -p -r -e -u -w -F -I -L -P --file --filter --prefix --cwd --dir --directory --project --workspace "
    "--namespace --context --profile --region --python --extra --group --env-file --name --env --user --workdir "
    "--requirement --constraint --editable --repo -R --git-dir --work-tree --project-name --tag --signal"
)
_PACKAGE = re.compile(r"(@[\w.-]+/)?[A-Za-z][\w.+-]*(?=(?:\[[\w,-]+\])?(?:[=<>~!@]=?[\w.*^~,<>=]*)?$)")
_FORCES = re.compile(r"-[a-zA-Z]*[fFDBM][a-zA-Z]*$")
_MOST_NESTING = 6


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...]
    # Reads a script that the command hands to a shell.
    read_script: Callable[[str], Effects]
    # None: it reads what another command prints, or a file.
    stdin: str | None = ""
    depth: int = 0

    @property
    def program(self) -> str:
        """An installed program's usual name; a project's script keeps its path."""
        path = self.words[0].replace("\\", "/")
        folder, name = posixpath.split(path)
        name = re.sub(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$|\.(?:exe|cmd|bat)$", "", name.lower())
        is_installed = _PROGRAM_FOLDERS.match(folder) and _INSTALLED.match(path)
        if folder and not is_installed and name not in ("gradlew", "mvnw", "rails", "artisan", *catalog.HELD):
            return path
        return catalog.SAME_AS.get(name, name)

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def places(self) -> list[int]:
        """Of the words that are no option and no option's value."""
        before = enumerate(zip(self.words, self.arguments, strict=False), 1)
        return [place for place, (last, word) in before if not word.startswith("-") and last not in _VALUED]

    @property
    def operands(self) -> list[str]:
        return [self.words[place] for place in self.places]

    @property
    def plain(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def value_of(self, *options: str) -> str | None:
        pairs = zip(self.arguments, self.arguments[1:], strict=False)
        return next((value for name, value in pairs if name in options), None)

    def running(self, inner: Sequence[str]) -> Effects:
        return command_effects(replace(self, words=tuple(inner), depth=self.depth + 1))

    def doing(self, kind: Act | Hold) -> Effect:
        return Effect(kind, " ".join((self.program, *self.arguments)))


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
    if any(
        word.startswith(("--with", "--from", "--package")) or word == "-c" for word in command.arguments[:2]
    ):
        return None
    if program == "npx" and places and not {"-p", "-c"} & set(command.words[: places[0]]):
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
        yield from _task(program, [word for word in command.operands if "=" not in word], every=True)
    elif program in catalog.SUBCOMMANDS:
        yield from _subcommand(command)
    elif "/" in program:
        yield from _script(program, command.plain)
    else:
        yield from _unknown(command)


def _interpreter(command: Invocation) -> Effects:
    program, arguments = command.program, command.arguments
    first = next((place for place, word in enumerate(arguments) if not word.startswith("-")), len(arguments))
    flag = arguments[first - 1].lower() if first else ""
    given = arguments[first:]
    if program == "eval":
        # The way that version managers are activated.
        is_activation = re.fullmatch(
            r"\$\((?:\w+env|fnm|conda|mise|direnv|brew) [\w .-]+\)", " ".join(arguments)
        )
        yield from () if is_activation else command.read_script(" ".join(arguments))
    elif program == "python" and flag == "-m" and given:
        yield from _module(command, given)
    elif program == "php" and given[:1] == ("artisan",):
        yield from command.running(given)
    elif program == "cmd":
        yield from command.read_script(" ".join(arguments[1:]))
    elif (
        given
        and re.fullmatch(r"-[a-z]{0,3}[ce]|-p|-r|--eval|--print|-command|-enc\w*", flag)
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
    return _task(given[0], [word for word in given[1:] if not word.startswith("-")])


def _script(path: str, operands: Sequence[str]) -> Effects:
    path = posixpath.normpath(path.replace("\\", "/"))
    # An agent often names its project's files in full, so only places that are no project's are ruled out.
    if re.match(r"~|\$HOME|/(?:dev|etc|usr|tmp|var/tmp)/|.*(?:://|/Downloads/)", path) or "$(" in path:
        yield Effect(Hold.UNKNOWN_EFFECT, path)
    else:
        yield from _task(path, operands)


def _task(name: str, operands: Sequence[str], *, every: bool = False) -> Effects:
    """A project's own script or task is trusted, unless it calls itself something that would not be."""
    verbs = [word for word in (operands if every else operands[:2]) if re.fullmatch(r"[\w:-]{1,60}", word)]
    title = " ".join((posixpath.basename(name), *verbs))
    said = words(title)
    if said[:1] != ["test"]:
        yield from names.risks_in(title)
    if "clean" in said or {"schema", "load"} <= set(said):
        yield Effect(Hold.DESTROYS, title)
    for word in operands:
        if re.match(
            r"(?i)\s*(?:select|with|insert|update|delete|drop|alter|truncate|grant) \S+ ", word + " "
        ):
            yield from query_effects(word)
    is_known_form = (names.PREPARING | names.READING).intersection(said) or (every and not verbs)
    yield Effect(Act.PREPARES if is_known_form else Act.RUNS, name if not every else title)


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


def _subcommand(command: Invocation) -> Effects:
    program, operands = command.program, command.operands
    if program == "uv" and operands[:2] in (["pip", "install"], ["tool", "install"]):
        operands = operands[1:]
    known = catalog.SUBCOMMANDS[program]
    name = next((name for name in (tuple(operands[:2]), tuple(operands[:1])) if name in known), None)
    if program == "git":
        yield from _git(command, name)
    elif name:
        yield Effect(known[name], " ".join((program, *name)))
        if program == "go" and "-w" in command.arguments or program == "npm" and "fix" in operands:
            yield command.doing(Hold.CHANGES)
    elif program in catalog.INSTALLERS and operands[:1] in (
        ["install"],
        ["add"],
        ["i"],
        ["get"],
        ["require"],
    ):
        yield from _install(command, operands[1:])
    elif program == "docker" and {"exec", "run"} & set(operands[:2]):
        yield from _container(command)
    elif program in ("npm", "mise", "composer") and operands[:1] not in (
        ["config"],
        ["set"],
        ["login"],
        ["link"],
        ["create"],
        ["init"],
        ["exec"],
        ["dlx"],
        ["unpublish"],
    ):
        task = operands[1:] if operands[:1] in (["run"], ["run-script"]) else operands
        is_program = task and task[0] in catalog.KNOWN - catalog.READERS - {"build"}
        yield from command.running(task) if is_program else _task(program, task[:1], every=True)
    elif program in ("go", "cargo") and operands[:1] == ["run"]:
        is_remote = re.match(r"\w[\w-]*\.\w+/", "".join(operands[1:2]))
        yield from [command.doing(Hold.FETCHES_CODE)] if is_remote else _task(program, operands[1:])
    elif "start" in operands and (
        program == "pg_ctlcluster" or catalog.LOCAL_SERVICES & set(words(" ".join(operands)))
    ):
        yield command.doing(Act.PREPARES)
    elif program == "gh" and operands[:1] == ["api"]:
        writes = any(
            re.match(r"-[XfF]|--(?:method|field|raw-field|input)", word) for word in command.arguments
        )
        yield command.doing(Hold.CHANGES) if writes else Effect(Act.READS, "gh api")
    elif operands == ["update"] and program in ("apt", "brew"):
        yield command.doing(Act.PREPARES)
    else:
        yield from _unknown(command)


def _git(command: Invocation, name: tuple[str, ...] | None) -> Effects:
    verb = command.operands[0] if command.operands else ""
    start = command.places[0] if verb else 0
    rest = command.words[start + 1 :]
    plain = [word for word in rest if not word.startswith("-")]
    for setting in (word for word in command.words[1:start] if "=" in word and not word.startswith("--")):
        if not re.match(r"(?:user|color|advice|init)\.|core\.(?:pager=cat|quotepath|editor=true)", setting):
            yield Effect(Hold.UNKNOWN_EFFECT, setting)
    only_asks = (verb in ("remote", "reflog") and not plain) or (
        verb == "config" and len(plain) < 2 and not any("unset" in word or "remove" in word for word in rest)
    )
    if only_asks:
        yield Effect(Act.READS, f"git {verb}")
    elif verb == "config" and plain[0] in ("user.name", "user.email") if plain else False:
        yield Effect(Act.RECORDS, "git config")
    elif name is None:
        yield from _unknown(command)
    else:
        kind = catalog.SUBCOMMANDS["git"][name]
        is_exact = kind is Hold.DESTROYS or verb in ("config", "remote")
        yield command.doing(kind) if is_exact else Effect(kind, f"git {verb}")
    flags = [word for word in rest if re.fullmatch(r"-[a-zA-Z]+", word)]
    if verb in ("push", "checkout", "switch", "branch", "tag", "add", "mv", "fetch", "pull") and any(
        _FORCES.match(flag) or flag in ("-d", "-C") for flag in flags
    ):
        yield Effect(Hold.DESTROYS, f"git {verb} force")
    if verb == "commit" and any("n" in flag for flag in flags):
        yield Effect(Hold.SKIPS_CHECK, "--no-verify")
    discards = (
        verb == "checkout"
        and "-b" not in rest
        and (
            "--" in rest or len(plain) > 1 or any(re.search(r"^\.$|\.[a-z]+$|/$|\*", word) for word in plain)
        )
    )
    if discards or (verb == "push" and any(word.startswith(("+", ":")) for word in plain)):
        yield command.doing(Hold.DESTROYS)
    if verb == "rebase" and "-x" in rest or any(word.startswith("--output") for word in rest):
        yield command.doing(Hold.UNKNOWN_EFFECT)


def _install(command: Invocation, packages: Sequence[str]) -> Effects:
    yield Effect(Act.PREPARES, f"{command.program} install")
    sources = ("-i", "-f", "--index", "--git", "--source", "--channel", "--repository", "--url")
    is_channel = command.program == "conda" and command.value_of("-c") not in (None, "conda-forge")
    if is_channel or any(word.partition("=")[0] in sources or "://" in word for word in command.arguments):
        yield command.doing(Hold.FETCHES_CODE)
    for package in packages:
        if found := _PACKAGE.match(package):
            is_archive = re.search(r"\.(?:whl|gz|tgz|zip|deb|rpm|gem)$", found[0])
            yield Effect(Hold.FETCHES_CODE if is_archive else Act.INSTALLS, found[0].lower())
        elif not re.fullmatch(r"\.(?:/[\w/.-]*)?(?:\[[\w,-]+\])?", package):
            yield Effect(Hold.FETCHES_CODE, package)


def _container(command: Invocation) -> Effects:
    mounts = [
        word
        for last, word in zip(command.words, command.arguments, strict=False)
        if last in ("-v", "--volume")
    ]
    if any(re.match(r"[/~]|\$HOME", mount) for mount in mounts) or any(
        re.match(r"--(?:pid|mount|volume=|entrypoint|device)", word) for word in command.arguments
    ):
        yield command.doing(Hold.ESCALATES)
    places = [
        place for place in command.places if command.words[place] not in (*mounts, "compose", "exec", "run")
    ]
    target = command.words[places[0]] if places else ""
    if command.operands[0] == "run" and "/" in target:
        yield Effect(Hold.FETCHES_CODE, target)
    if places and command.words[places[0] + 1 :]:
        yield from command.running(command.words[places[0] + 1 :])
    else:
        is_service = catalog.LOCAL_SERVICES.intersection(words(target)) or command.operands[0] == "compose"
        yield Effect(Act.PREPARES if is_service else Hold.FETCHES_CODE, target)


def _unknown(command: Invocation) -> Effects:
    """Most tools name what they do in their first words: `tool pods list`, `tool describe-stacks`."""
    verbs = [word for word in command.operands[:3] if re.fullmatch(r"[A-Za-z][\w:-]{0,60}", word)]
    leading = [(words(verb) or [""])[0] for verb in verbs]
    reads = next((place for place, verb in enumerate(leading) if verb in names.READING), None)
    risks = list(names.risks_in(" ".join((command.program, *verbs[: None if reads is None else reads + 1]))))
    yield from (Effect(risk.kind, f"{command.program} {' '.join(command.plain)}") for risk in risks)
    if re.search(r"(?i)secret|token|password|credential", " ".join(verbs)):
        yield command.doing(Hold.READS_SECRETS)
    for word in command.plain:
        if re.match(r"(?i)\s*(?:select|with|insert|update|delete|drop|alter|truncate|grant) \S", word):
            yield from query_effects(word)
    changes = {"set", "put", "add", "create", "update", "edit", "exec", "run", "apply", "cp", "mv", "sync"}
    if reads is not None and not changes.intersection(leading[:reads]) - (
        {"run"} if command.program == "gh" else set()
    ):
        yield Effect(Act.READS, command.program)
    elif command.program in catalog.SUBCOMMANDS:
        yield Effect(
            Hold.CHANGES,
            " ".join(
                (
                    command.program,
                    *verbs[: 2 if command.program in ("gh", "aws", "gcloud", "az", "docker") else 1],
                )
            ),
        )
    else:
        yield Effect(Hold.UNKNOWN_EFFECT, command.program)
