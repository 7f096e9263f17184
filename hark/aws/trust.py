"""The authorities that a deployed database's certificate is checked against.

libpq looks for them in a file under the user's home, which Lambda does not have.
"""

import os
from urllib.parse import parse_qsl, quote, urlencode

# The package's copy of the file that the deployer's own connection trusted.
PACKAGED_AUTHORITY = "database-ca.pem"


def url_options(url: str) -> dict[str, str]:
    # libpq reads a plus sign as itself.
    return dict(parse_qsl(url.partition("?")[2].replace("+", "%2B"), keep_blank_values=True))


def with_authority(url: str, file: str | None) -> str:
    """A Postgres URL that checks its server, given `file` or else the public authorities if it has none."""
    options = url_options(url) if url.startswith(("postgres://", "postgresql://")) else {}
    named = options.get("sslrootcert")
    checks = named or options.get("sslmode", "").startswith("verify")
    if not checks or (named and os.path.isfile(named)):  # noqa: PTH113 (Path.is_file raises when denied)
        return url
    if file is None:
        import certifi

        file = certifi.where()
    # "system" implies the full check, and a file does not.
    implied = {"sslmode": "verify-full"} if named == "system" else {}
    return f"{url.partition('?')[0]}?{urlencode(implied | options | {'sslrootcert': file}, quote_via=quote)}"
