"""What the build puts beside the code."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# A copy of the private authorities that the database URLs name on the deployer's machine.
PACKAGED_AUTHORITY = "database-ca.pem"


def packaged_authority() -> Path | None:
    file = PACKAGE / PACKAGED_AUTHORITY
    return file if file.exists() else None
