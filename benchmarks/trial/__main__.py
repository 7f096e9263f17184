"""Measures the tool calls that an agent needs with no memory, with notes, and with Hark.

An agent works with `TICKET task`, which explains the rest. The method is in docs/trial.md.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.trial import command, phases, places, report, shell
from benchmarks.trial.place import PHASES, TrialError
from benchmarks.trial.tickets import ARMS, Folder
from hark.domain.errors import HarkError

_COMMANDS = {
    "begin": "Open a phase's tickets, and print the line to hand to a fresh agent for each unfinished one.",
    "drive": "Have a model behind an OpenAI-compatible endpoint do the phases. Reads OPENAI_API_KEY.",
    "reset": "Set a phase's tickets aside, with those that learned from them, so that they can run again.",
    "report": "Print calls and right answers by arm and place.",
    "stop": "End the trial's own Hark, and what unfinished tickets left running.",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="trial", description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="where the trial is kept; give it first")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, text in _COMMANDS.items():
        options = commands.add_parser(name, help=text, description=text)
        if name in ("begin", "drive", "reset"):
            options.add_argument("phases", nargs="+", choices=PHASES)
            options.add_argument("--arm", action="extend", nargs="+", choices=ARMS, help="default: all")
            options.add_argument(
                "--place", action="extend", nargs="+", choices=places.NAMES, help="default: all"
            )
        if name in ("begin", "drive"):
            options.add_argument("--contents", action="store_true", help="send Hark whole outputs and files")
        if name == "drive":
            options.add_argument("--url", required=True, help="such as http://127.0.0.1:11434/v1")
            options.add_argument("--model", required=True)
            options.add_argument("--jobs", type=int, default=4, help="tickets at once")
        if name == "reset":
            options.add_argument(
                "--unfinished", action="store_true", help="only tickets that the report leaves out"
            )
    return parser


def _drive(folder: Folder, options: argparse.Namespace, arms: list[str], names: list[str]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import httpx

    from benchmarks.trial.endpoint import drive

    key = os.environ.get("OPENAI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=options.url, headers=headers, timeout=600) as client:
        for phase in options.phases:
            # A conversation that was cut short cannot be resumed.
            phases.reset(folder, phase, arms, names, unfinished=True)
            tickets = phases.begin(folder, phase, arms, names, options.contents)
            try:
                with ThreadPoolExecutor(max(1, options.jobs)) as pool:
                    list(pool.map(lambda ticket: drive(folder, ticket.id, client, options.model), tickets))
            except httpx.HTTPError as error:
                raise TrialError(f"The endpoint {options.url} did not answer: {error}") from None


def _run(folder: Folder, options: argparse.Namespace) -> None:
    arms = list(dict.fromkeys(getattr(options, "arm", None) or ARMS))
    names = list(dict.fromkeys(getattr(options, "place", None) or places.NAMES))
    if options.command == "begin":
        command.write_launcher(folder)
        for phase in options.phases:
            for ticket in phases.begin(folder, phase, arms, names, options.contents):
                print(command.instruction(folder, ticket))
    elif options.command == "reset":
        count = sum(phases.reset(folder, phase, arms, names, options.unfinished) for phase in options.phases)
        print(f"Tickets set aside: {count}")
    elif options.command == "stop":
        for ticket in folder.tickets():
            shell.stop(folder.copy_of_place(ticket))
        subprocess.run([sys.executable, "-c", "from hark.cli import main; main()", "stop"], check=True)
    else:
        if options.command == "drive":
            _drive(folder, options, arms, names)
        print(report.report(folder.tickets()))


def _folder(path: Path) -> Folder:
    folder = Folder(path)
    # Without HARK_URL the trial has a Hark of its own, and leaves the user's alone.
    os.environ["HARK_HOME"] = str(folder.path / "hark")
    return folder


def main(arguments: list[str]) -> None:
    try:
        match arguments:
            # Not by argparse: an agent's text may begin with a dash.
            case ["--folder", path, ticket, action, *words] if ticket not in _COMMANDS:
                print(command.act(_folder(Path(path)), ticket, action, words))
            case _:
                options = _parser().parse_args(arguments)
                _run(_folder(options.folder), options)
    except (TrialError, HarkError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
