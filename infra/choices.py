"""The template's parameters: those of the last deployment, changed by this one's options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import yaml

from hark.aws.stack import DATABASE_URL, DEMO_TARGET_URL, MAINTENANCE_URL, Stack
from hark.domain.errors import BadInput, HarkError
from hark.redaction import redact
from hark.settings import Settings

TEMPLATE = Path(__file__).with_name("template.yaml")
GEMINI_KEY = "GEMINI_API_KEY"
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|HEADERS|(DATABASE|TARGET)_URL)$")
_FOLLOWS_FROM = {
    "HARK_DEMOS": "--demos or --no-demos",
    "HARK_EMBEDDER": "--providers",
    "HARK_WORKFLOWS": "--workflows",
    "HARK_STACK": "--stack",
    "HARK_SECRETS": "--secret",
    "HARK_DOMAIN": "--domain",
}
_GEOGRAPHIES = {"us-gov-": "us-gov", "eu-": "eu", "il-": "eu", "ap-": "apac", "me-": "apac"}


@dataclass(frozen=True)
class Options:
    """What was stated on the command line. None keeps the stack's value."""

    providers: str | None = None
    architecture: str | None = None
    alarm_email: str | None = None
    demos: bool | None = None
    subnets: str | None = None
    security_groups: str | None = None
    reserved_concurrency: str | None = None
    kms_key: str | None = None
    domain: str | None = None
    certificate: str | None = None
    hosted_zone: str | None = None
    parameter: Sequence[str] = ()
    setting: Sequence[str] = ()
    secret: Sequence[str] = ()
    workflows: Sequence[Path] = ()
    drop: Sequence[str] = ()


@cache
def template() -> dict[str, Any]:
    """With every value as text, and CloudFormation's tags ignored."""
    loaded: dict[str, Any] = yaml.load(TEMPLATE.read_text(), yaml.BaseLoader)
    return loaded


def choose(stack: Stack, account: str, options: Options, own_workflows: Sequence[str]) -> dict[str, str]:
    """`account` is the start of an ARN with its service left open: arn:aws:{}:REGION:ACCOUNT."""
    chosen = {name: str(spec["Default"]) for name, spec in template()["Parameters"].items()}
    geography = next((g for start, g in _GEOGRAPHIES.items() if stack.aws.region.startswith(start)), "us")
    chosen["BedrockProfile"] = f"{geography}.{chosen['BedrockProfile'].partition('.')[2]}"
    before = last_parameters(stack)
    chosen |= {name: value for name, value in before.items() if name in chosen}

    stated = _pairs("--parameter", options.parameter)
    switches = {
        "Providers": options.providers,
        "Architecture": options.architecture,
        "AlarmEmail": options.alarm_email,
        "Demos": None if options.demos is None else "on" if options.demos else "off",
        "SubnetIds": options.subnets and options.subnets.replace(" ", ""),
        "SecurityGroupIds": options.security_groups and options.security_groups.replace(" ", ""),
        "ReservedConcurrency": options.reserved_concurrency,
        "KmsKeyArn": options.kms_key,
        "DomainName": options.domain and options.domain.lower(),
        "CertificateArn": options.certificate,
        "HostedZoneId": options.hosted_zone,
    }
    stated |= {name: value for name, value in switches.items() if value is not None}
    if not before and stated.get("SubnetIds"):
        chosen["Demos"] = "off"
    chosen |= stated

    settings, secrets = settings_in(chosen), secrets_in(chosen)
    packaged = [name for name in chosen["OwnWorkflows"].split(",") if name]
    if unknown := [name for name in options.drop if name not in (*settings, *secrets, *packaged)]:
        raise BadInput(f"The stack has no setting, secret or workflow {unknown[0]!r} to drop.")
    if lost := [name for name in packaged if name not in (*own_workflows, *options.drop)]:
        raise BadInput(
            f"The stack has your workflow {lost[0]}, and this deployment would not. Give its folder with "
            f"--workflows, or remove it with --drop {lost[0]}."
        )
    settings = {name: value for name, value in settings.items() if name not in options.drop}
    secrets = [name for name in (*secrets, *map(_secret_name, options.secret)) if name not in options.drop]
    if chosen["Providers"] != "bedrock":
        secrets = [name for name in secrets if name != GEMINI_KEY]  # The template grants it already.
    chosen["Settings"] = urlencode(_checked(settings | _pairs("--set", options.setting)), quote_via=quote)
    chosen["SecretArns"] = ",".join(
        f"{account.format('ssm')}:parameter{stack.parameter(name)}" for name in dict.fromkeys(secrets)
    )
    chosen["OwnWorkflows"] = ",".join(own_workflows)
    for name, value in chosen.items():
        _require_allowed(name, value)
    _require_consistent(chosen, stated, stack.aws.region)
    if chosen["Providers"] != "gemini" and "BedrockModelArns" not in stated:
        chosen["BedrockModelArns"] = ",".join(_destinations(stack, chosen["BedrockProfile"]))
    return chosen


