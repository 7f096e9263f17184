"""What a command does that says so in its first words: a subcommand, a task or a script."""

import posixpath
import re
from collections.abc import Sequence

from hark.learning.calls.arguments import words
from hark.learning.trust import catalog, names
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.invocation import Effects, Invocation
from hark.learning.trust.queries import SQL_OPENING, query_effects

_PACKAGE = re.compile(r"(@[\w.-]+/)?[A-Za-z][\w.+-]*(?=(?:\[[\w,-]+\])?(?:[=<>~!@]=?[\w.*^~,<>=]*)?$)")
_FORCES = re.compile(r"-[a-zA-Z]*[fFDBM][a-zA-Z]*$")


def subcommand_effects(command: Invocation) -> Effects:
    program, operands = command.program, command.operands
    if program == "uv" and operands[:2] in (["pip", "install"], ["tool", "install"]):
        operands = operands[1:]
    known = catalog.SUBCOMMANDS[program]
    name = next((name for name in (tuple(operands[:2]), tuple(operands[:1])) if name in known), None)
    if program == "pg_ctl":
        name = next(((word,) for word in command.arguments if (word,) in known), None)
    if program == "docker" and {"-V", "--renew-anon-volumes"}.intersection(command.arguments):
        yield command.doing(Hold.DESTROYS)
    if program == "git":
        yield from _git(command, name)
    elif name:
        yield Effect(known[name], " ".join((program, *name)))
        if (program == "go" and "-w" in command.arguments) or (program == "npm" and "fix" in operands):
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
        yield from command.running(task) if is_program else task_effects(program, task[:1], every=True)
    elif program in ("go", "cargo") and operands[:1] == ["run"]:
        is_remote = re.match(r"\w[\w-]*\.\w+/", "".join(operands[1:2]))
        yield from [command.doing(Hold.FETCHES_CODE)] if is_remote else task_effects(program, operands[1:])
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
        yield from unknown_effects(command)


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
        yield from unknown_effects(command)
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
    if (verb == "rebase" and "-x" in rest) or any(word.startswith("--output") for word in rest):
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


def unknown_effects(command: Invocation) -> Effects:
    """Most tools name what they do in their first words: `tool pods list`, `tool describe-stacks`."""
    verbs = [word for word in command.operands[:3] if re.fullmatch(r"[A-Za-z][\w:-]{0,60}", word)]
    leading = [(words(verb) or [""])[0] for verb in verbs]
    reads = next((place for place, verb in enumerate(leading) if verb in names.READING), None)
    risks = list(names.risks_in(" ".join((command.program, *verbs[: None if reads is None else reads + 1]))))
    yield from (Effect(risk.kind, f"{command.program} {' '.join(command.plain)}") for risk in risks)
    if re.search(r"(?i)secret|token|password|credential", " ".join(verbs)):
        yield command.doing(Hold.READS_SECRETS)
    if statements := [word for word in command.plain if SQL_OPENING.match(word)]:
        yield from (effect for text in statements for effect in query_effects(text))
        return
    changes = {"set", "put", "add", "create", "update", "edit", "exec", "run", "apply", "cp", "mv", "sync"}
    if reads is not None and not changes.intersection(leading[:reads]) - (
        {"run"} if command.program == "gh" else set()
    ):
        yield Effect(Act.READS, command.program)
    elif command.program not in catalog.SUBCOMMANDS and re.fullmatch(
        r"[a-z]{2,}[^su\W]s", " ".join(command.arguments)
    ):
        # A plural by itself lists things: `tool profiles`.
        yield Effect(Act.READS, command.program)
    elif command.program not in catalog.SUBCOMMANDS and _starts_itself(command):
        yield Effect(Act.PREPARES, command.program)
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


def _starts_itself(command: Invocation) -> bool:
    """`daemon start --port 7000`, and not `tool start JOB` or one that listens beyond this machine."""
    first, *rest = command.arguments or ("",)
    is_local = not any(re.search(r"0\.0\.0\.0|::|public|tunnel|remote", word) for word in rest)
    only_options = all(
        word[:1] == "-" or before[:1] == "-" for before, word in zip((first, *rest), rest, strict=False)
    )
    return first == "start" and is_local and only_options


def task_effects(name: str, operands: Sequence[str], *, every: bool = False) -> Effects:
    """A project's own script or task is trusted, unless it calls itself something that would not be."""
    verbs = [word for word in (operands if every else operands[:2]) if re.fullmatch(r"[\w:-]{1,60}", word)]
    title = " ".join((posixpath.basename(name), *verbs))
    said = words(title)
    if said[:1] != ["test"]:
        yield from names.risks_in(title)
    if ("clean" in said and name != "mvn") or {"schema", "load"} <= set(said):
        yield Effect(Hold.DESTROYS, title)
    for word in operands:
        if SQL_OPENING.match(word):
            yield from query_effects(word)
    is_known_form = (names.PREPARING | names.READING).intersection(said) or (every and not verbs)
    yield Effect(Act.PREPARES if is_known_form else Act.RUNS, name if not every else title)
