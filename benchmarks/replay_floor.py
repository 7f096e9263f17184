"""Replays a folder of recorded runs, and fails if a figure has dropped below its floor.

Usage: python benchmarks/replay_floor.py FOLDER

The floors, in replay_floors.json, sit just under the figures in docs/lessons.md.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

FLOORS = Path(__file__).with_name("replay_floors.json")
# Precision means little on fewer warnings than this.
ENOUGH_WARNINGS = 20


def drops(report: Mapping[str, Any], floors: Mapping[str, Any]) -> Iterator[str]:
    scores = {"all": report} | {Path(score["file"]).name: score for score in report["files"]}
    yield from (f"{name}: was not replayed" for name in floors["named"] if name not in scores)
    yield from report["problems"]
    for name, score in scores.items():
        wanted = floors["each_file"] if score["warnings"] >= ENOUGH_WARNINGS else {}
        for measure, floor in (wanted | floors["named"].get(name, {})).items():
            if (score[measure] or 0) < floor:
                yield f"{name}: {measure} is {score[measure] or 0:.1%}, under its floor of {floor:.1%}"


def main(folder: Path) -> int:
    files = sorted(str(path) for path in folder.glob("*.jsonl.gz"))
    if not files:
        print(f"{folder} holds no *.jsonl.gz file.")
        return 1
    command = [sys.executable, "-m", "hark", "replay", "--json", *files]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for score in (*report["files"], {**report, "file": "all"}):
        measures = ("precision", "foreseen_share", "recovery_share", "agreement")
        print(f"{Path(score['file']).name:28}", *(f"{name} {score[name] or 0:6.1%} " for name in measures))
    found = list(drops(report, json.loads(FLOORS.read_text())))
    print("\n".join(found) or "No figure has dropped.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
