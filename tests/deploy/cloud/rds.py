"""An RDS Proxy that requires IAM authentication, and that only functions in a VPC can reach."""

import socket
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.deploy.cloud.functions import PRIVATE_ADDRESS
from tests.deploy.cloud.roles import REGION, SECRET, TOKEN, arn
from tests.support.gateway import Refused, open_gateway

PROXY_ID = "prx-0123456789abcdef0"


@contextmanager
def open_private_proxy(roles, server_url, passwords, folder):
    """`passwords` is what the proxy has in Secrets Manager. From elsewhere, its port refuses connections."""

    def sign_in(user, token):
        place, _, query = token.partition("?")
        asked = dict(parse_qsl(query))
        if place != f"127.0.0.1:{port}/" or (asked.get("Action"), asked.get("DBUser")) != ("connect", user):
            raise Refused("The IAM authentication failed")
        role = asked["X-Amz-Credential"].partition("/")[0]
        resource = arn("rds-db", f"dbuser:{PROXY_ID}/{user}")
        if not (_is_valid(role, place, asked) and roles.allows(role, "rds-db:connect", resource)):
            raise Refused(f"The IAM authentication failed for the role {user}")
        if user not in passwords:
            raise Refused(f"This RDS proxy has no credentials for the role {user}")
        return user, passwords[user]

    with socket.socket() as outside:
        outside.bind(("127.0.0.1", 0))
        port = outside.getsockname()[1]
        with open_gateway(server_url, folder, sign_in, (PRIVATE_ADDRESS, port)) as proxy:
            yield proxy


def _is_valid(role, place, asked):
    signature = asked.pop("X-Amz-Signature")
    again = AWSRequest("GET", f"https://{place}", params=asked)
    again.context["timestamp"] = asked["X-Amz-Date"]
    auth = SigV4QueryAuth(Credentials(role, SECRET), "rds-db", REGION)
    age = datetime.now(UTC) - datetime.fromisoformat(asked["X-Amz-Date"])
    return (
        signature == auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again)
        and asked.get("X-Amz-Security-Token") == TOKEN
        and age < timedelta(seconds=int(asked["X-Amz-Expires"])) <= timedelta(minutes=15)
    )
