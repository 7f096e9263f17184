"""The real SDKs, one request at a time."""

import json
import os
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from hashlib import sha256

import pytest

from hark.domain.errors import SetupError
from hark.domain.workflows import ToolSpec
from hark.hosted.models.failures import NOTHING, ModelFailure, Trouble, is_too_long, within
from hark.hosted.models.messages import Exchange, Prompt, ToolResult, Usage
from hark.hosted.models.providers import open_model, route_in
from hark.hosted.models.schemas import portable_name, portable_schema
from hark.settings import Settings
from tests.models.loopback import gemini
from tests.models.loopback.common import KEY, Say
from tests.models.rig import COMPETENT, GEMINI, NOVA, OPENAI, answer, call

NATIVE = [NOVA, GEMINI, OPENAI]
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "Arguments",
    "description": "As pydantic writes it.",
    "type": "object",
    "properties": {"title": {"$ref": "#/$defs/Title"}},
    "required": ["title"],
    "additionalProperties": False,
    "$defs": {"Title": {"type": "string", "title": "Title"}},
}
PROMPT = Prompt("Be brief.", "Look it up.", (), [ToolSpec("look", "Looks.", portable_schema(SCHEMA))], 500)


def opened(providers, name, mind):
    providers.minds[name.partition(":")[2]] = mind
    return open_model(name, Settings(), os.environ.get)


def after(name, reply):
    results = [ToolResult(position == 0, f"result {position}") for position in range(len(reply.requests))]
    return replace(PROMPT, exchanges=[Exchange(name, reply, results)])


def two_calls(shown):
    return Say([("look", {"title": "a"}), ("look", {"title": "b"})]) if shown.turn == 0 else Say(text="Done.")


@pytest.mark.parametrize("first", NATIVE)
@pytest.mark.parametrize("second", [*NATIVE, "gemini:gemini-3.1-flash-lite", "bedrock:meta.llama4"])
def test_any_model_can_continue_from_the_parallel_calls_of_any_other(providers, first, second):
    reply = opened(providers, first, two_calls).complete(PROMPT, 30)
    assert [(r.name, r.arguments) for r in reply.requests] == [
        ("look", {"title": "a"}),
        ("look", {"title": "b"}),
    ]
    assert reply.text == ""

    final = opened(providers, second, two_calls).complete(after(first, reply), 30)

    shown = providers.shown[second.partition(":")[2]][-1]
    assert shown.heard == ["Look it up.", "result 0", "result 1"]
    assert (final.text, final.usage) == ("Done.", Usage(shown.tokens, 20))
    assert (reply.requests[0].id in str(shown.request)) == (first == second)
    assert (gemini.PLACEHOLDER in str(shown.request)) == (second.startswith("gemini") and first != second)


def test_the_gemini_service_refuses_a_call_that_lost_its_signature(providers):
    model = opened(providers, GEMINI, two_calls)
    reply = model.complete(PROMPT, 30)
    del reply.native[0]["thought_signature"]
    with pytest.raises(ModelFailure, match="missing a thought_signature"):
        model.complete(after(GEMINI, reply), 30)
    assert providers.violations.pop()


@pytest.mark.parametrize("name", NATIVE)
def test_each_services_errors_are_told_apart_and_never_retried(providers, name):
    faults = {fault: fault for fault in ("throttled", "outage", "unauthorized", "unknown_model", "too_long")}
    faults |= {"malformed": "malformed", "garbage": "outage"}
    coming = iter(faults)
    model = opened(providers, name, lambda _: next(coming))
    for trouble in faults.values():
        with pytest.raises(ModelFailure) as caught:
            within(30, lambda: model.complete(PROMPT, 30))
        assert caught.value.trouble == trouble
        assert KEY not in str(caught.value)
    assert len(providers.shown[name.partition(":")[2]]) == len(faults)


@pytest.mark.parametrize(
    ("name", "fault", "trouble", "retry_after"),
    [
        (GEMINI, "throttled", Trouble.THROTTLED, 37),
        (GEMINI, "daily_quota", Trouble.THROTTLED, 3600),
        (OPENAI, "throttled", Trouble.THROTTLED, 45),
        (OPENAI, "no_credit", Trouble.UNAUTHORIZED, None),
    ],
)
def test_a_429_says_how_long_to_stay_away(providers, name, fault, trouble, retry_after):
    with pytest.raises(ModelFailure) as caught:
        opened(providers, name, lambda _: fault).complete(PROMPT, 30)
    assert (caught.value.trouble, caught.value.retry_after, caught.value.usage) == (
        trouble,
        retry_after,
        NOTHING,
    )


@pytest.mark.parametrize("name", NATIVE)
@pytest.mark.slow
def test_the_deadline_reaches_the_socket(providers, name):
    with pytest.raises(ModelFailure) as caught:
        opened(providers, name, lambda _: "hang").complete(PROMPT, 0.3)
    assert (caught.value.trouble, caught.value.usage) == (Trouble.TIMEOUT, None)


def test_a_reply_that_trickles_is_cut_off_by_the_clock():
    never = threading.Event()
    with pytest.raises(ModelFailure, match="No reply within"):
        within(0.05, never.wait)
    never.set()


