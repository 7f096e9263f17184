"""The server's settings. Each field is the environment variable HARK_ and its name in capitals."""

import os
import re
from collections.abc import Mapping
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from hark.domain.errors import SetupError

_PACKAGE = Path(__file__).parent

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# Far longer, and a date that is reckoned from them cannot be written.
Seconds = Annotated[Amount, Field(le=1_000_000_000)]
Days = Annotated[Amount, Field(le=36_500)]


def _networks(text: str) -> tuple[str, ...]:
    try:
        return tuple(str(ip_network(each)) for each in text.replace(",", " ").split())
    except ValueError:
        raise ValueError("should be IP addresses or networks, such as 10.0.0.0/8") from None


def bundled(name: str) -> Path:
    """A data folder: inside the package when installed from a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


def variable_of(field: str) -> str:
    return f"HARK_{field.upper()}"


class _Given(PydanticBaseSettingsSource):
    """Only these variables count. Each is plain text, and a blank one is unset."""

    def __init__(self, settings: type[BaseSettings], environ: Mapping[str, str]) -> None:
        super().__init__(settings)
        self._environ = environ

    def get_field_value(self, field: FieldInfo, field_name: str) -> tuple[str, str, bool]:
        return self._environ.get(variable_of(field_name), "").strip(), field_name, False

    def __call__(self) -> dict[str, Any]:
        found = (self.get_field_value(field, name) for name, field in self.settings_cls.model_fields.items())
        return {name: value for value, name, _ in found if value}


class Settings(BaseSettings):
    """docs/settings.md says what each one means."""

    model_config = SettingsConfigDict(frozen=True, validate_default=False)

    # For `text`: the names of secrets and of other programs' settings are not known in advance.
    environ: Any = Field(repr=False)

    database_url: str | None = Field(None, repr=False)
    maintenance_database_url: str | None = Field(None, repr=False)
    database_timeout_seconds: Seconds = 4
    database_connections: Amount = 16

    embedder: str = "local"
    probe_after_seconds: Seconds = 24 * 3600
    abandoned_after_seconds: Seconds = 2 * 3600
    upkeep_seconds: Seconds = 15
    ssm_cache_seconds: Seconds = 60

    workers: Annotated[int, Field(ge=1)] = 1
    trusted_proxies: Annotated[tuple[str, ...], BeforeValidator(_networks)] = ()
    drain_seconds: Seconds = 0
    shutdown_seconds: Seconds = 10

    workflows: str = ""
    lease_seconds: Seconds = 30

    models: str | None = None
    fast_models: str | None = None
    strong_models: str | None = None
    model_prices: str | None = None
    model_timeout_seconds: Seconds = 60
    model_output_tokens: Amount = 4096

    run_tokens: Amount = 1_000_000
    run_dollars: Amount = 2
    workspace_tokens: Amount = 20_000_000
    workspace_dollars: Amount = 20
    model_requests_per_minute: Amount = 120
    model_requests_per_day: Amount = 10_000
    bedrock_requests_per_minute: Amount | None = None
    bedrock_requests_per_day: Amount | None = None
    gemini_requests_per_minute: Amount | None = None
    gemini_requests_per_day: Amount | None = None
    openai_requests_per_minute: Amount | None = None
    openai_requests_per_day: Amount | None = None
    embedder_requests_per_minute: Amount = 2_000
    embedder_requests_per_day: Amount = 100_000

    demos: bool = True
    demo_days: Days = 45
    demo_runs_per_demo: Amount = 4
    demo_runs_per_day: Amount = 40
    demo_runs_in_all: Amount = 1_000
    demo_runs_at_once: Amount = 3
    demo_seconds_per_run: Seconds = 60
    demo_demos_per_client_hour: Amount = 10
    demo_runs_per_client_hour: Amount = 12

    def __init__(self, environ: Mapping[str, str] | None = None) -> None:
        try:
            super().__init__(environ=dict(os.environ if environ is None else environ))
        except ValidationError as error:
            raise SetupError(" ".join(map(_sentences, error.errors()))) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        assert isinstance(init_settings, InitSettingsSource)
        return init_settings, _Given(settings_cls, init_settings.init_kwargs["environ"])

    def text(self, name: str) -> str | None:
        return str(self.environ.get(name, "")).strip() or None

    @property
    def maintenance_url(self) -> str | None:
        return self.maintenance_database_url

    @property
    def workflow_folders(self) -> list[Path]:
        extra = self.workflows.split(os.pathsep)
        return [bundled("workflows"), *(Path(folder).expanduser() for folder in extra if folder)]


def _sentences(problem: Mapping[str, Any]) -> str:
    rule = re.sub(r"^(Input|Value error,)|, unable to .*", "", problem["msg"])
    return f"{variable_of(problem['loc'][0])} is {problem['input']!r}. It{rule}."
