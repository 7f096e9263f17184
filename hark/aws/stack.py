"""A deployed stack, as its functions, `make deploy` and the command line all see it."""

import json
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from hark.domain.errors import BadInput, HarkError, NotFound, SetupError, Unavailable
from hark.domain.values import JsonObject
from hark.redaction import redact

logger = logging.getLogger(__name__)

DATABASE_URL = "HARK_DATABASE_URL"
MAINTENANCE_URL = "HARK_MAINTENANCE_DATABASE_URL"
DEMO_TARGET_URL = "HARK_DEMO_TARGET_URL"
SWITCH_CACHE_SECONDS = 10
_LONGEST_INVOCATION = 930


class Aws:
    """Clients of one region, made on first use. botocore's errors end here."""

    read_seconds: float = 30

    def __init__(self, region: str | None = None) -> None:
        # The AWS CLI goes by AWS_REGION, which botocore does not read.
        self._region = region or os.environ.get("AWS_REGION")
        self._clients: dict[tuple[str, float | None], Any] = {}

    @cached_property
    def session(self) -> Any:
        import botocore.session

        return botocore.session.get_session()

    @property
    def region(self) -> str:
        with aws_errors("configuration"):
            region: str | None = self._region or self.session.get_config_variable("region")
        if not region:
            raise SetupError("No AWS region is set. Give --region, or set AWS_REGION.")
        return region

    def call(self, service: str, operation: str, /, wait: float | None = None, **parameters: object) -> Any:
        """`wait` is for a call that takes long, and so is not repeated. An error's `code` is AWS's own."""
        with aws_errors(f"{service} {operation}"):
            return getattr(self._client(service, wait), operation)(**parameters)

    def endpoint(self, service: str) -> str:
        with aws_errors(service):
            return str(self._client(service, None).meta.endpoint_url)

    def _client(self, service: str, wait: float | None) -> Any:
        if (service, wait) not in self._clients:
            from botocore.config import Config

            config = Config(
                connect_timeout=3,
                read_timeout=wait or self.read_seconds,
                retries={"mode": "standard", "total_max_attempts": 1 if wait else 2},
                tcp_keepalive=bool(wait),
            )
            self._clients[service, wait] = self.session.create_client(service, self.region, config=config)
        return self._clients[service, wait]


class Stack:
    def __init__(self, name: str, aws: Aws) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,99}", name):
            raise BadInput(
                "A stack's name is up to 100 letters, digits and hyphens, beginning with a letter."
            )
        self.name = name
        self.aws = aws

    def parameter(self, name: str) -> str:
        """The template spells this path too."""
        return f"/hark/{self.name}/{name}"

    def read_secrets(self, names: list[str]) -> dict[str, str]:
        """Those that exist."""
        found = {}
        for start in range(0, len(names), 10):
            paths = [self.parameter(name) for name in names[start : start + 10]]
            for each in self.aws.call("ssm", "get_parameters", Names=paths, WithDecryption=True)[
                "Parameters"
            ]:
                found[each["Name"].rpartition("/")[2]] = each["Value"]
        return found

    def describe(self) -> JsonObject | None:
        try:
            description: JsonObject = self.aws.call("cloudformation", "describe_stacks", StackName=self.name)
        except HarkError as error:
            if error.code == "ValidationError" and "does not exist" in error.message:
                return None
            raise
        stack: JsonObject = description["Stacks"][0]
        return stack

    def output(self, name: str) -> str:
        for output in (self.describe() or {}).get("Outputs") or ():
            if output["OutputKey"] == name:
                return str(output["OutputValue"])
        raise NotFound(
            f"There is no Hark stack {self.name!r} in {self.aws.region}. Check its name and region."
        )

    def run_chore(self, function_output: str, chore: str) -> JsonObject:
        """Do now what the schedule does, and wait for the result."""
        return self.invoke(function_output, {"chore": chore}, f"The {chore} chore")

    def invoke(self, function_output: str, event: object, what: str) -> JsonObject:
        name, payload = self.output(function_output), json.dumps(event)
        reply = self.aws.call(
            "lambda", "invoke", wait=_LONGEST_INVOCATION, FunctionName=name, Payload=payload
        )
        result: JsonObject = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise HarkError(f"{what} failed on Lambda: {result.get('errorMessage')}")
        return result


class SsmSwitch:
    """Hosted runs start only while the parameter can be read and says `on`."""

    def __init__(self, stack: Stack, cache_seconds: float = SWITCH_CACHE_SECONDS) -> None:
        self._stack = stack
        self._name = stack.parameter("switch")
        self._cache_seconds = cache_seconds
        self._paused, self._read_at = True, 0.0

    def is_paused(self) -> bool:
        if abs(time.time() - self._read_at) >= self._cache_seconds:
            try:
                found = self._stack.aws.call("ssm", "get_parameter", Name=self._name)
                self._paused = found["Parameter"]["Value"] != "on"
            except HarkError as error:
                logger.warning("Paused, because %s cannot be read. %s", self._name, error.message)
                self._paused = True
            self._read_at = time.time()
        return self._paused

    def set_paused(self, paused: bool) -> None:
        value = "off" if paused else "on"
        self._stack.aws.call(
            "ssm", "put_parameter", Name=self._name, Value=value, Type="String", Overwrite=True
        )
        self._read_at = 0.0


@contextmanager
def aws_errors(what: str) -> Iterator[None]:
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        code, message = (error.response["Error"].get(name) for name in ("Code", "Message"))
        raise Unavailable(redact(f"AWS refused {what} ({code}): {message}"), code=code) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise Unavailable(f"AWS did not answer {what}: {error}", retry_after=2) from None
    except exceptions.BotoCoreError as error:
        raise SetupError(redact(f"{error}. Check your AWS credentials, AWS_PROFILE and region.")) from None
