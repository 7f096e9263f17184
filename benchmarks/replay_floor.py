"""Replays a folder of recorded runs, and fails if a figure has dropped below its floor.

Usage: python benchmarks/replay_floor.py SET FOLDER

SET names the floors in replay_floors.json, which sit just under the figures in docs/lessons.md.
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
MEASURES = ("precision", "foreseen_share", "recovery_share", "agreement", "fit", "briefed_share")


def drops(report: Mapping[str, Any], floors: Mapping[str, Any]) -> Iterator[str]:
    scores = {"all": report} | {Path(score["file"]).name: score for score in report["files"]}
    yield from (f"{name}: was not replayed" for name in floors["named"] if name not in scores)
    yield from report["problems"]
    for name, score in scores.items():
        wanted = floors["each_file"] if score["warnings"] >= ENOUGH_WARNINGS else {}
        for measure, floor in (wanted | floors["named"].get(name, {})).items():
            if (score[measure] or 0) < floor:
                yield f"{name}: {measure} is {score[measure] or 0}, under its floor of {floor}"


def main(name: str, folder: Path) -> int:
    files = sorted(str(path) for path in folder.glob("*.jsonl.gz"))
    if not files:
        print(f"{folder} holds no *.jsonl.gz file.")
        return 1
    command = [sys.executable, "-m", "hark", "replay", "--json", *files]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for score in (*report["files"], {**report, "file": "all"}):
        print(f"{Path(score['file']).name:28}", *(f"{each} {score[each] or 0:6.1%} " for each in MEASURES))
    found = list(drops(report, json.loads(FLOORS.read_text())[name]))
    print("\n".join(found) or "No figure has dropped.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])) if len(sys.argv) == 3 else __doc__)
