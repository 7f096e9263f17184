"""`hark connect` and `hark hook`."""

import os
import sys
from pathlib import Path

import click

from hark.client import launching
from hark.client.connecting import project_file
from hark.client.connecting.setups import SETUPS, Setup
from hark.client.destination import Destination
from hark.client.hooks import main as run_hook
from hark.client.hooks.facts import remember_command
from hark.client.hooks.records import Health
from hark.client.outbox import Outbox, timeout_setting
from hark.discovery import running_servers
from hark.domain.errors import BadInput, HarkError
from hark.formats import repositories

_START_SECONDS = 300
_REQUEST_SECONDS = 10
_CATCH_UP_SECONDS = 20

_block = click.option("--block", is_flag=True, help="Deny a sure dead end once, with the alternative.")
_contents = click.option(
    "--contents", is_flag=True, help="Also send file contents and the output of successful calls."
)
_environment = click.option(
    "--environment",
    metavar="NAME",
    help="One that a team shares, in place of this repository on this machine.",
)


@click.group()
def connect() -> None:
    """Give an agent memory by adding hooks to its settings."""


@click.group()
def hook() -> None:
    """Handle one hook event of an agent. `hark connect` sets this up."""


def _add_commands(setup: Setup) -> None:
    @connect.command(setup.client, help=f"Connect {setup.title} in this project, through {setup.paths[0]}.")
    @_block
    @_contents
    @_environment
    @click.option("--accept", is_flag=True, help=f"Accept the environment that {project_file.NAME} names.")
    @click.option("--remove", is_flag=True, help="Take Hark's hooks out again.")
    def connect_client(
        block: bool, contents: bool, environment: str | None, accept: bool, remove: bool, local: bool = False
    ) -> None:
        project = _project(setup)
        paths = [project / path for path in setup.paths]
        if remove:
            _disconnect(setup, project, paths[1:] if local else paths)
            return
        root = repositories.repository_root(str(project))
        if environment is None:
            _offer_project_file(root, accept)
        else:
            project_file.checked_environment(environment, "--environment")
        path = paths.pop(1 if local else 0)
        if setup.connect(project, path, _hook_options(block, contents, environment)):
            Health().note_connected(setup.client, str(project))
        repositories.note_repository(root)
        _describe(setup, path, repositories.shared_scope(root, environment)["environment"], contents)
        for other in filter(setup.is_connected, paths):
            click.echo(f"{other} has Hark's hooks too, and {setup.title} runs both. Keep one.", err=True)

    for personal in setup.paths[1:]:
        click.option("--local", is_flag=True, help=f"Use {personal}, which is not committed.")(connect_client)

    @hook.command(setup.client, help=f"Read one of {setup.title}'s events from standard input.")
    @_block
    @_contents
    @_environment
    def hook_of_client(block: bool, contents: bool, environment: str | None) -> None:
        sys.exit(run_hook(_hook_options(block, contents, environment), setup.client))


for _setup in SETUPS.values():
    _add_commands(_setup)


def _hook_options(block: bool, contents: bool, environment: str | None) -> list[str]:
    named = [f"--environment={environment}"] if environment else []
    return ["--block"] * block + ["--contents"] * contents + named


def _project(setup: Setup) -> Path:
    """This folder if the client is already used in it, else the repository around it."""
    here = Path.cwd()
    is_used = (here / Path(setup.paths[0]).parts[0]).is_dir()
    project = here if is_used else Path(repositories.repository_root(os.curdir))
    if project == Path.home().resolve():
        raise BadInput("The settings in your home folder apply to every project. Run this inside one.")
    return project


def _disconnect(setup: Setup, project: Path, paths: list[Path]) -> None:
    removed = [f"Removed Hark's hooks from {path}." for path in paths if setup.disconnect(path)]
    click.echo("\n".join(removed) or f"{project} has none of Hark's hooks.")


def _offer_project_file(root: str, accept: bool) -> None:
    """A cloned repository must not choose whose memory its runs read and teach, so a person agrees first."""
    checkout = repositories.main_checkout(root)
    named = project_file.named_environment(root)
    if named == repositories.accepted_environment(checkout):
        return
    offer = (
        f"{project_file.NAME} names the environment {named}, whose memory agents here would read and teach."
    )
    if named is None or accept or (sys.stdin.isatty() and click.confirm(f"{offer} Accept it?")):
        repositories.accept_environment(checkout, named)
    else:
        click.echo(f"{offer} It was not accepted. Add --accept to do so.", err=True)


def _describe(setup: Setup, path: Path, environment: str, contents: bool) -> None:
    click.echo(f"Hooks        {path}")
    click.echo(f"Environment  {environment}")
    if contents:
        click.echo("Sent         prompts, tool calls, file contents and all output, redacted")
    else:
        click.echo(
            "Sent         prompts, tool calls, errors, and the error line of a call that worked, redacted"
        )
        click.echo("Not sent     file contents, other output, here-documents. --contents adds them, so that")
        click.echo("             scripts and SQL given in here-documents can become recipes too.")
    click.echo(f"Server       {_server_state(setup)}")
    click.echo(f"Trust        {setup.trust}")
    click.echo(
        f"Facts        The agent may run `{remember_command()} TEXT`. Allow that, to be spared a prompt."
    )
    click.echo(f"Start a new {setup.title} session here. `hark status` shows whether its hooks fire.")


def _server_state(setup: Setup) -> str:
    """Start the local server now, so that the first prompt finds it, and try the key."""
    seconds = max(_REQUEST_SECONDS, timeout_setting())
    destination = Destination(timeout=seconds)
    try:
        if not destination.url and launching.may_start() and not running_servers(destination.home):
            click.echo("Starting the local server. Its first start installs Postgres and a model.", err=True)
        destination.start(_START_SECONDS)
        workspace = destination.request("GET", "/v1/workspace")
    except HarkError as error:
        return f"not reached, so steps will wait in the spool. {error.message}"
    if workspace["role"] not in ("report", "write", "admin"):
        return "reached, but HARK_API_KEY may not record runs. Use a key with the role write."
    if workspace["role"] == "admin" and os.environ.get("HARK_API_KEY"):
        click.echo(
            "HARK_API_KEY is an admin key, with which an agent could approve what it states. "
            "`hark keys create --role write` makes a safer one.",
            err=True,
        )
    health = Health()
    health.forget_trouble()
    Outbox(destination, seconds, health.note_trouble).catch_up(_CATCH_UP_SECONDS)
    if destination.url:
        return f"workspace {workspace['name']}; {setup.title} needs the same HARK_URL and HARK_API_KEY"
    return "local, in the background until `hark stop`"
