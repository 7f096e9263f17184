import json
import ssl
import subprocess
import threading
from uuid import uuid4

import pytest

from hark.domain.errors import ToolError
from hark.hosted.tools import network
from hark.hosted.tools.network import Reach
from tests.workflows.authoring import data, serving

GET = 'http = "GET /items/{id}"\nprivate = true\nparameters.id = "An item"\n'


def test_arguments_land_as_values_in_path_query_header_and_body(author, web):
    author.secrets["KEY"] = "marmalade"
    post = author.tool(
        """
        http = "POST /items/{id}?v=1"
        private = true
        query = { q = "{text}", page = "{page}" }
        headers = { X-Note = "{text}", X-Key = "${KEY}" }
        body = { note = { text = "is {text}" }, count = "{count}", page = "{page}" }
        [tools.it.parameters]
        id = ""
        text = ""
        count.type = "integer"
        page = { type = "integer", required = false }
        """,
        f"{web.url}/api/",
    )
    text = 'a&b=c"} ${KEY} {id}'

    assert post(id="x?y#z %2e", text=text, count=2).ok

    (request,) = web.requests
    assert request.path == "/api/items/x%3Fy%23z%20%252e?v=1&q=a%26b%3Dc%22%7D+%24%7BKEY%7D+%7Bid%7D"
    assert (request.headers["X-Note"], request.headers["X-Key"]) == (text, "marmalade")
    assert json.loads(request.body) == {"note": {"text": f"is {text}"}, "count": 2}
    assert post.spec.writes
    assert post(id="x", text="a\r\nX-Admin: yes", count=1).kind == "invalid"
    assert len(web.requests) == 1


@pytest.mark.parametrize("value", ["..", ".", "", "a/b", "../admin", "a\\b", "/a"])
def test_an_argument_cannot_become_another_segment(author, web, value):
    assert author.tool(GET, web.url)(id=value).kind == "invalid"
    assert not web.requests


def test_a_path_parameter_may_go_down_but_not_up(author, web):
    get = author.tool(GET.replace('"An item"', '{ type = "path" }'), web.url)
    assert (get(id="a/b c").ok, get(id="a/../../b").ok, get.spec.writes) == (True, False, False)
    assert [request.path for request in web.requests] == ["/items/a/b%20c"]


@pytest.mark.parametrize(
    ("status", "headers", "kind"),
    [
        (401, {}, "denied"),
        (403, {}, "denied"),
        (403, {"X-RateLimit-Remaining": 0}, "transient"),
        (404, {}, "missing"),
        (422, {}, "invalid"),
        (429, {}, "transient"),
        (503, {}, "transient"),
    ],
)
def test_statuses_have_kinds(author, web, status, headers, kind):
    web.otherwise = (status, headers, b"why")
    result = author.tool(GET, web.url)(id="7")
    assert (result.ok, result.kind, result.error_code) == (False, kind, str(status))
    assert result.output.endswith("/items/7\nwhy")


def test_a_secret_that_the_server_echoes_is_removed(author, web):
    author.secrets["KEY"] = "orange marmalade/1"
    web.otherwise = lambda seen: (400, {}, f"{seen.path} {seen.headers['X']}".encode())
    result = author.tool(GET + 'headers.X = "${KEY}"\nquery.k = "${KEY}"', web.url)(id="7")
    assert "marmalade" not in result.output and result.output.count("[REDACTED]") == 2


def test_a_secret_that_is_not_set_is_named(author, web):
    result = author.tool(GET + 'headers.X = "${KEY}"', web.url)(id="7")
    assert (result.kind, web.requests) == ("transient", [])
    assert "KEY is not set" in result.output


def test_a_private_address_must_be_declared(author, web, names):
    names["api.test"] = ["127.0.0.1"]
    result = author.tool(GET.replace("true", "false"), f"http://api.test:{web.server_port}")(id="7")
    assert (result.kind, result.error_code, web.requests) == ("denied", "address_refused", [])


@pytest.mark.parametrize(
    ("addresses", "private", "allowed"),
    [
        (["93.184.216.34"], False, True),
        (["93.184.216.34", "10.0.0.1"], False, False),
        *(
            ([each], False, False)
            for each in ("::1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1", "64:ff9b::a00:1")
        ),
        (["10.0.0.1"], True, True),
        *(
            ([each], True, False)
            for each in ("169.254.0.7", "::ffff:169.254.0.7", "fe80::1", "fd00:ec2::254", "0.0.0.0")
        ),
    ],
)
def test_what_a_name_resolves_to_is_judged(names, addresses, private, allowed):
    """Only the judgement runs: nothing is dialled."""
    names["api.test"] = addresses
    reach = Reach("https://api.test", private=private)
    if allowed:
        assert reach.addresses("https://api.test/x") == addresses
    else:
        with pytest.raises(ToolError, match="Access denied"):
            reach.addresses("https://api.test/x")


