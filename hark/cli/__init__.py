"""The `hark` command. Each module holds one group of commands."""

import sys


def main() -> None:
    # A hook runs before every tool call of an agent, so it does not wait for click to load.
    if sys.argv[1:3] == ["hook", "claude-code"] and "--help" not in sys.argv:
        from hark.client.hooks import main as hook_main

        sys.exit(hook_main(sys.argv[3:]))

    from hark.cli.group import cli

    cli(prog_name="hark")
