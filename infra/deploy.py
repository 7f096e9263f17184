"""`make deploy`: from AWS credentials and a database URL to a working Function URL."""

import os
import tempfile
from pathlib import Path
from typing import Any

import click

from hark.access.keys import Keys
from hark.aws.stack import Aws, Stack
from hark.domain.errors import HarkError
from hark.settings import Settings
from infra import sam
from infra.choices import Options
from infra.deployment import Deployment
from infra.package import ARCHITECTURES
from infra.toolchain import say
from infra.verify import verify


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--stack", "name", default="hark", envvar="HARK_STACK", show_default=True, metavar="NAME")
@click.option("--region", help="Default: that of your AWS settings.")
@click.option("--providers", type=click.Choice(["bedrock", "gemini", "both"]), help="At first: bedrock.")
@click.option("--demos/--no-demos", default=None, help="Public demos. At first: on, if they can be seeded.")
@click.option("--workflows", multiple=True, type=click.Path(path_type=Path), help="Added to HARK_WORKFLOWS.")
@click.option("--secret", multiple=True, metavar="NAME", help="Store this environment variable in SSM.")
@click.option("--set", "setting", multiple=True, metavar="NAME=VALUE", help="One of Hark's settings.")
@click.option("--drop", multiple=True, metavar="NAME", help="Remove a setting, a secret or a workflow.")
@click.option("--parameter", multiple=True, metavar="NAME=VALUE", help="One of the template's parameters.")
@click.option("--alarm-email", metavar="ADDRESS", help="Where alarms are sent.")
@click.option("--architecture", type=click.Choice(list(ARCHITECTURES)), help="At first: x86_64.")
@click.option("--workspace", default="main", show_default=True, metavar="NAME", help="Of the first key.")
@click.option("--rotate-password", is_flag=True, help="Give the runtime database role a new password.")
@click.option("--no-calibrate", is_flag=True, help="Keep the embedder's default threshold.")
@click.option("--prepare-only", is_flag=True, help="Do all but build and deploy, for plain `sam deploy`.")
def deploy(
    name: str,
    region: str | None,
    workspace: str,
    rotate_password: bool,
    no_calibrate: bool,
    prepare_only: bool,
    **options: Any,
) -> None:
    """Deploy or upgrade Hark on AWS Lambda. Whatever you leave out stays as the stack has it.

    The first time, set HARK_DATABASE_URL to a Postgres or CockroachDB database, as a role that owns it.
    """
    try:
        stack = Stack(name, Aws(region))
        os.environ["AWS_REGION"] = stack.aws.region  # Bedrock's client reads it.
        deployment = Deployment(stack, Options(**options), Settings())
        with tempfile.TemporaryDirectory(prefix="hark-deploy-") as folder:
            # First, because the running version refuses a newer schema until it has been replaced.
            built = None if prepare_only else deployment.build(Path(folder))
            with deployment.prepare_store(rotate_password) as database:
                if not no_calibrate:
                    deployment.calibrate(database)
                deployment.seed_demo()
                url = None
                if built is not None:
                    sam.deploy(stack, built, deployment.parameters)
                    url = stack.output("Url").rstrip("/")
                    say(f"Checking {url}")
                    deployment.warnings += verify(url, Keys(database))
                    deployment.prepare_showcase()
                key = deployment.first_key(database, workspace)
    except HarkError as error:
        raise click.ClickException(error.message) from None
    _report(deployment, url, key)


def _report(deployment: Deployment, url: str | None, key: str | None) -> None:
    for warning in deployment.warnings:
        say(f"Warning: {warning}")
    if url is None:
        say(f"Prepared. In infra/, run:\n\n  {deployment.plain_commands()}\n")
    else:
        say("Hark is running.\n")
        click.echo(f"HARK_URL={url}")
    if key is not None:
        click.echo(f"HARK_API_KEY={key}")
        say("\nKeep the key: it cannot be shown again." + (f" Sign in at {url}/#key={key}" if url else ""))


if __name__ == "__main__":
    deploy(prog_name="python -m infra.deploy")
