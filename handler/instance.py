"""Hark on Lambda: its settings, its secrets, its switch and the way to a worker."""

import json
from collections.abc import Mapping
from urllib.parse import parse_qsl
from uuid import UUID

from handler.aws import LambdaAws
from handler.package import PACKAGE, packaged_authority
from handler.secrets import SsmSecrets
from handler.telemetry import count, logger
from hark.api.app import Api
from hark.aws.stack import (
    DATABASE_URL,
    DEMO_TARGET_URL,
    MAINTENANCE_URL,
    SWITCH_CACHE_SECONDS,
    SsmSwitch,
    Stack,
)
from hark.domain.errors import HarkError, SetupError
from hark.settings import Settings
from hark.store.urls import with_authority
from hark.wiring import build_services


class LambdaInstance:
    """Lives as long as the process, and so does its database connection."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._stated = dict(parse_qsl(environ.get("HARK_SETTINGS", ""), keep_blank_values=True))
        self._settings = Settings({**environ, **self._stated, "HARK_WORKFLOWS": str(PACKAGE / "workflows")})
        self._stack = Stack(environ["HARK_STACK"], LambdaAws(environ["AWS_REGION"]))
        self._worker = environ.get("HARK_WORKER") or environ["AWS_LAMBDA_FUNCTION_NAME"]
        cache_seconds = self._settings.ssm_cache_seconds
        # Each is a name, or an ARN that ends with it.
        names = [each.rpartition("/")[2] for each in environ["HARK_SECRETS"].split(",") if each]
        self._secrets = SsmSecrets(self._stack, names, cache_seconds)
        self._switch = SsmSwitch(self._stack, min(cache_seconds, SWITCH_CACHE_SECONDS))
        self._authority = packaged_authority()
        self._opened: tuple[tuple[str, str | None], Api] | None = None

    @property
    def api(self) -> Api:
        """Built again when a database URL has been rotated."""
        database_url = self._secret(DATABASE_URL)
        if database_url is None:
            raise SetupError(f"The stack has no {DATABASE_URL} in SSM. `make deploy` stores it.")
        urls = (database_url, self._secret(MAINTENANCE_URL))
        if self._opened is None or self._opened[0] != urls:
            if self._opened is not None:
                self._opened[1].services.close()
            self._opened = (urls, self._open(*urls))
        return self._opened[1]

    def _open(self, database_url: str, maintenance_url: str | None) -> Api:
        # OpenTelemetry takes a collector's key as a setting.
        collector = {
            name: self._secret(name) or "" for name in self._secrets.names if name.startswith("OTEL_")
        }
        services = build_services(
            self._settings.model_copy(update={"environ": self._settings.environ | collector}),
            database_url=database_url,
            maintenance_url=maintenance_url,
            secrets=self._secret,
            switch=self._switch,
            dispatch=self._dispatch,
            count=count,
        )
        return Api(services)

    def _secret(self, name: str) -> str | None:
        """Never from the environment, which holds the role's credentials."""
        value = self._secrets.get(name) or self._stated.get(name)
        authority = self._authority if name in (DATABASE_URL, MAINTENANCE_URL, DEMO_TARGET_URL) else None
        return value and with_authority(value, authority)

    def _dispatch(self, workspace_id: UUID, run_id: UUID) -> None:
        job = json.dumps({"job": {"workspace_id": str(workspace_id), "run_id": str(run_id)}})
        logged = {"run_id": str(run_id)}
        try:
            self._stack.aws.call(
                "lambda", "invoke", FunctionName=self._worker, InvocationType="Event", Payload=job
            )
        except HarkError as error:
            logger.warning("Not dispatched, so the schedule will resume it. %s", error.message, extra=logged)
            count("FailedDispatches", 1)
        else:
            logger.info("Dispatched", extra=logged)
