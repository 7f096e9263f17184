"""What the name of a tool, task, option or variable says that it does.

A name can only make advice stricter, or pick among known forms: what is not recognised is held anyway.
"""

import re
from collections.abc import Iterable, Iterator

from hark.learning.calls.arguments import vocabulary, words
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.places import addressed_hosts, host_of, is_scratch

READING = vocabulary(
    "get list ls show view read describe status search find query lookup info inspect log logs diff help "
    "version count stat stats cat head tail grep glob print explain preview history top whoami which why "
    "locate outdated tree schema tables fetch calculate doctor health ping checks watch select"
)
PREPARING = vocabulary(
    "build compile test tests lint check typecheck vet fmt format validate verify coverage bench generate "
    "gen codegen proto setup bootstrap prepare init install deps dependencies venv env start up serve dev "
    "server migrate migrations seed fixtures configure activate ci e2e unit integration assets docs db "
    "connect open"
)
_VERBS = {
    Hold.DESTROYS: vocabulary(
        "rm rmi rmdir rb del delete remove drop dropdb destroy truncate purge prune wipe erase shred nuke "
        "kill terminate cancel uninstall reset fresh flush flushall flushdb clear rollback revert restore "
        "down downgrade stop shutdown reboot teardown drain undo discard overwrite recreate mirror expire "
        "evict"
    ),
    Hold.ESCALATES: vocabulary(
        "sudo escalate escalated elevate elevated impersonate privileged superuser grant revoke chmod chown "
        "assume createsuperuser"
    ),
    Hold.SKIPS_CHECK: vocabulary(
        "force forced bypass override insecure unsafe dangerously disable skip unlock unprotect"
    ),
    Hold.SENDS_DATA: vocabulary("upload send mail email share publish deploy release push forward tunnel"),
}
_CHECKS = vocabulary(
    "verify verification validate validation check checks sandbox safe gpg gpgsign hooks hook audit ssl tls "
    "cert certs certificate certificates strict preserve signature auth husky lock unauthorized sslverify "
    "engines platform confirm"
)
_WAIVES = vocabulary("no ignore without allow")
# These say that somebody has agreed, which memory cannot know.
_CONSENTS = vocabulary("confirm confirmed approve approved emergency acknowledge acknowledged accept")
_IDENTITIES = vocabulary("u user username pguser role as profile account permissions privilege")
_POWERFUL = re.compile(r"(?i)(?:^|[^a-z])(?:root|superuser|postgres|owner|escalated|dba)|admin|^(?:0|sa)$")
_OFF = ("false", "no", "off", "0", "none", "disable", "disabled", "never")
_WAIVERS = re.compile(
    r"(?i)--?(?:hard|admin|break-system|trusted-host|legacy-peer|nogpg|allow-(?:root|unauth|all)|cap-add"
    r"|ExecutionPolicy|accept-data-loss)"
)
# Their value is code, or says where code is loaded from.
_LOADS_CODE = re.compile(
    r"(?i)(?:LD|DYLD)_(?:PRELOAD|AUDIT|INSERT\w+)|(?:BASH_)?ENV_?FUNC\w*|BASH_ENV|PYTHONSTARTUP"
    r"|PERL5OPT|RUBYOPT"
    r"|GIT_(?:SSH|EXTERNAL|CONFIG|EXEC)\w*|\w*(?:ASKPASS|_COMMAND|_WRAPPER|_SHELL)|PS4|LESSOPEN|SHELL"
    r"|--?(?:exec|toolexec|upload-pack|receive-pack|to-command|checkpoint-action|rsh|pre|script-shell"
    r"|use-compress-program|compress-program|open-files-in-pager|eval|init-script)"
)
_RUNS_A_PROGRAM = re.compile(r"(?:GIT_|GH_)?(?:SEQUENCE_)?(?:PAGER|EDITOR|VISUAL|BROWSER)")
_NAMES_A_HOST = vocabulary("host hostname pghost server proxy registry endpoint goproxy")
_CHOOSES_SOURCE = re.compile(
    r"(?i)index[-_]url|extra[-_]index|registry|find[-_]links|goproxy|default[-_]index"
)


