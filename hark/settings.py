"""Settings, read from the environment in one place."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hark.domain.errors import SetupError

_PACKAGE = Path(__file__).parent
# By a name's last word. Far longer, and a date that is reckoned from it cannot be written.
_LONGEST = {"SECONDS": 1_000_000_000, "DAYS": 36_500}


def bundled(name: str) -> Path:
    """A data folder: inside the package when installed from a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


@dataclass(frozen=True)
class Settings:
    """A feature with settings of its own reads them through `text`, `number` and `flag`."""

    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)

    def text(self, name: str) -> str | None:
        return self.environ.get(name, "").strip() or None

    def number(self, name: str, default: float) -> float:
        text = self.text(name)
        if text is None:
            return default
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise SetupError(f"{name} is {text!r}. Set it to a number, zero or more.")
        if value > (most := _LONGEST.get(name.rpartition("_")[2], math.inf)):
            raise SetupError(f"{name} is {text!r}. Set it to {most:,} or less.")
        return value

    def flag(self, name: str, default: bool) -> bool:
        text = self.text(name)
        if text is None:
            return default
        if text.lower() not in {"1", "true", "yes", "on", "0", "false", "no", "off"}:
            raise SetupError(f"{name} is {text!r}. Set it to on or off.")
        return text.lower() in {"1", "true", "yes", "on"}

    @property
    def database_url(self) -> str | None:
        return self.text("HARK_DATABASE_URL")

    @property
    def maintenance_url(self) -> str | None:
        return self.text("HARK_MAINTENANCE_DATABASE_URL")

    @property
    def models(self) -> str | None:
        return self.text("HARK_MODELS")

    @property
    def embedder(self) -> str:
        return self.text("HARK_EMBEDDER") or "local"

    @property
    def workflow_folders(self) -> list[Path]:
        extra = (self.text("HARK_WORKFLOWS") or "").split(os.pathsep)
        return [bundled("workflows"), *(Path(folder).expanduser() for folder in extra if folder)]

    @property
    def probe_after_seconds(self) -> float:
        return self.number("HARK_PROBE_AFTER_SECONDS", 24 * 3600)