def settings_in(parameters: Mapping[str, str]) -> dict[str, str]:
    return dict(parse_qsl(parameters["Settings"], keep_blank_values=True))


def secrets_in(parameters: Mapping[str, str]) -> list[str]:
    return [arn.rpartition("/")[2] for arn in parameters["SecretArns"].split(",") if arn]


def embedder_of(parameters: Mapping[str, str]) -> str:
    return str(template()["Mappings"]["Embedders"][parameters["Providers"]]["Name"])


def last_parameters(stack: Stack) -> dict[str, str]:
    """Empty if there is no such stack yet."""
    found = stack.describe()
    if found is None or found["StackStatus"] == "REVIEW_IN_PROGRESS":
        return {}
    parameters = {each["ParameterKey"]: each["ParameterValue"] for each in found.get("Parameters") or ()}
    # Deploying over another stack would delete its resources.
    if "OwnWorkflows" not in parameters:
        raise BadInput(f"The stack {stack.name} exists and is not Hark's. Choose another name with --stack.")
    return parameters


def _pairs(option: str, given: Sequence[str]) -> dict[str, str]:
    parts = [text.partition("=") for text in given]
    if not all(equals and _NAME.fullmatch(name) for name, equals, _ in parts):
        raise BadInput(f"Write {option} NAME=VALUE.")
    return {name: value for name, _, value in parts}


def _secret_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BadInput("--secret takes a name alone. The value is read from that environment variable.")
    if name in (DATABASE_URL, MAINTENANCE_URL, DEMO_TARGET_URL, "switch"):
        raise BadInput(f"{name} is the stack's own, so leave it out of --secret.")
    return name


def _checked(settings: dict[str, str]) -> dict[str, str]:
    for name, value in settings.items():
        if name in _FOLLOWS_FROM:
            raise BadInput(f"Use {_FOLLOWS_FROM[name]} in place of --set {name}.")
        if _SECRET_NAME.search(name) or redact(value) != value:
            raise BadInput(
                f"{name} looks like a secret, and settings are in plain sight. Use --secret {name}."
            )
    Settings(settings)
    return settings


def _require_allowed(name: str, value: str) -> None:
    """CloudFormation would refuse these too, but only after the database had been changed."""
    specs = template()["Parameters"]
    if name not in specs:
        raise BadInput(f"The template has no parameter {name}. Choose from: {', '.join(specs)}.")
    spec = specs[name]
    items = value.split(",") if spec["Type"] == "CommaDelimitedList" else [value]
    if value not in spec.get("AllowedValues", [value]):
        rule = f"one of: {', '.join(spec['AllowedValues'])}"
    elif not all(re.fullmatch(spec.get("AllowedPattern", r'[^"\\]*'), item) for item in items):
        form = spec.get("AllowedPattern", "text without a quotation mark or backslash")
        rule = spec.get("ConstraintDescription", f"of the form {form}")
    elif len(value) > int(spec.get("MaxLength", 4096)):
        rule = f"at most {spec.get('MaxLength', 4096)} characters"
    elif spec["Type"] == "Number" and not (
        re.fullmatch(r"\d+(\.\d+)?", value)
        and float(spec.get("MinValue", 0)) <= float(value) <= float(spec.get("MaxValue", "inf"))
    ):
        rule = f"a number from {spec.get('MinValue', 0)} to {spec.get('MaxValue', 'any size')}"
    else:
        return
    raise BadInput(f"{name} is {value[:80]!r}. It must be {rule}.")


def _require_consistent(chosen: Mapping[str, str], stated: Mapping[str, str], region: str) -> None:
    count = chosen["ReservedConcurrency"]
    mistakes = {
        "--subnets and --security-groups go together.": (
            not chosen["SecurityGroupIds"] if chosen["SubnetIds"] else stated.get("SecurityGroupIds")
        ),
        "--domain and --certificate go together.": (
            not chosen["CertificateArn"] if chosen["DomainName"] else stated.get("CertificateArn")
        ),
        "--hosted-zone needs --domain.": stated.get("HostedZoneId") and not chosen["DomainName"],
        f"The KMS key must be in {region}.": chosen["KmsKeyArn"] and f":{region}:" not in chosen["KmsKeyArn"],
        "Reserve 0, for no limit, or at least 2: a hosted run takes one copy and its requests another.": (
            not re.fullmatch(r"0|[2-9]|[1-9]\d+", count)
        ),
    }
    if found := [message for message, made in mistakes.items() if made]:
        raise BadInput(found[0])


def _destinations(stack: Stack, profile: str) -> list[str]:
    try:
        found = stack.aws.call("bedrock", "get_inference_profile", inferenceProfileIdentifier=profile)
    except HarkError as error:
        raise BadInput(
            f"The inference profile {profile} cannot be read in {stack.aws.region}. {error.message} Name "
            "another with --parameter BedrockProfile=ID, or use --providers gemini."
        ) from None
    return sorted(model["modelArn"] for model in found["models"])
