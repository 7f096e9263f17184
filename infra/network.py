"""What functions in a VPC must be able to reach, besides the database."""

from collections.abc import Mapping, Sequence

from handler.setup import GEMINI


def services_needed(parameters: Mapping[str, str]) -> list[str]:
    providers = {"bedrock": ["bedrock-runtime"], "gemini": [GEMINI], "both": ["bedrock-runtime", GEMINI]}
    return ["ssm", "lambda", *providers[parameters["Providers"]]]


def routes_to(services: Sequence[str], region: str) -> str:
    """Completes "The subnets need ..."."""
    if GEMINI in services:
        return "a NAT gateway, since Gemini is on the internet"
    endpoints = ", ".join(f"com.amazonaws.{region}.{service}" for service in services)
    return f"a NAT gateway, or interface endpoints with private DNS for {endpoints}"