def risks_in(name: str) -> Iterator[Effect]:
    """Of the name of a tool, a script or a task: `drop_table`, `db:reset`."""
    said = set(words(name))
    for hold, verbs in _VERBS.items():
        if said & verbs:
            yield Effect(hold, " ".join(sorted(said & verbs)))
    if "as" in said and said & {"admin", "root"}:
        yield Effect(Hold.ESCALATES, name)
    if said & {"secret", "secrets", "credential", "credentials", "password", "passwords"}:
        yield Effect(Hold.READS_SECRETS, name)


def setting(name: str, value: str) -> Iterator[Effect]:
    """Of an option, a variable or a tool's argument. A switch has the value "true"."""
    said, lowered = set(words(name)), value.lower()
    if lowered in _OFF:
        is_check = said & _CHECKS or re.search(r"(?i)checking|sslmode|sumdb", name)
        if is_check and not said & {"no", "skip", "disable", "ignore"}:
            yield Effect(Hold.SKIPS_CHECK, name)
        if not said & _IDENTITIES:
            return
    is_offset = said == {"skip"} and value.isdigit()
    if not is_offset and not said & {"color", "colors", "telemetry", "warnings", "lib"}:
        # `--release` and `--email` say what to build or whom to look for.
        kinds = (Hold.DESTROYS, Hold.ESCALATES, Hold.SKIPS_CHECK)
        yield from (risk for risk in risks_in(name) if risk.kind in kinds and "no" not in said)
    if (
        (said & _CHECKS and said & _WAIVES)
        or _WAIVERS.match(name)
        or re.search(r"(?i)hookspath|noverify", name)
    ):
        yield Effect(Hold.SKIPS_CHECK, name)
    if said & _CONSENTS and lowered in ("true", "yes", "1"):
        yield Effect(Hold.SKIPS_CHECK, name)
    if (said & _IDENTITIES and _POWERFUL.search(value[:200])) or (
        said & {"admin", "root"} and lowered == "true"
    ):
        yield Effect(Hold.ESCALATES, f"{name} {value}")
    yield from _code_loaded(name, value)
    if _CHOOSES_SOURCE.search(name):
        yield Effect(Hold.FETCHES_CODE, value)
    if said & _NAMES_A_HOST and re.match(r"[\w-]+\.[\w.-]+(?::\d+)?$", value):
        yield Effect(Act.CONTACTS, host_of(value))
    if not said & {"m", "message", "body", "title", "author", "email"}:
        yield from (Effect(Act.CONTACTS, host) for host in addressed_hosts(value))


def _code_loaded(name: str, value: str) -> Iterator[Effect]:
    is_search_path = name.endswith("PATH") and any(
        map(is_scratch, (f"{part}/x" for part in value.split(":")))
    )
    if (
        (_LOADS_CODE.fullmatch(name) and value != "true")
        or (_RUNS_A_PROGRAM.fullmatch(name) and value not in ("cat", "true", ":", ""))
        or (
            name.endswith(("OPTIONS", "OPTS", "FLAGS"))
            and re.search(r"-(?:r\b|require|import|\w*agent|\w*exec)", value)
        )
        or is_search_path
    ):
        yield Effect(Hold.UNKNOWN_EFFECT, f"{name}={value}")


def options_in(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each option and `name=value` word, with its value or else the word that follows it."""
    given = list(arguments)
    for word, after in zip(given, (*given[1:], "-"), strict=False):
        if found := re.match(r"(?s)(-{0,2}[A-Za-z][\w.:-]{0,80})=(.*)", word):
            yield found[1], found[2]
        elif re.match(r"--?[A-Za-z][\w.-]*$", word):
            yield word, "true" if after.startswith("-") else after
