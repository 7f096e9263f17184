"""The `hark` command. Each module holds one group of commands."""

import sys


def main() -> None:
    # A hook runs before every tool call of an agent, so it does not wait for click to load.
    if sys.argv[1:2] == ["hook"] and len(sys.argv) > 2 and "--help" not in sys.argv:
        from hark.client.hooks import run_process

        run_process(sys.argv[2], sys.argv[3:])

    from hark.cli.group import cli

    cli(prog_name="hark")
