"""Runs the SAM CLI on the two templates."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from hark.aws.stack import Stack
from hark.domain.errors import SetupError
from infra.choices import TEMPLATE
from infra.toolchain import run, sam_cli, say

_ENVIRONMENT = {"SAM_CLI_TELEMETRY": "0"}


def build(folder: Path, settings: Mapping[str, str]) -> Path:
    """Gives the built template. `settings` are for infra.package."""
    command = (sam_cli(), "build", "--template-file", TEMPLATE, "--build-dir", folder / "build")
    say("Building the package. The first time takes a few minutes.")
    environment = {**_ENVIRONMENT, **os.environ, "HARK_PYTHON": sys.executable, **settings}
    run("build the package", *command, env=environment, cwd=TEMPLATE.parent)
    return folder / "build" / "template.yaml"


def deploy(stack: Stack, built: Path, parameters: Mapping[str, str]) -> None:
    artifacts = _bucket_stack(stack)
    _deploy(artifacts, TEMPLATE.with_name("artifacts.yaml"))
    _deploy(
        stack,
        built,
        *("--s3-bucket", artifacts.output("HarkBucket"), "--capabilities", "CAPABILITY_IAM"),
        *_options(parameters),
    )


def plain_commands(stack: Stack, settings: Mapping[str, str], parameters: Mapping[str, str]) -> str:
    """What does the same by hand, with samconfig.toml's bucket."""
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in settings.items() if value)
    place = ["--stack-name", stack.name, "--region", stack.aws.region]
    arguments = shlex.join([*place, *_options(parameters)])
    return f"{variables}sam build && sam deploy {arguments}"


def require_free_bucket_stack(stack: Stack) -> None:
    artifacts = _bucket_stack(stack)
    found = artifacts.describe()
    if found is None or found["StackStatus"] == "REVIEW_IN_PROGRESS":
        return
    if "HarkBucket" not in {each["OutputKey"] for each in found.get("Outputs") or ()}:
        raise SetupError(
            f"The stack {artifacts.name} exists and does not hold Hark's bucket. Delete it if its creation "
            "failed, or choose another name with --stack."
        )


def _bucket_stack(stack: Stack) -> Stack:
    return Stack(f"{stack.name}-artifacts", stack.aws)


def _options(parameters: Mapping[str, str]) -> list[str]:
    key = ["--kms-key-id", parameters["KmsKeyArn"]] if parameters["KmsKeyArn"] else []
    return [*key, "--parameter-overrides", *(f'{name}="{value}"' for name, value in parameters.items())]


def _deploy(stack: Stack, template: Path, *more: str) -> None:
    command = (
        *(str(sam_cli()), "deploy", "--template-file", str(template)),
        *("--stack-name", stack.name, "--region", stack.aws.region),
        # An environment that samconfig.toml lacks, so that none of its values apply.
        *("--config-env", "make-deploy", "--no-confirm-changeset", "--no-fail-on-empty-changeset"),
        *("--no-progressbar", *more),
    )
    # Standard output is kept for the URL and the key.
    done = subprocess.run(command, env={**_ENVIRONMENT, **os.environ}, stdout=sys.stderr, check=False)
    if done.returncode != 0:
        raise SetupError("`sam deploy` failed, as it says above. Fix that and run this again.")
