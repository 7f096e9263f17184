"""`.hark.toml`, in which a team names its repository's environment. It counts only once it is accepted."""

import tomllib
from pathlib import Path

from hark.domain.errors import BadInput, SetupError
from hark.formats.sanitize import sanitized_name

NAME = ".hark.toml"


def named_environment(root: str) -> str | None:
    path = Path(root, NAME)
    try:
        stated = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from None
    if stated.keys() != {"environment"} or not isinstance(stated["environment"], str):
        raise BadInput(f'{path} should have one setting, such as environment = "acme/shop".')
    return checked_environment(stated["environment"], f"The environment in {path}")


def checked_environment(name: str, source: str) -> str:
    if sanitized_name(name) != name or not name.isprintable():
        raise BadInput(f"{source} should have 1 to 200 characters, and no secret or control character.")
    return name
