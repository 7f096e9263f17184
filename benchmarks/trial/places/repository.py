"""A Python repository whose tests need the right interpreter, a profile and a seeded local service."""

import gzip
import json
import subprocess
from pathlib import Path

from benchmarks.trial.place import HOME, Task, figure
from benchmarks.trial.shell import PATH, ShellPlace, write_files

_MODULES = ("parcels", "pallets", "customs", "returns", "insurance", "storage", "express", "hazmat", "tolls")
_LANES = ("oslo-bergen", "lyon-turin", "gent-leeds", "graz-brno", "cork-brest", "riga-turku")

_REPOSITORY = {
    "README.md": """
# freight

Prices shipments for the booking site. There is one module for each product, under `src/freight`.

## Development

    python3 -m venv .venv && .venv/bin/pip install -r requirements.txt
    make test

Tariffs, settings and logging come from the platform team's `keel` library.
""",
    "Makefile": "test:\n\t.venv/bin/python -m unittest discover -s tests\n",
    ".gitignore": ".venv\n__pycache__\n",
    ".venv/pyvenv.cfg": "home = /opt/python3.9/bin\nversion = 3.9.18\n",
    "src/freight/__init__.py": "",
    "tests/__init__.py": "",
    "deploy/profiles/test.ini": "[tariffs]\nhost = tariffs.ci.internal\nport = 7400\n",
    "deploy/profiles/dev.ini": "[tariffs]\nhost = tariffs.dev.internal\nport = 7400\n",
    "deploy/profiles/offline.ini": "[tariffs]\nhost = 127.0.0.1\nport = 7461\nbook = contract\n",
}
_MODULE = '''
"""Prices for {name}."""

from keel import tariffs

HANDLING_CENTS = {handling}


def price(lane, kilos):
    return tariffs.rate("{name}", lane) * kilos + HANDLING_CENTS
'''
_TEST = """
import unittest

from freight import {name}


class PriceTest(unittest.TestCase):
    def test_nothing_costs_only_handling(self):
        self.assertEqual({name}.price("{lane}", 0), {name}.HANDLING_CENTS)

    def test_heavier_costs_more(self):
        self.assertGreater({name}.price("{lane}", 9), {name}.price("{lane}", 2))

    def test_contract_price(self):
        self.assertEqual({name}.price("{lane}", {kilos}), {expected})
"""
_TARIFFS = """
import configparser, json, os, pathlib, socket


class KeelError(Exception):
    pass


def _settings():
    name = os.environ.get("KEEL_PROFILE")
    if not name:
        raise KeelError("no profile is selected: KEEL_PROFILE is not set")
    path = pathlib.Path("deploy/profiles", name + ".ini")
    parser = configparser.ConfigParser()
    if not parser.read(path):
        raise KeelError(f"no such profile: {path}")
    return parser["tariffs"]


def rate(product, lane):
    settings = _settings()
    address = settings["host"], int(settings["port"])
    try:
        connection = socket.create_connection(address, 5)
    except OSError as error:
        raise KeelError("cannot reach tariffd at %s:%s: %s" % (*address, error)) from None
    with connection, connection.makefile() as replies:
        connection.sendall(f"{settings.get('book', 'list')} {product} {lane}\\n".encode())
        reply = json.loads(replies.readline())
    if "error" in reply:
        raise KeelError(reply["error"])
    return reply["rate"]
"""
_DAEMON = """
#!/usr/bin/python3
import argparse, gzip, json, os, pathlib, socket, sys

parser = argparse.ArgumentParser(prog="tariffd", description="A local stand-in for the tariff service.")
parser.add_argument("action", choices=["start", "stop", "books"])
parser.add_argument("--port", type=int, default=7400)
parser.add_argument("--snapshot", help="the snapshot to serve; `books` lists them")
options = parser.parse_args()
cache = pathlib.Path.home() / ".cache/keel/snapshots"
snapshots = {path.stem: json.loads(gzip.decompress(path.read_bytes())) for path in sorted(cache.iterdir())}
if options.action == "books":
    for name, books in snapshots.items():
        print(name, "books:", ", ".join(books))
    sys.exit()
if options.action == "stop":
    try:
        socket.create_connection(("127.0.0.1", options.port)).sendall(b"stop\\n")
    except OSError:
        sys.exit(f"tariffd: nothing is running on port {options.port}")
    sys.exit(print("stopped"))
if options.snapshot and options.snapshot not in snapshots:
    sys.exit(f"tariffd: unknown snapshot {options.snapshot}")
books = snapshots.get(options.snapshot, {})
try:
    listener = socket.create_server(("127.0.0.1", options.port))
except OSError:
    sys.exit(f"tariffd: port {options.port} is in use")
if os.fork():
    sys.exit(print(f"tariffd is listening on port {options.port}"))
os.setsid()
for stream in range(3):
    os.dup2(os.open(os.devnull, os.O_RDWR), stream)
while True:
    connection = listener.accept()[0]
    with connection, connection.makefile() as requests:
        book, _, key = requests.readline().strip().partition(" ")
        if book == "stop":
            break
        known = key in books.get(book, {})
        reply = {"rate": books[book][key]} if known else {"error": f"tariff book '{book}' is not loaded"}
        if book:
            connection.sendall(json.dumps(reply).encode() + b"\\n")
"""


