"""The private options: what is refused before anything changes, and what the functions are given."""

import pytest

from handler.domain import as_the_client_sent_it
from hark.api.events import url_event
from hark.domain.errors import HarkError
from hark.store.urls import url_options
from infra import databases, network
from tests.deploy.test_choices import choose

ACCOUNT = "arn:aws:{}:us-east-1:123456789012"
NETWORK = {"subnets": "subnet-0a, subnet-0b", "security_groups": "sg-0c"}
CERTIFICATE = "arn:aws:acm:us-east-1:123456789012:certificate/ab"


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"subnets": "subnet-0a"}, "go together"),
        ({"security_groups": "sg-0c"}, "go together"),
        (NETWORK | {"subnets": "vpc-0a"}, "ids such as subnet-"),
        ({"domain": "hark.example.com"}, "go together"),
        ({"domain": "https://hark.example.com", "certificate": CERTIFICATE}, "a name such as"),
        (
            {"domain": "a.example.com", "certificate": CERTIFICATE.replace("us-east", "eu-west")},
            "in us-east-1",
        ),
        ({"hosted_zone": "Z01"}, "needs --domain"),
        ({"kms_key": "alias/mine"}, "not of an alias"),
        ({"kms_key": "arn:aws:kms:eu-west-1:123456789012:key/ab"}, "must be in us-east-1"),
        ({"reserved_concurrency": "1"}, "at least 2"),
        ({"reserved_concurrency": "2.5"}, "at least 2"),
    ],
)
def test_a_mistaken_option_names_its_fix(options, fix):
    with pytest.raises(HarkError, match=fix):
        choose(**options)


def test_a_stack_stays_in_its_vpc_until_taken_out_and_starts_without_demos():
    private = choose(**NETWORK)
    assert (choose(private)["SubnetIds"], private["Demos"]) == ("subnet-0a,subnet-0b", "off")
    assert choose(private, subnets="")["SubnetIds"] == ""
    assert choose(**NETWORK, demos=True)["Demos"] == choose(choose(), **NETWORK)["Demos"] == "on"


def test_no_endpoint_is_offered_for_gemini():
    needed = network.services_needed({"Providers": "both"})
    assert network.routes_to(needed, "us-east-1") == "a NAT gateway, since Gemini is on the internet"


def test_a_url_names_the_one_database_user_that_a_role_may_be():
    url = "postgresql://app@hark.cluster-c9.eu-west-1.rds.amazonaws.com/hark?rds_iam=cluster-AB12"
    databases.require_portable("URL", url)
    assert databases.iam_arn(url, ACCOUNT) == "arn:aws:rds-db:eu-west-1:123456789012:dbuser:cluster-AB12/app"
    assert databases.as_user(url, "made", "pw").endswith("/hark")
    for mistaken in (url.replace("cluster-AB12", "hark"), url.replace("app@", "*@")):
        with pytest.raises(HarkError):
            databases.iam_arn(mistaken, ACCOUNT)


def test_a_proxy_keeps_the_public_authorities_when_the_instance_has_a_private_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    proxy = "postgresql://app:pw@proxy.example.com/hark?sslmode=verify-full"
    instance = f"{proxy}&sslrootcert={__file__}"
    packaged = databases.private_authorities(databases.Urls(instance, proxy))
    assert url_options(databases.for_lambda(proxy, packaged))["sslrootcert"] == "system"
    assert (databases.for_lambda(instance, packaged), databases.for_lambda(proxy, [])) == (instance, proxy)


@pytest.mark.parametrize(
    ("token", "viewer", "client"),
    [
        ("right", "203.0.113.7:4321", "203.0.113.7"),
        ("right", "2001:db8::c4a:4321", "2001:db8::c4a"),
        ("é", "a:1", "edge"),
    ],
)
def test_only_the_stacks_own_cloudfront_is_believed_about_the_client(token, viewer, client):
    headers = {"x-hark-domain-token": token, "cloudfront-viewer-address": viewer}
    event = url_event("GET", "/", headers.items(), b"", "edge")
    seen = as_the_client_sent_it(event, {"HARK_DOMAIN_TOKEN": "right", "HARK_DOMAIN": "hark.example.com"})
    assert seen["requestContext"]["http"]["sourceIp"] == client
