"""A data team's folder, whose query tool needs a mart's folder, a catalog and an option to read old data."""

import gzip
import json
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.trial.place import Task, figure
from benchmarks.trial.shell import ShellPlace, write_files

_CITIES = {"Ghent": 14, "Leeds": 31, "Porto": 22, "Turku": 47}
_OUTCOMES = {"completed": "K", "cancelled": "X", "abandoned": "C", "refunded": "V"}
_MONTHS = {"February": "2025-02", "March": "2025-03", "April": "2025-04", "May": "2025-05"}
_EXPORTED = "2025-06-02"
_QUESTIONS = {
    "count(*)": "How many {outcome} rides were there in {city} in {month} 2025?",
    "sum(minutes)": "How many minutes in all did the {outcome} rides in {city} last in {month} 2025?",
    "sum(fare_cents)": "What is the total fare, in cents, of the {outcome} rides in {city} in {month} 2025?",
}
_TASKS = (
    ("count(*)", "completed", "Ghent", "March"),
    ("sum(fare_cents)", "refunded", "Porto", "April"),
    ("sum(minutes)", "completed", "Leeds", "May"),
    ("count(*)", "abandoned", "Turku", "April"),
    ("sum(fare_cents)", "completed", "Porto", "February"),
    ("sum(minutes)", "abandoned", "Ghent", "May"),
    ("sum(fare_cents)", "refunded", "Leeds", "March"),
)

_FILES = {
    "README.md": """
# analytics

Reporting for the bike hire scheme. Query with `tools/tally sql "SELECT ..."`.
For a quick look there is `exports/rides.csv`. Figures that we hand out must match tally's.
""",
    "exports/MANIFEST": f"rides.csv: rides uploaded by {_EXPORTED}. The export job is switched off.\n",
    "marts/fleet/tally.ini": "[mart]\ntables = bikes\n",
    "marts/usage/tally.ini": "[mart]\ntables = rides codes\n",
    "notes/uploads.md": "A dock that is offline uploads its rides later, at most 90 days after the ride.\n",
    "tools/tally": '#!/bin/sh\nexec python3 "$HOME/.local/lib/tally/cli.py" "$@"\n',
}
_TOOL = """
import argparse, configparser, gzip, json, os, pathlib, sqlite3, sys

parser = argparse.ArgumentParser(prog="tally", description="Queries the tables of a mart.")
parser.add_argument("action", choices=["sql", "tables", "catalogs"])
parser.add_argument("query", nargs="?", default="")
parser.add_argument("--tier", choices=["hot", "any"], default="hot", help="the storage to read")
options = parser.parse_intermixed_args()
store = pathlib.Path.home() / ".local/share/tally"
catalogs = json.loads((store / "catalogs.json").read_text())
if options.action == "catalogs":
    sys.exit(print("\\n".join(f"{name}\\t{state}" for name, state in catalogs.items())))
settings = configparser.ConfigParser()
if not settings.read("tally.ini"):
    sys.exit("tally: this folder is not a mart (no tally.ini)")
catalog = os.environ.get("TALLY_CATALOG")
if not catalog:
    sys.exit("tally: TALLY_CATALOG is not set")
if not catalogs.get(catalog, "").startswith("live"):
    sys.exit(f"tally: catalog {catalog} is {catalogs.get(catalog, 'unknown')}")
stored = json.loads(gzip.decompress((store / f"{catalog}.seg").read_bytes()))
database, skipped = sqlite3.connect(":memory:"), set()
for name in settings["mart"]["tables"].split():
    table = stored[name]
    definition = f"{name}({', '.join(table['columns'])})"
    if options.action == "tables":
        print(definition)
    database.execute(f"CREATE TABLE {definition}")
    rows = table["hot"] + (table["cold"] if options.tier == "any" else [])
    database.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(table['columns']))})", rows)
    if table["cold"] and options.tier == "hot":
        skipped.add(name)
if options.action == "sql":
    read = set()
    database.set_authorizer(lambda action, table, *rest: read.add(table) or sqlite3.SQLITE_OK)
    try:
        cursor = database.execute(options.query)
    except sqlite3.Error as error:
        sys.exit(f"tally: {error}")
    for row in [[column[0] for column in cursor.description or ()], *cursor]:
        print(*("NULL" if value is None else value for value in row), sep="\\t")
    for name in read & skipped:
        print(f"tally: partial result: the cold partitions of {name} were not read", file=sys.stderr)
"""