@pytest.mark.parametrize("name", NATIVE)
def test_a_closed_port_is_an_outage_that_cost_nothing(providers, monkeypatch, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for setting in ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL"):
            monkeypatch.setenv(setting, f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ModelFailure) as caught:
            opened(providers, name, two_calls).complete(PROMPT, 30)
    assert (caught.value.trouble, caught.value.usage) == (Trouble.OUTAGE, NOTHING)


@pytest.mark.parametrize(
    ("name", "absent", "fix"),
    [
        (GEMINI, ["GEMINI_API_KEY"], "Set GEMINI_API_KEY"),
        (NOVA, ["AWS_REGION"], "Set AWS_REGION"),
        (NOVA, ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "AWS credentials"),
    ],
)
def test_missing_credentials_name_their_fix(providers, monkeypatch, name, absent, fix):
    for setting in absent:
        monkeypatch.delenv(setting)
    with pytest.raises(ModelFailure, match=fix):
        opened(providers, name, two_calls).complete(PROMPT, 30)


def test_credentials_from_aws_login_sign_a_request(providers, monkeypatch, tmp_path):
    session = "arn:aws:iam::111111111111:user/testing"
    access = {"accessKeyId": "testing", "secretAccessKey": "testing", "sessionToken": "testing"}
    access |= {"accountId": "111111111111", "expiresAt": "2999-01-01T00:00:00Z"}
    token = {"accessToken": access, "refreshToken": "testing", "dpopKey": "testing", "clientId": "testing"}
    (tmp_path / f"{sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(token))
    (tmp_path / "config").write_text(f"[default]\nlogin_session = {session}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(tmp_path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")

    assert len(opened(providers, NOVA, two_calls).complete(PROMPT, 30).requests) == 2


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Input is too long for requested model.", True),
        ("The model returned the following errors: prompt is too long: 200049 tokens > 200000 maximum", True),
        ("input length and `max_tokens` exceed context limit: 90402 + 116650 > 204648", True),
        ("The input token count (1066750) exceeds the maximum number of tokens allowed (1048575).", True),
        ("the request exceeds the available context size, try increasing it", True),
        ("Invalid 'messages[2].tool_calls[0].id': string too long.", False),
        ("The maximum tokens you requested exceeds the model limit of 10000.", False),
    ],
)
def test_a_full_context_is_known_in_any_makers_words(message, expected):
    assert is_too_long(message) is expected


def test_nova_can_call_a_tool_whose_name_has_a_hyphen(rig):
    rig.shop.specs = [
        replace(tool, name=tool.name.replace("slowest", "slowest-query")) for tool in rig.shop.specs
    ]

    def mind(shown):
        [offered] = [name for name in shown.tools if name.startswith("slowest")]
        return answer() if shown.turn else call(offered)

    report = rig.route({NOVA: mind}).run()
    assert report["tool_calls"] and rig.shop.executed == ["slowest-query"]


def test_gpt_5_6_is_told_not_to_reason_once_it_has_refused_tools(rig):
    report = rig.route({"openai:gpt-5.6-luna": COMPETENT}).run()
    assert report["status"] == "succeeded"
    assert [attempt["outcome"] for attempt in report["route"]] == ["adapted"] * 2 + ["ok"] * 3


def test_json_schema_mode_calls_tools_without_tool_messages(providers):
    name = "openai-json:ollama-tiny"
    model = opened(providers, name, lambda shown: Say([("look", {"title": str(shown.turn)})]))
    reply = model.complete(after(name, model.complete(PROMPT, 30)), 30)
    assert [(request.name, request.arguments) for request in reply.requests] == [("look", {"title": "1"})]
    assert "- look: Looks." in providers.shown["ollama-tiny"][-1].system


def test_a_schema_stands_alone_and_keeps_a_property_called_title():
    assert portable_schema(SCHEMA)["properties"] == {"title": {"type": "string"}}
    tree = {"$ref": "#/$defs/T", "$defs": {"T": {"properties": {"child": {"$ref": "#/$defs/T"}}}}}
    assert portable_schema(tree) == {"type": "object", "properties": {"child": {}}}


def test_names_that_a_provider_would_refuse_stay_distinct():
    names = ["a.b", "a/b", "a-b", "a_b", "_a", "9lives", "", "é", "x" * 80, "x" * 81]
    portable = [portable_name(name) for name in names]
    assert len(set(portable)) == len(names)
    assert portable == [portable_name(name) for name in portable]
    assert all(len(name) <= 64 and name.isidentifier() and name.isascii() for name in portable)


@pytest.mark.parametrize("entry", ["gpt-5", "claude:x", "gemini:", "openai:a openai:b"])
def test_a_mistaken_route_says_how_to_write_one(entry):
    with pytest.raises(SetupError, match=r"HARK_MODELS holds .* bedrock:ID"):
        route_in(Settings({"HARK_MODELS": f"openai:fine, {entry}"}), "HARK_MODELS")


@pytest.mark.slow
def test_no_sdk_is_imported_until_it_is_used():
    script = """
import sys
from hark.hosted.models.embedders import open_embedder
from hark.hosted.planners.model import open_model_planner
from hark.settings import Settings
embedders = [open_embedder(name, {}.get) for name in ("local", "gemini:a", "bedrock:b")]
open_model_planner(Settings({"HARK_MODELS": "bedrock:a,gemini:b,openai:c"}), None, {}.get, embedders[0], None)
print(sorted({"boto3", "google.genai", "httpx", "onnxruntime", "huggingface_hub"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
