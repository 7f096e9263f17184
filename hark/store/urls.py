"""What a database URL needs before libpq can use it: authorities to check the server against, and a token."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode

# Hark's own option: the id of the RDS instance, cluster or proxy at which the role signs in with IAM.
IAM_OPTION = "rds_iam"


def is_url(text: str) -> bool:
    return text.startswith(("postgres://", "postgresql://"))


def url_options(url: str) -> dict[str, str]:
    if not is_url(url):
        return {}
    # libpq reads a plus sign as itself.
    return dict(parse_qsl(url.partition("?")[2].replace("+", "%2B"), keep_blank_values=True))


def with_options(url: str, **changes: str | None) -> str:
    """None removes an option."""
    stated = url_options(url)
    options = {name: value for name, value in (stated | changes).items() if value is not None}
    if options == stated or not is_url(url):
        return url
    return "?".join(filter(None, (url.partition("?")[0], urlencode(options, quote_via=quote))))


def own_authority(options: Mapping[str, object]) -> str | None:
    """The file that libpq was told to check the server against, or finds in the user's home."""
    named = str(options.get("sslrootcert") or os.environ.get("PGSSLROOTCERT", ""))
    usual = os.path.expanduser("~/.postgresql/root.crt")  # noqa: PTH111 (Path's raises without a home)
    return named or (usual if os.path.isfile(usual) else None)  # noqa: PTH113 (and when denied)


def checks_server(options: Mapping[str, object]) -> bool:
    return str(options.get("sslmode") or os.environ.get("PGSSLMODE", "")).startswith("verify")


def public_authorities(options: Mapping[str, object]) -> dict[str, str]:
    """Options to add when the server is to be checked and the user has no authority of their own.

    libpq has none by default. Its "system" is the folder where the wheel's OpenSSL was built to look.
    """
    own = own_authority(options)
    if own != "system" and (own or not checks_server(options)):
        return {}
    import certifi

    # "system" implies the full check, and a file does not.
    implied = {} if options.get("sslmode") or own is None else {"sslmode": "verify-full"}
    return implied | {"sslrootcert": certifi.where()}


def with_authority(url: str, copy: Path | None = None) -> str:
    """For code that gives a URL straight to libpq. `copy` stands for a file of the deployer's machine."""
    options = url_options(url)
    named = options.get("sslrootcert")
    absent = named != "system" and not os.path.isfile(named) if named else checks_server(options)  # noqa: PTH113
    if copy and absent:
        return with_options(url, sslrootcert=str(copy))
    return with_options(url, **public_authorities(options))