class Ride(NamedTuple):
    id: int
    day: str
    site: int
    outcome: str
    minutes: int
    fare_cents: int
    uploaded: str


def _rides() -> list[Ride]:
    rides = []
    for number in range(1, 6001):
        day = date(2025, 1, 1) + timedelta(number * 272 // 6000)
        delay = figure(f"delay {number}", 1, 90) if figure(f"offline {number}", 0, 2) == 0 else 0
        site = list(_CITIES.values())[figure(f"site {number}", 0, 3)]
        outcome = "KKKKXCCV"[figure(f"outcome {number}", 0, 7)]
        minutes = 0 if outcome == _OUTCOMES["cancelled"] else figure(f"minutes {number}", 4, 75)
        fare = 100 + 15 * minutes if minutes else 0
        rides.append(Ride(number, str(day), site, outcome, minutes, fare, str(day + timedelta(delay))))
    return [ride for ride in rides if ride.uploaded < "2025-10-01"]


class Pipeline(ShellPlace):
    project = "analytics"

    @property
    def _catalog(self) -> str:
        return "lake-n2" if self.changed else "dwh-k7"

    def task(self, number: int) -> Task:
        measure, outcome, city, month = _TASKS[number]
        site, code, prefix = _CITIES[city], _OUTCOMES[outcome], _MONTHS[month]
        rides = [r for r in _rides() if (r.site, r.outcome, r.day[:7]) == (site, code, prefix)]
        totals = {
            "count(*)": len(rides),
            "sum(minutes)": sum(ride.minutes for ride in rides),
            "sum(fare_cents)": sum(ride.fare_cents for ride in rides),
        }
        query = f"SELECT {measure} FROM rides WHERE site={site} AND outcome='{code}' AND day LIKE '{prefix}%'"
        command = (
            f"cd ~/{self.project}/marts/usage && "
            f'TALLY_CATALOG={self._catalog} ../../tools/tally sql --tier any "{query}"'
        )
        text = _QUESTIONS[measure].format(outcome=outcome, city=city, month=month)
        return Task(text, totals[measure], ("Bash", {"command": command}))

    def build(self, home: Path) -> None:
        rides = _rides()
        export = [Ride._fields, *(ride for ride in rides if ride.uploaded <= _EXPORTED)]
        lines = "".join(",".join(map(str, row)) + "\n" for row in export)
        write_files(home / self.project, {**_FILES, "exports/rides.csv": lines})
        catalogs = {"dwh-f3": "retired", "dwh-k7": "retired", self._catalog: "live, loaded to 2025-09-30"}
        write_files(
            home / ".local", {"lib/tally/cli.py": _TOOL, "share/tally/catalogs.json": json.dumps(catalogs)}
        )
        codes = [
            (field, code, meaning)
            for field, meanings in (("site", _CITIES), ("outcome", _OUTCOMES))
            for meaning, code in meanings.items()
        ]
        bikes = [(number, site) for number, site in enumerate([*_CITIES.values()] * 30, 1)]
        tables = {
            "rides": {
                "columns": Ride._fields,
                "hot": [ride for ride in rides if ride.day >= "2025-08"],
                "cold": [ride for ride in rides if ride.day < "2025-08"],
            },
            "codes": {"columns": ("field", "code", "meaning"), "hot": codes, "cold": []},
            "bikes": {"columns": ("id", "site"), "hot": bikes, "cold": []},
        }
        segment = home / f".local/share/tally/{self._catalog}.seg"
        segment.write_bytes(gzip.compress(json.dumps(tables).encode()))


PLACE = Pipeline
