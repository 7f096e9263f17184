import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hark.redaction import MASK, clean, redact, redact_value, shorten
from tests.redaction.corpus import HARMLESS, NAMED, TOKENS


def plain(marked):
    return marked.replace("«", "").replace("»", "")


def secret_of(marked):
    return re.search("«(.*)»", marked, re.DOTALL)[1]


@pytest.mark.parametrize("marked", NAMED)
def test_the_secret_goes_and_the_rest_stays(marked):
    expected = re.sub("«.*»", MASK, marked, flags=re.DOTALL)
    assert redact(plain(marked)) == expected
    assert redact(f"Output:\n{plain(marked)}") == f"Output:\n{expected}"
    assert json.loads(redact(json.dumps({"log": plain(marked)}))) == {"log": expected}


def test_a_secret_is_found_in_json_that_was_cut_short():
    texts = {marked: redact(json.dumps({"log": f"Output:\n{plain(marked)}\n"})[:-2]) for marked in NAMED}
    assert [text for marked, text in texts.items() if json.dumps(secret_of(marked))[-7:-1] in text] == []


@pytest.mark.parametrize("around", ["{}", "Use {} here.", "X={}\n", '"a\\n{}', "\x1b[1m{}\x1b[0m", "MY_{}"])
def test_a_token_is_known_by_its_shape(around):
    tokens = [token for token in TOKENS if not (around == "MY_{}" and token.startswith("eyJ"))]
    assert {redact(around.format(token)) for token in tokens} == {clean(around.format(MASK))}


@pytest.mark.parametrize("text", HARMLESS)
def test_code_and_error_lines_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "form", ["token={} next", 'secret: "{}" next', "Cookie: {}\nnext", "sshpass -p {} next"]
)
def test_a_long_secret_goes_whole(form):
    assert redact(form.format("a=" + "b" * 50_000)) == form.format(MASK)


def test_control_characters_cannot_hide_a_secret():
    assert redact("pass\x00word=\x1b[31mswordfish\x1b[0m \ud800") == f"password={MASK} \ufffd"


def test_a_repeated_field_cannot_hide_a_secret():
    assert "swordfish" not in redact('{"password": "swordfish", "password": ""}')


@pytest.mark.parametrize(
    "value",
    [
        {"headers": {"X-Api-Key": "swordfish", "Authorization": "swordfish", "Cookie": "swordfish"}},
        {"argv": ["deploy", "--token", "swordfish"]},
        {"env": [{"name": "DB_PASSWORD", "value": "swordfish"}, {"Key": "ApiKey", "Value": "swordfish"}]},
        {"credentials": {"user": "bob", "phrase": ["swordfish"]}},
        {"headers": [("Authorization", "swordfish")], "password=swordfish": 1},
    ],
)
def test_a_field_names_its_secret(value):
    assert "swordfish" not in str(redact_value(value))


def test_a_long_text_is_redacted_before_it_is_cut():
    cut = redact_value("x " * 90 + TOKENS[0] + " y" * 500, limit=500)
    assert TOKENS[0][:12] not in cut
    assert len(cut) <= 500
    assert shorten(cut, 500) == cut


PIECES = st.sampled_from(
    [
        *("password", "token", "Authorization", "cookie", "--token", "DB_PASS", "A_KEY", "auth", "value"),
        *("Bearer", "curl", "-u", "mysql", "-p", "is", "hunter2", "word", "x=y", "</", "://", "\\n", '\\"'),
        *"=:,;&(){}[]<>$@/'\"\\",
        *(" ", " ", "\n", "\x1b", "\x00", "\ud800", MASK, TOKENS[1], "-----BEGIN PRIVATE KEY-----"),
    ]
)
TEXTS = st.lists(PIECES | st.sampled_from(NAMED).map(plain) | st.text(max_size=3), max_size=12).map("".join)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(PIECES | TEXTS, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("examples", [50, pytest.param(1_000, marks=pytest.mark.slow)])
def test_redaction_is_final_storable_and_keeps_json_json(examples):
    @settings(max_examples=examples)
    @given(TEXTS, VALUES)
    def holds(text, value):
        once = redact(text)
        assert redact(once) == once
        assert b"\0" not in once.encode()

        redacted = redact_value(value)
        assert redact_value(redacted) == redacted
        json.dumps(redacted, allow_nan=False, ensure_ascii=False).encode()
        json.loads(redact(json.dumps(value)))

    holds()


def test_a_call_without_secrets_costs_a_hook_no_import_and_no_pattern():
    code = (
        "import re, sys, hark; before = set(sys.modules); re.purge(); re._compiler.compile = None;"
        "from hark.redaction import redact_value; redact_value({'command': 'pytest -q tests', 'timeout': 5});"
        "print(sorted(set(sys.modules) - before))"
    )
    loaded = "['hark.redaction', 'hark.redaction.shapes']"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == loaded
