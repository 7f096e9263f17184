"""`hark connect` and `hark hook`."""

import os
import sys
from pathlib import Path

import click

from hark.client import launching
from hark.client.destination import Destination
from hark.client.hooks import installing
from hark.client.hooks import main as run_hook
from hark.client.hooks.records import Health
from hark.client.outbox import Outbox, timeout_setting
from hark.discovery import running_servers
from hark.domain.errors import BadInput, HarkError
from hark.formats import privacy
from hark.formats.sanitize import sanitized_name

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


@connect.command("claude-code")
@_block
@_contents
@_environment
@click.option("--local", is_flag=True, help="Use .claude/settings.local.json, which is not committed.")
@click.option("--remove", is_flag=True, help="Take Hark's hooks out again.")
def connect_claude_code(
    block: bool, contents: bool, environment: str | None, local: bool, remove: bool
) -> None:
    """Add Hark's hooks to this project's .claude/settings.json."""
    project = _project()
    shared, personal = (project / ".claude" / name for name in ("settings.json", "settings.local.json"))
    if remove:
        removed = [path for path in ([personal] if local else [shared, personal]) if _disconnect(path)]
        click.echo(
            "\n".join(f"Removed Hark's hooks from {path}." for path in removed)
            or f"{project} has none of Hark's hooks."
        )
        return
    if environment is not None and sanitized_name(environment) != environment:
        raise BadInput("--environment should have 1 to 200 characters, and no secret or control character.")

    path, other = (personal, shared) if local else (shared, personal)
    command = installing.hook_command(project, _hook_options(block, contents, environment))
    settings = installing.read_settings(path)
    if (merged := installing.with_hooks(settings, command, before_calls=block)) != settings:
        installing.write_settings(path, merged)
    click.echo(f"Hooks        {path}")
    click.echo(f"Environment  {environment or privacy.repository_environment(str(project))}")
    sent = "with file contents and all output" if contents else "without file contents or successful output"
    click.echo(f"Sent         prompts, tool calls and errors, redacted, {sent}")
    click.echo(f"Server       {_server_state()}")
    if _has_hooks(other):
        click.echo(f"{other} has Hark's hooks too, and Claude Code runs both. Keep one.", err=True)
    click.echo("Start a new Claude Code session here. `hark lessons` shows what it has learned.")


@click.group()
def hook() -> None:
    """Handle one hook event of an agent. `hark connect` sets this up."""


@hook.command("claude-code")
@_block
@_contents
@_environment
def hook_claude_code(block: bool, contents: bool, environment: str | None) -> None:
    """Read one of Claude Code's hook events from standard input."""
    sys.exit(run_hook(_hook_options(block, contents, environment)))


def _hook_options(block: bool, contents: bool, environment: str | None) -> list[str]:
    named = [f"--environment={environment}"] if environment else []
    return ["--block"] * block + ["--contents"] * contents + named


def _project() -> Path:
    """This folder if Claude Code is already used in it, else the repository around it."""
    here = Path.cwd()
    project = here if (here / ".claude").is_dir() else Path(privacy.repository_root(os.curdir))
    if project == Path.home().resolve():
        raise BadInput("The settings in your home folder apply to every project. Run this inside one.")
    return project


def _disconnect(path: Path) -> bool:
    settings = installing.read_settings(path)
    if (remaining := installing.without_hooks(settings)) != settings:
        installing.write_settings(path, remaining)
    return remaining != settings


def _has_hooks(path: Path) -> bool:
    try:
        settings = installing.read_settings(path)
    except HarkError:
        return False
    return installing.without_hooks(settings) != settings


def _server_state() -> str:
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
    if workspace["role"] not in ("write", "admin"):
        return "reached, but HARK_API_KEY may not record runs. Use a key with the role write."
    health = Health()
    health.forget_trouble()
    Outbox(destination, seconds, health.note_trouble).catch_up(_CATCH_UP_SECONDS)
    if destination.url:
        return f"workspace {workspace['name']}; Claude Code needs the same HARK_URL and HARK_API_KEY"
    return "local, in the background until `hark stop`"
