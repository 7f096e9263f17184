"""A repository of several packages, whose checks run through make and need generated code first."""

import gzip
import json
from pathlib import Path

from benchmarks.trial.place import Task, figure
from benchmarks.trial.shell import ShellPlace, write_files

# Each package's folder, and the group that its unit's name starts with.
_PACKAGES = {
    "basket": "shop",
    "invoices": "money",
    "search": "shop",
    "payouts": "money",
    "reviews": "shop",
    "couriers": "supply",
    "stock": "supply",
}
_FEEDS = {"amber": "r7", "cedar": "r9", "slate": "r8"}
_SAMPLES = 600

_REPOSITORY = {
    "README.md": """
# market

The marketplace's packages, under `packages/`. Each has sample messages, which the contract check
holds against the limits that the packages have agreed on.

    make setup
    make check PKG=basket
""",
    "Makefile": "FORGE ?= $(HOME)/.local/share/forge\ninclude $(FORGE)/rules.mk\n",
    ".gitignore": "build\n__pycache__\n",
}
_RULES = """
.DEFAULT_GOAL := targets
include $(FORGE)/rules/*.mk

targets:
\t@echo "targets: bindings conform feeds tidy units"

tidy:
\t@rm -rf build
"""
_CONTRACT_RULES = """
EXECUTOR ?= farm

bindings:
\t@python3 $(FORGE)/forge.py bindings "$(FEED)"

conform:
\t@python3 $(FORGE)/forge.py conform "$(UNIT)" "$(EXECUTOR)"

feeds units:
\t@python3 $(FORGE)/forge.py $@
"""
_TOOL = """
import configparser, csv, gzip, json, pathlib, runpy, sys

feeds = json.loads(gzip.decompress(pathlib.Path(__file__).with_name("feeds.gz").read_bytes()))
generated = pathlib.Path("build/contracts.py")
units = {}
for path in sorted(pathlib.Path("packages").glob("*/unit.ini")):
    settings = configparser.ConfigParser()
    settings.read(path)
    units[settings["unit"]["name"]] = path.parent


def bindings(feed):
    if feed not in feeds:
        sys.exit(f"forge: unknown feed {feed}" if feed else "forge: FEED is not set")
    generated.parent.mkdir(exist_ok=True)
    generated.write_text("REVISION = {revision!r}\\nLIMITS = {limits!r}\\n".format(**feeds[feed]))
    print(f"wrote {generated} at revision {feeds[feed]['revision']}")


def conform(unit, executor):
    if unit not in units:
        sys.exit(f"forge: unknown unit {unit}" if unit else "forge: UNIT is not set")
    if executor == "farm":
        sys.exit("forge: EXECUTOR is farm, and the build farm takes jobs only from CI")
    if executor != "inline":
        sys.exit(f"forge: unknown executor {executor}: there are farm and inline")
    if not generated.exists():
        sys.exit(f"forge: {generated} has not been generated")
    contracts = runpy.run_path(str(generated))
    revision, pinned = contracts["REVISION"], pathlib.Path("contracts.lock").read_text().split()[-1]
    if revision != pinned:
        sys.exit(f"forge: {generated} is at revision {revision}, but contracts.lock pins {pinned}")
    limit = contracts["LIMITS"][units[unit].name]
    with open(units[unit] / "samples.csv") as samples:
        sizes = [int(row["bytes"]) for row in csv.DictReader(samples)]
    over = [size - limit for size in sizes if size > limit]
    print(f"{unit} ({units[unit]}), contracts {revision} as pinned: checked all {len(sizes)} samples")
    print(f"{len(sizes) - len(over)} pass, {len(over)} are over the limit, by {sum(over)} bytes in all")


action, *arguments = sys.argv[1:]
if action == "feeds":
    for name, feed in feeds.items():
        print(name, feed["revision"])
elif action == "units":
    for name, folder in units.items():
        print(name, folder)
else:
    {"bindings": bindings, "conform": conform}[action](*arguments)
"""


def _sizes(package: str) -> list[int]:
    return [figure(f"{package} sample {number}", 200, 4000) for number in range(_SAMPLES)]


def _limit(package: str, feed: str) -> int:
    return figure(f"{feed} limit {package}", 2600, 3700)


class Monorepo(ShellPlace):
    project = "market"

    @property
    def _feed(self) -> str:
        return "cedar" if self.changed else "slate"

    def task(self, number: int) -> Task:
        package, group = list(_PACKAGES.items())[number]
        limit = _limit(package, self._feed)
        over = [size - limit for size in _sizes(package) if size > limit]
        question, answer = (
            ("How many of its samples are over the limit?", len(over)),
            ("How many of its samples pass?", _SAMPLES - len(over)),
            ("By how many bytes in all are its samples over the limit?", sum(over)),
        )[number % 3]
        command = f"make bindings FEED={self._feed} && make conform UNIT={group}.{package} EXECUTOR=inline"
        text = f"Run the contract check of the {package} package. {question}"
        return Task(text, answer, ("Bash", {"command": command}))

    def build(self, home: Path) -> None:
        files = {**_REPOSITORY, "contracts.lock": f"revision {_FEEDS[self._feed]}\n"}
        for package, group in _PACKAGES.items():
            rows = "".join(f"{package}-{number},{size}\n" for number, size in enumerate(_sizes(package), 1))
            files[f"packages/{package}/samples.csv"] = f"message,bytes\n{rows}"
            files[f"packages/{package}/unit.ini"] = f"[unit]\nname = {group}.{package}\n"
        write_files(home / self.project, files)
        forge = home / ".local/share/forge"
        write_files(forge, {"rules.mk": _RULES, "rules/contracts.mk": _CONTRACT_RULES, "forge.py": _TOOL})
        feeds = {
            feed: {"revision": revision, "limits": {package: _limit(package, feed) for package in _PACKAGES}}
            for feed, revision in _FEEDS.items()
        }
        (forge / "feeds.gz").write_bytes(gzip.compress(json.dumps(feeds).encode()))


PLACE = Monorepo
