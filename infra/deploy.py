"""`make deploy`: from AWS credentials and a database URL to a working Function URL."""

import os
import tempfile
from pathlib import Path
from typing import Any

import click

from hark.aws.stack import Aws, Stack
from hark.domain.errors import HarkError
from hark.settings import Settings
from infra.choices import Options
from infra.deployment import Deployment
from infra.package import ARCHITECTURES
from infra.toolchain import say


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--stack", "name", default="hark", envvar="HARK_STACK", show_default=True, metavar="NAME")
@click.option("--region", help="Default: that of your AWS settings.")
@click.option("--providers", type=click.Choice(["bedrock", "gemini", "both"]), help="At first: bedrock.")
@click.option("--demos/--no-demos", default=None, help="Public demos. At first: on, but not in a VPC.")
@click.option("--workflows", multiple=True, type=click.Path(path_type=Path), help="Added to HARK_WORKFLOWS.")
@click.option("--secret", multiple=True, metavar="NAME", help="Store this environment variable in SSM.")
@click.option("--set", "setting", multiple=True, metavar="NAME=VALUE", help="One of Hark's settings.")
@click.option("--drop", multiple=True, metavar="NAME", help="Remove a setting, a secret or a workflow.")
@click.option("--parameter", multiple=True, metavar="NAME=VALUE", help="One of the template's parameters.")
@click.option("--alarm-email", metavar="ADDRESS", help="Where alarms are sent.")
@click.option("--architecture", type=click.Choice(list(ARCHITECTURES)), help="At first: x86_64.")
@click.option("--subnets", metavar="ID,ID", help="Run in these subnets of your VPC. Empty leaves the VPC.")
@click.option("--security-groups", metavar="ID,ID", help="Of the functions, in that VPC.")
@click.option("--reserved-concurrency", metavar="N", help="The most copies that run at once. 0: no limit.")
@click.option("--kms-key", metavar="ARN", help="Encrypts secrets, logs and packages. Empty: AWS's keys.")
@click.option("--domain", metavar="NAME", help="Serve Hark there too, through CloudFront. Empty removes it.")
@click.option("--certificate", metavar="ARN", help="The domain's, from ACM in us-east-1.")
@click.option("--hosted-zone", metavar="ID", help="The Route 53 zone in which to make the domain's records.")
@click.option("--workspace", default="main", show_default=True, metavar="NAME", help="Of the first key.")
@click.option("--new-key", is_flag=True, help="Make an admin key, even if the workspace has keys.")
@click.option("--rotate-password", is_flag=True, help="Give the runtime database role a new password.")
@click.option("--no-calibrate", is_flag=True, help="Keep the embedder's default threshold.")
@click.option("--prepare-only", is_flag=True, help="Do all but build and deploy, for plain `sam deploy`.")
def deploy(
    name: str,
    region: str | None,
    workspace: str,
    new_key: bool,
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
        if prepare_only:
            deployment.require_plain_sam_to_suffice()
        with tempfile.TemporaryDirectory(prefix="hark-deploy-") as folder:
            built = None if prepare_only else deployment.build(Path(folder))
            if built and deployment.stack_goes_first():
                deployment.deploy(built)
                built = None
            deployment.prepare_store(rotate_password)
            deployment.require_routes()
            if not no_calibrate:
                deployment.calibrate()
            deployment.seed_demo()
            if built:
                deployment.deploy(built)
        url = None if prepare_only else deployment.check()
        key = deployment.admin_key(workspace, another=new_key)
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
