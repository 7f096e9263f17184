"""Requests that came through the stack's custom domain, which is a CloudFront distribution."""

import hmac
from collections.abc import Mapping
from typing import Any


def as_the_client_sent_it(event: dict[str, Any], environ: Mapping[str, str]) -> dict[str, Any]:
    """CloudFront replaces the host and the address. Anyone can call the Function URL and claim to be it."""
    token, headers = environ.get("HARK_DOMAIN_TOKEN"), event.get("headers") or {}
    if not token or not hmac.compare_digest(headers.get("x-hark-domain-token", "").encode(), token.encode()):
        return event
    context = event["requestContext"]
    address = headers.get("cloudfront-viewer-address", "").rpartition(":")[0].strip("[]")
    return event | {
        "headers": headers | {"host": environ["HARK_DOMAIN"]},
        "requestContext": context | {"http": context["http"] | ({"sourceIp": address} if address else {})},
    }
