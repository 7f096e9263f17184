"""What well-known programs do. Nothing here says how to cure anything."""

import posixpath
import re

from hark.learning.calls.arguments import vocabulary
from hark.learning.calls.reading import Activity

INTERPRETER = re.compile(r"(?:python|pypy|node|ruby|perl|php|bash|sh|zsh|Rscript)[\d.]*$")
SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
WRAPPERS = vocabulary("env time timeout gtimeout nice nohup exec stdbuf")
MOVES = vocabulary("cd pushd Set-Location")
PREPARES = MOVES | vocabulary("source . export unset set popd eval ulimit umask")
LAUNCHING_WORDS = vocabulary("run exec compose dlx tool")
INSTALLING_WORDS = vocabulary("install add i sync ci develop restore require")
# Options that say where a program acts.
LOCATING_OPTIONS = vocabulary(
    "-C -f -n -w -R --directory --cwd --dir --prefix --file --filter --workspace --manifest-path --namespace "
    "--context --project --region --repo --profile"
)
# Their subcommands come in groups: `gh pr view`.
GROUPED = vocabulary("gh glab aws az gcloud kubectl")
# They print what a packed file holds.
UNPACKERS = vocabulary("zcat gzcat bzcat xzcat zstdcat lz4cat zgrep zegrep bzgrep xzgrep zstdgrep")
# These show things, and exit status 1 is often their answer.
VIEWERS = UNPACKERS | vocabulary(
    "cat head tail less more nl ls tree find fd grep egrep fgrep rg ag wc stat file which type command "
    "whereis echo printf pwd sed awk cut sort uniq tr diff cmp test [ du df ps pgrep lsof sleep true false "
    "printenv env whoami id xargs jq yq date uname basename dirname realpath readlink od xxd hexdump column "
    "iconv comm paste join tac rev "
    "dir Get-ChildItem Get-Content Get-Command Select-String Select-Object Test-Path Write-Host Write-Output"
)
_WRITERS = vocabulary(
    "mkdir touch tee cp mv ln rm rmdir chmod patch apply_patch New-Item Remove-Item Copy-Item Move-Item "
    "Set-Content Out-File"
)
WITHOUT_SUBCOMMANDS = VIEWERS | _WRITERS | PREPARES | vocabulary("curl wget psql mysql sqlite3 ssh kill")
_ASKS = vocabulary(
    "diff log logs status show list ls view get describe grep blame ps info help version rev-parse rev-list "
    "ls-files ls-tree cat-file merge-base show-ref reflog checks freeze why outdated doc"
)
_LISTS = vocabulary("list ls show describe status info search")
_ACTIVATES = vocabulary("activate use shell")
_VERSION_MANAGERS = vocabulary("conda mamba micromamba nvm fnm pyenv rbenv rvm sdk asdf")
_BUILDERS = vocabulary(
    "pytest py.test unittest tox nox jest vitest mocha playwright cypress rspec phpunit ctest make just "
    "cmake ninja mvn mvnw gradle gradlew bazel tsc eslint prettier biome ruff mypy pyright flake8 pylint "
    "black isort rubocop golangci-lint gofmt shellcheck gcc g++ clang javac rustc pre-commit"
)
_BUILDING_WORDS = vocabulary(
    "test tests runtests spec e2e build compile lint fmt format check typecheck vet clippy verify "
    "coverage bench"
)
_SHIPS = vocabulary("deploy publish release push clean migrate seed start serve dev up down")


def activity_of(name: str, entry: tuple[str, ...], arguments: tuple[str, ...]) -> Activity:
    is_in_place = name in ("sed", "perl") and any(re.match(r"-p?i|--in-place", word) for word in arguments)
    if is_in_place or name in _WRITERS or (name == "find" and "-delete" in arguments):
        return Activity.WRITES
    verbs = {*entry[1:], *(word.partition("-")[0] for word in entry[1:] if name in GROUPED)}
    asks = not _ASKS.isdisjoint(verbs) and entry[1] != "run" and name != "go"
    if name in VIEWERS or asks or not {"--version", "--help"}.isdisjoint(arguments):
        return Activity.LOOKS
    if name == "git":
        lists = entry[-1] in ("branch", "remote", "tag") and all(word[:1] == "-" for word in arguments[1:])
        return Activity.LOOKS if lists else Activity.WRITES
    if name in _VERSION_MANAGERS and entry[-1] in _ACTIVATES:
        return Activity.PREPARES
    if not INSTALLING_WORDS.isdisjoint(arguments[:4]) and "run" not in entry and name not in GROUPED:
        return Activity.INSTALLS
    said = {part for word in entry for part in re.split(r"[:_.-]", posixpath.basename(word))}
    said.update(arguments[1:2] if len(entry) > 1 else ())
    builds = said & _BUILDING_WORDS or not _BUILDERS.isdisjoint(map(posixpath.basename, entry))
    if builds and not said & _SHIPS and name not in GROUPED:
        return Activity.BUILDS
    # A thing, and then what is asked of it: `helm dependency list`.
    lists = len(entry) == 2 and arguments[:1] == entry[1:] and not _LISTS.isdisjoint(arguments[1:2])
    return Activity.LOOKS if lists else Activity.RUNS