@pytest.mark.parametrize(
    "url",
    [
        "https://api.test:8443/",
        "http://api.test:443/",
        "https://cdn.test/",
        "https://evilcdn.test/",
        "https://api.test@other.test/",
        "file:///x",
    ],
)
def test_only_declared_hosts_are_reached(names, url):
    names.update(
        dict.fromkeys(
            ("api.test", "cdn.test", "a.cdn.test", "evilcdn.test", "other.test"), ("93.184.216.34",)
        )
    )
    reach = Reach("https://api.test", ["*.cdn.test"])
    assert reach.addresses("https://a.cdn.test/")
    with pytest.raises(ToolError):
        reach.addresses(url)


def test_the_address_that_was_checked_is_the_one_dialled(author, web, names):
    answers = iter([["127.0.0.1"], ["169.254.0.7"]])
    names["api.test"] = lambda: next(answers)
    host = f"api.test:{web.server_port}"
    web.routes["/items/7"] = (302, {"Location": "/moved"}, b"")

    result = author.tool(GET, f"http://{host}")(id="7")

    assert [(each.path, each.headers["Host"]) for each in web.requests] == [("/items/7", host)]
    assert result.error_code == "address_refused"


def test_a_certificate_is_checked_against_the_name_and_not_the_address(author, names, tmp_path, monkeypatch):
    pem = tmp_path / "api.pem"
    options = "-x509 -nodes -newkey rsa:2048 -subj /CN=api.test -addext subjectAltName=DNS:api.test"
    subprocess.run(["openssl", "req", *options.split(), "-keyout", pem, "-out", pem], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setattr(network, "_trusted", lambda: ssl.create_default_context(cafile=pem))
    names.update({"api.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]})

    with serving(tls) as server:
        right, wrong = (
            author.tool(GET, f"https://{host}:{server.server_port}")(id="7")
            for host in ("api.test", "other.test")
        )

    assert right.ok and len(server.requests) == 1
    assert "CERTIFICATE_VERIFY_FAILED" in wrong.output


def test_a_redirect_reaches_a_declared_host_only_and_without_the_headers(author, web):
    with serving() as other:
        other.otherwise = (200, {}, b'{"found": true}')
        web.otherwise = (302, {"Location": f"{other.url}/there"}, b"")
        declaration = GET + 'headers.X-Key = "k"\n'

        assert author.tool(declaration, web.url)(id="7").error_code == "address_refused"
        assert not other.requests
        allowed = author.tool(declaration + f'hosts = ["127.0.0.1:{other.server_port}"]', web.url)
        assert data(allowed(id="7")) == {"found": True}
        assert "X-Key" not in other.requests[0].headers


def test_a_loop_a_flood_and_a_silence_all_end(author, web):
    release = threading.Event()
    web.routes["/items/loop"] = (307, {"Location": "/items/loop"}, b"")
    web.routes["/items/flood"] = (200, {}, b"x " * 2_000_000)
    web.routes["/items/silence"] = lambda _: release.wait() and (200, {}, b"")
    get = author.tool(GET, web.url)

    assert get(id="loop").error_code == "too_many_redirects"
    assert len(get(id="flood").output) < 1_000_100
    assert get(timeout=0.1, id="silence").error_code == "timeout"
    release.set()


ONE_CALL = f"""
[tools.item]
description = "Read an item."
{GET}headers.X-Key = "${{KEY}}"
[[procedure.steps]]
id = "read"
tool = "item"
arguments.id = "7"
"""


def test_a_call_is_not_withheld_once_a_wrong_secret_is_mended(author, investigate, web):
    web.otherwise = lambda seen: (200 if seen.headers["X-Key"] == "the-right-one" else 401, {}, b"{}")
    author.write(ONE_CALL).secrets["KEY"] = "an-expired-one"
    assert [investigate(target=web.url).error_codes for _ in range(3)] == [["401"]] * 3
    author.secrets["KEY"] = "the-right-one"
    assert investigate(target=web.url).status == "succeeded"


def test_a_run_that_fails_on_a_withheld_call_says_how_to_let_it_through(
    author, hark, web, store, services, monkeypatch
):
    for name, value in {**store.environ, "KEY": "marmalade"}.items():
        monkeypatch.setenv(name, value)
    command = ("investigate", author.write(ONE_CALL).folder, "Read it.", "--target", web.url)
    services.keys.workspace(workspace := f"test-{uuid4()}")
    command += ("--workspace", workspace)
    web.otherwise = (403, {}, b"")
    assert "hark invalidate" not in hark(*command, status=1).stdout
    web.otherwise = (200, {}, b"{}")
    advice = hark(*command, status=1).stdout.splitlines()[-1]
    hark(*advice.removeprefix("If item works now: hark ").split())
    hark(*command)
