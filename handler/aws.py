"""Reads parameters without a botocore client, whose imports and service models slow every cold start."""

import json
import os
from contextlib import suppress
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import URLLib3Session

from hark.aws.stack import Aws

_READS = {"get_parameter": "GetParameter", "get_parameters": "GetParameters"}


class _RoleCredentials:
    """Lambda sets them once, for the life of the process."""

    def __init__(self) -> None:
        self.access_key = os.environ["AWS_ACCESS_KEY_ID"]
        self.secret_key = os.environ["AWS_SECRET_ACCESS_KEY"]
        self.token = os.environ.get("AWS_SESSION_TOKEN")


class LambdaAws(Aws):
    """botocore still signs and sends. Anything but a plain success is asked again through its client."""

    read_seconds = 10

    def __init__(self, region: str) -> None:
        super().__init__(region)
        self._http = URLLib3Session(timeout=5)

    def call(self, service: str, operation: str, /, wait: float | None = None, **parameters: object) -> Any:
        if service == "ssm" and operation in _READS:
            with suppress(BotoCoreError, KeyError, ValueError):
                return self._read(_READS[operation], parameters)
        return super().call(service, operation, wait, **parameters)

    def _read(self, action: str, parameters: object) -> Any:
        request = AWSRequest(
            "POST",
            os.environ.get("AWS_ENDPOINT_URL_SSM")
            or os.environ.get("AWS_ENDPOINT_URL")
            or f"https://ssm.{self.region}.amazonaws.com/",
            {"Content-Type": "application/x-amz-json-1.1", "X-Amz-Target": f"AmazonSSM.{action}"},
            json.dumps(parameters).encode(),
        )
        SigV4Auth(_RoleCredentials(), "ssm", self.region).add_auth(request)
        response = self._http.send(request.prepare())
        if response.status_code != 200:
            raise ValueError(response.status_code)
        return json.loads(response.content)
