"""The `hark` command. Each module holds one group of commands."""

import os
import sys


def main() -> None:
    # A hook runs around every tool call of an agent, so it does not wait for click to load.
    if sys.argv[1:2] == ["hook"] and len(sys.argv) > 2 and "--help" not in sys.argv:
        from hark.formats.client_ids import CLIENTS

        if sys.argv[2] in CLIENTS:
            _run_hook(sys.argv[2], sys.argv[3:])

    from hark.cli.group import cli

    cli(prog_name="hark")


def _run_hook(client: str, options: list[str]) -> None:
    """The process lasts a moment, so it skips garbage collection, TLS that it will not use, and shutdown."""
    import gc

    gc.disable()
    if not os.environ.get("HARK_URL", "").strip().lower().startswith("https"):
        sys.modules["ssl"] = None  # type: ignore[assignment]
    from hark.client.hooks import main as hook_main

    os._exit(hook_main(options, client))
