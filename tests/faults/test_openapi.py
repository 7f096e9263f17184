"""Requests generated from the OpenAPI document: no 500, and every answer is as the document says."""

import json
import os
import threading
from contextlib import ExitStack

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from schemathesis.specs.openapi import checks

from hark.api.openapi import openapi_document
from hark.local.instance import LocalInstance
from hark.local.server import LocalServer
from hark.settings import Settings
from tests.support.clients import SCOPE, Agent, Client
from tests.support.stores import new_store

DOCUMENT = json.loads(openapi_document())
ROUTES = [f"{method.upper()} {path}" for path, methods in DOCUMENT["paths"].items() for method in methods]
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_the_document_is_valid_openapi():
    validate(DOCUMENT)
    ids = [operation["operationId"] for path in DOCUMENT["paths"].values() for operation in path.values()]
    assert len(ids) == len(set(ids))


@pytest.fixture(scope="module")
def server(admin_url, tmp_path_factory):
    """On a store of its own, because generated requests use up the limits on demos."""
    with ExitStack() as stack:
        store = stack.enter_context(new_store(admin_url))
        environ = {**os.environ, **store.environ, "HARK_HOME": str(tmp_path_factory.mktemp("home"))}
        instance = stack.enter_context(LocalInstance(Settings(environ)))
        listening = stack.enter_context(LocalServer(instance.api, 0))
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield instance, listening.url
        listening.shutdown()


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(DOCUMENT)


def one_of_everything(api):
    agent = Agent(api)
    run = agent.start()
    run.fails("sql", "ERROR: permission denied for table salaries", query="SELECT * FROM salaries")
    return {
        "experiences": run.finish(),
        "lessons": api.get("/v1/lessons")["items"][0]["id"],
        "notes": api.post("/v1/notes", {"scope": SCOPE, "text": "A note"})["id"],
        "keys": api.post("/v1/keys", {})["id"],
        "memories": api.get("/v1/memories")["items"][0]["id"],
        "policies": api.post("/v1/policies", {"action": "erase", "older_than_days": 90})["id"],
        "runs": agent.start().id,
        "investigations": run.id,
    }


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_generated_requests(server, schema, route):
    instance, url = server
    method, path = route.split()
    api = Client.in_new_workspace(instance)
    ids = one_of_everything(api)
    operation = schema[path][method]
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(cases, st.integers(0, 3))
    def answers_as_documented(case, made_up_id):
        if "{id}" in path and made_up_id != 3:
            case.path_parameters = {"id": ids[path.split("/")[2]]}
        answer = case.call(base_url=url, session=session, headers={"Authorization": f"Bearer {api.key}"})
        case.validate_response(answer, checks=CHECKS)

    with requests.Session() as session:
        session.trust_env = False
        answers_as_documented()