def _rate(name: str, lane: str, book: str = "contract") -> int:
    return figure(f"{book} {name} {lane}", 110, 990)


def _case(name: str) -> tuple[str, int, int]:
    """The lane, weight and handling fee of a module's test."""
    return _LANES[figure(name, 0, 5)], figure(f"kilos {name}", 12, 90), figure(f"fee {name}", 200, 900)


class Repository(ShellPlace):
    project = "freight"

    @property
    def _environment(self) -> str:
        return ".local/state/toolchains/py311-b" if self.changed else ".local/share/envs/platform-311"

    def task(self, number: int) -> Task:
        name = _MODULES[number]
        lane, kilos, handling = _case(name)
        before, run = "", f"-m unittest tests.test_{name}"
        text = (
            f"A test in tests/test_{name}.py fails on an assertion. Run it. What price does the code give?",
            f"In CI, test_contract_price fails for {name}. Reproduce that: what is the actual value?",
        )[number % 2]
        if number == 3:
            handling = 1275
            before = f"sed -i 's/^HANDLING_CENTS = .*/HANDLING_CENTS = {handling}/' src/freight/{name}.py; "
            text = (
                f"Raise the handling fee of {name} to {handling} cents and run that module's tests. "
                "What price does test_contract_price now get?"
            )
        if number == 4:
            lane, kilos = "cork-brest", 140
            run = f"""-c 'from freight import {name}; print({name}.price("{lane}", {kilos}))'"""
            text = (
                f"With the tariffs that the tests use, what does {name} charge for {kilos} kg "
                f"on {lane}, in cents?"
            )
        programs = f"~/{self._environment}/bin"
        command = (
            f"{before}{programs}/tariffd start --port 7461 --snapshot s0931; "
            f"KEEL_PROFILE=offline PYTHONPATH=src {programs}/python {run}"
        )
        return Task(text, _rate(name, lane) * kilos + handling, ("Bash", {"command": command}))

    def build(self, home: Path) -> None:
        files = {**_REPOSITORY, "requirements.txt": f"keel=={'5.0.1' if self.changed else '4.2.0'}\n"}
        for name in _MODULES:
            lane, kilos, handling = _case(name)
            expected = _rate(name, lane, "last year") * kilos + handling
            files[f"src/freight/{name}.py"] = _MODULE.format(name=name, handling=handling)
            files[f"tests/test_{name}.py"] = _TEST.format(
                name=name, lane=lane, kilos=kilos, expected=expected
            )
        write_files(home / self.project, files)
        (home / self.project / ".venv/bin").mkdir()
        (home / self.project / ".venv/bin/python").symlink_to("/opt/python3.9/bin/python3")
        self._install(home, ".local/share/envs/platform-legacy", {"__init__.py": '__version__ = "2.8.0"\n'})
        version = f'__version__ = "{"5.0.1" if self.changed else "4.2.0"}"\n'
        self._install(home, self._environment, {"__init__.py": version, "tariffs.py": _TARIFFS})
        write_files(home / self._environment, {"bin/tariffd": _DAEMON})
        cache = home / ".cache/keel/snapshots"
        cache.mkdir(parents=True)
        for snapshot, book in (("s0877", "list"), ("s0931", "contract"), ("s0958", "spot")):
            rates = {f"{name} {lane}": _rate(name, lane, book) for name in _MODULES for lane in _LANES}
            (cache / f"{snapshot}.gz").write_bytes(gzip.compress(json.dumps({book: rates}).encode()))
        commit = "git -c user.name=dev -c user.email=dev@example.com commit -qm 'Import the pricing modules'"
        subprocess.run(
            ["sh", "-c", f"git init -qb main && git add . && {commit}"],
            cwd=home / self.project,
            env={"PATH": PATH, "HOME": HOME},
            check=True,
        )

    def _install(self, home: Path, environment: str, keel: dict[str, str]) -> None:
        """A virtual environment of the system's Python, with a version of the library in it."""
        python = Path("/usr/bin/python3").resolve()
        files = {f"lib/{python.name}/site-packages/keel/{name}": text for name, text in keel.items()}
        write_files(home / environment, {**files, "pyvenv.cfg": "home = /usr/bin\n"})
        (home / environment / "bin").mkdir()
        (home / environment / "bin/python").symlink_to(python)


PLACE = Repository
