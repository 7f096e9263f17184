import re

import pytest

from hark.redaction import redact, redact_value
from tests.faults.growth import is_linear, repeated
from tests.redaction.corpus import HARMLESS, NAMED, TOKENS

UNITS = [
    *("token=", "token=a", 'password="', 'password=\\"', "password:", "password=(", "password=a.b"),
    *("-token", "token>", "://", "://a:", "://a:b@", "eyJ", "eyJaaaaaaaa.", "-eyJ", "SG.aaaaaaaaaaaaaaaa-"),
    *("sk-", "-sk-", "a:", "@tcp(", "cookie:a=", 'cookie:a="', "authorization:", "value", '{"a":'),
    *(
        "password,a\n",
        "a|password\n",
        "insert into t (password) values (",
        "TOKEN_A_",
        "secret set ",
        "echo a ",
    ),
    *("key aB1cD2eF3gH4iJ5kL6mN7 ", "sk_", "zip ", "Private-Lines: 1\n"),
    *("A_KEY=a", "pass", *"\\\"'[;,&"),
    *("curl ", "mysql ", " login ", "bearer ", "token ", "token is a", " ", "\n", "\x1b]", "\x1b[", "\ud800"),
    *("-----BEGIN PRIVATE KEY-----", "machine a ", "secret\n ", "password=a;", "token: a\\"),
]
OPENINGS = ("", "password=", 'token="', "Cookie: a=", "x://a:", "-----BEGIN PRIVATE KEY-----", "curl a@tcp( ")


def test_the_measure_tells_quadratic_from_linear():
    assert is_linear(re.compile("a+$").search, repeated("a"), 2_000)
    assert not is_linear(re.compile("(?:a|b)+$").search, repeated("a", after="!"), 1_200)


@pytest.mark.slow
@pytest.mark.parametrize("opening", OPENINGS)
def test_repeating_any_piece_of_a_secret_takes_linear_time(opening):
    units = UNITS if not opening else ["a", "1", " ", "\\", '"', "a-", "a.", ";", "@", "(", "a:"]
    assert [unit for unit in units if not is_linear(redact, repeated(unit, opening), 6_000)] == []


def test_ordinary_text_and_values_take_linear_time():
    assert is_linear(redact, repeated("\n".join([*NAMED, *HARMLESS, *TOKENS])), 10_000)
    assert is_linear(redact_value, lambda size: [{"name": "token", "value": ["--token", "x"]}] * size, 200)
