"""The command table. A command's module loads only when it is run or listed."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from hark import __version__
from hark.domain.errors import HarkError

# Section of the help, then command name to "module:function".
_SECTIONS = {
    "Try it": {
        "demo": "demo:demo",
        "investigate": "investigate:investigate",
        "serve": "server:serve",
        "status": "status:status",
        "stop": "server:stop",
    },
    "Learn from your agent": {
        "import": "importing:import_files",
        "lessons": "lessons:lessons",
        "runs": "runs:runs",
        "show": "runs:show",
        "invalidate": "runs:invalidate",
        "restore": "review:restore",
        "review": "review:review",
        "sync": "sync:sync",
        "note": "experience:note",
        "distill": "distill:distill",
        "replay": "replay:replay",
        "holdout": "experience:holdout",
        "impact": "experience:impact",
    },
    "Connect an agent": {
        "connect": "connect:connect",
        "hook": "connect:hook",
        "remember": "remember:remember",
        "mcp": "mcp:mcp",
        "keys": "keys:keys",
        "workflow": "workflow:workflow",
    },
    "Operate": {
        "doctor": "doctor:doctor",
        "calibrate": "embeddings:calibrate",
        "relearn": "relearn:relearn",
        "reembed": "embeddings:reembed",
        "migrate": "database:migrate",
        "maintain": "operations:maintain",
        "pause": "operations:pause",
        "resume": "operations:resume",
    },
    "Own your data": {
        "verify": "data:verify",
        "export": "data:export",
        "erase": "data:erase",
        "policy": "policy:policy",
    },
}
_COMMANDS = {name: place for section in _SECTIONS.values() for name, place in section.items()}


def _is_installed(command: str) -> bool:
    """The distribution `hark-client` has only the modules of the commands that need no server's code."""
    return find_spec(f"hark.cli.{_COMMANDS[command].partition(':')[0]}") is not None


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(filter(_is_installed, _COMMANDS))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if not _is_installed(cmd_name):
            raise click.ClickException(
                f"`hark {cmd_name}` comes with the full `hark`. This is hark-client, which has no server."
            )
        module, function = _COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"hark.cli.{module}"), function)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names if _is_installed(name)]
            if not commands:
                continue
            with formatter.section(title):
                formatter.write_dl([(name, c.get_short_help_str(100)) for name, c in commands if c])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HarkError as error:
            raise click.ClickException(error.message) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hark")
def cli() -> None:
    """Execution memory for AI agents."""
