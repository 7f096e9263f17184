"""Imports some runs and then ten times as many, each into an empty store, and compares time and memory.

Usage: python benchmarks/importing.py [--runs N] [--array] [--json]

Time is that of the whole `hark import` command, less that of importing one run, so that starting Python and
Postgres does not flatter the ratio. Processor time is taken likewise, includes the Postgres that the command
started, and is steadier on a busy machine. Memory is the peak resident size of the largest process.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

MOST = {"time": 12, "processor time": 12, "memory": 1.5}
ROW = "{runs:>7,} runs {seconds:7.1f} s {processor:7.1f} s of processor {megabytes:5.0f} MB"
WORDS = "invoice order refund customer region month total late open largest average product".split()  # noqa: SIM905


def made_up_run(number: int) -> dict[str, Any]:
    """Twelve steps of 1 KB in one of ten environments. Two fail, in ways that other runs repeat."""
    chance = random.Random(number)
    table = f"{chance.choice(WORDS)}_{chance.randrange(20)}"
    steps = [
        {
            "tool": "sql",
            "arguments": {
                "query": f"SELECT {chance.choice(WORDS)} FROM {table} WHERE id = {number * 12 + n}"
            },
            "ok": True,
            "output": " ".join(chance.choices(WORDS, k=140)),
        }
        for n in range(12)
    ]
    for place, wrong in ((0, f"{table}s"), (6, f"old_{table}")):
        error = f'ERROR: relation "{wrong}" does not exist'
        steps[place] |= {"arguments": {"query": f"SELECT * FROM {wrong}"}, "ok": False, "output": error}
    task = f"Report the {' '.join(chance.sample(WORDS, 5))}"
    return {"id": number, "environment": f"shop-{number % 10}", "task": task, "steps": steps}


def write_runs(path: Path, count: int, as_array: bool) -> None:
    with path.open("w") as file:
        for number in range(count):
            before = ("," if number else "[") if as_array else "\n"
            file.write(before + json.dumps(made_up_run(number)))
        file.write("]" if as_array else "\n")


def measure(count: int, as_array: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="hark-benchmark-") as name:
        folder = Path(name)
        folder.chmod(0o711)
        write_runs(folder / "runs", count, as_array)
        environ = {key: value for key, value in os.environ.items() if not key.startswith("HARK_")}
        began = time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-m", "hark", "import", "--json", folder / "runs"],
            env=environ | {"HARK_HOME": str(folder / "home")},
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
    if status or json.loads(output)["runs"] != count:
        raise click.ClickException(f"Importing {count} runs gave {output!r}.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    processor = usage.ru_utime + usage.ru_stime
    return {"runs": count, "seconds": seconds, "processor": processor, "megabytes": megabytes}


@click.command(help=__doc__)
@click.option("--runs", default=200, type=click.IntRange(min=50), help="In the smaller input.")
@click.option("--array", "as_array", is_flag=True, help="One JSON array on one line, in place of lines.")
@click.option("--json", "as_json", is_flag=True)
def main(runs: int, as_array: bool, as_json: bool) -> None:
    measure(1, as_array)  # downloads what is missing
    start, small, large = (measure(count, as_array) for count in (1, runs, 10 * runs))
    ratios = {
        "time": (large["seconds"] - start["seconds"]) / (small["seconds"] - start["seconds"]),
        "processor time": (large["processor"] - start["processor"])
        / (small["processor"] - start["processor"]),
        "memory": large["megabytes"] / small["megabytes"],
    }
    if as_json:
        click.echo(json.dumps({"imports": [start, small, large], "ratios": ratios}, indent=2))
    else:
        for one in (start, small, large):
            click.echo(ROW.format(**one))
        for name, ratio in ratios.items():
            click.echo(f"{name}: {ratio:.2f}x, at most {MOST[name]}x")
    sys.exit(any(ratio > MOST[name] for name, ratio in ratios.items()))


if __name__ == "__main__":
    main()
