"""`hark pause`, `hark resume` and `hark maintain`, for this machine or a deployed stack."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from hark.aws.stack import SWITCH_CACHE_SECONDS, Aws, SsmSwitch, Stack
from hark.cli.context import json_option, open_instance, print_json
from hark.domain.errors import BadInput, HarkError
from hark.settings import Settings


def _stack_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--region", help="The stack's. Default: that of your AWS settings.")(command)
    return click.option(
        "--stack", metavar="NAME", envvar="HARK_STACK", help="A deployed stack, in place of this machine."
    )(command)


@click.command()
@_stack_options
def pause(**place: Any) -> None:
    """Stop new investigations. Evidence stays readable, and agents can still report."""
    click.echo(f"Paused {_set_paused(True, _deployed(**place))}. `hark resume` lifts it.")


@click.command()
@_stack_options
def resume(**place: Any) -> None:
    """Let investigations start again."""
    click.echo(f"Resumed {_set_paused(False, _deployed(**place))}.")


@click.command()
@_stack_options
@json_option
def maintain(as_json: bool, **place: Any) -> None:
    """Do one round of upkeep now: orphaned runs, missing vectors, retention."""
    stack = _deployed(**place)
    done = stack.run_chore("UpkeepFunctionName", "upkeep") if stack else _maintain_here()
    if as_json:
        print_json(done)
    else:
        for chore, amount in done.items():
            click.echo(f"{chore.replace('_', ' ').capitalize()}: {'failed' if amount is None else amount}")
    if None in done.values():
        raise HarkError(f"Some chores failed. The reasons are {'in the log group' if stack else 'above'}.")


def _deployed(stack: str | None, region: str | None) -> Stack | None:
    if stack is not None:
        return Stack(stack, Aws(region))
    # Pausing this machine while believing that production has stopped would be the worst outcome.
    if region is not None:
        raise BadInput("--region goes with --stack NAME.")
    if Settings().text("HARK_URL"):
        raise BadInput(
            "HARK_URL is set, and this does not work through the API. Give --stack NAME for a deployed "
            "stack, or unset HARK_URL for this machine."
        )
    return None


def _set_paused(paused: bool, stack: Stack | None) -> str:
    if stack is None:
        from hark.local.home import FileSwitch, home_of

        FileSwitch(home_of(Settings())).set_paused(paused)
        return "Hark on this machine"
    stack.output("Url")  # A misspelt name would otherwise make a parameter that nothing reads.
    SsmSwitch(stack).set_paused(paused)
    return f"the stack {stack.name} in {stack.aws.region}, within {SWITCH_CACHE_SECONDS} seconds"


def _maintain_here() -> Mapping[str, int | None]:
    with open_instance() as instance:
        instance.prepare_embedder()
        # No server stays behind to finish an orphan, so it is finished here.
        investigations = instance.services.investigations
        investigations.dispatch = investigations.work
        return instance.services.upkeep.run()
