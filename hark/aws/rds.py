"""The token that stands for a password at RDS, Aurora and RDS Proxy."""

import re

from hark.aws.stack import Aws, aws_errors
from hark.domain.errors import SetupError

# The longest that RDS allows. A connection outlives its token.
_TOKEN_SECONDS = 900
_aws = Aws()


def region_of(host: str) -> str | None:
    found = re.search(r"\.([a-z0-9-]+)\.rds\.amazonaws\.com$", host)
    return found[1] if found else None


def iam_token(host: str, port: str, user: str) -> str:
    """Signed here, with no request. An RDS client would do the same after loading a large service model."""
    from botocore.auth import SigV4QueryAuth
    from botocore.awsrequest import AWSRequest

    request = AWSRequest("GET", f"https://{host}:{port}/", params={"Action": "connect", "DBUser": user})
    with aws_errors("a database token"):
        credentials = _aws.session.get_credentials()
        if credentials is None:
            raise SetupError(
                "The database URL has rds_iam, and there are no AWS credentials. Set AWS_PROFILE."
            )
        frozen = credentials.get_frozen_credentials()
        SigV4QueryAuth(frozen, "rds-db", region_of(host) or _aws.region, _TOKEN_SECONDS).add_auth(request)
    return str(request.prepare().url).removeprefix("https://")
