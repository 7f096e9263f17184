"""An AWS account on loopback.

moto is CloudFormation, S3, SSM, IAM, STS, EventBridge, SNS and Lambda's registry. What it lacks stands in
here: the SAM transform and some resource types (formation.py), running functions and their URLs
(functions.py), holding a role to its policies (roles.py), a private RDS Proxy (rds.py),
and Bedrock and Gemini (tests/models/loopback).
"""

import json
import logging
import re
import threading
from contextlib import ExitStack, contextmanager
from unittest import mock

import boto3
import httpx
from moto.moto_api._internal.models import moto_api_backend
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from hark.hosted.models.embedders import open_embedder
from tests.deploy.cloud import formation, roles
from tests.deploy.cloud.functions import Functions
from tests.models.loopback import Providers, bedrock, gemini

REGION = roles.REGION


class Cloud:
    def __init__(self, folder, providers):
        self.providers = providers
        self.roles = roles.Roles()
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        self.environment = {
            # moto takes an address for a bucket's name.
            "AWS_ENDPOINT_URL": f"http://localhost:{self.server.server_port}",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": roles.SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "GOOGLE_GEMINI_BASE_URL": providers.url,
        }
        self.functions = Functions(folder, self.environment, self.roles)

    def client(self, service):
        return boto3.client(service, REGION, endpoint_url=self.environment["AWS_ENDPOINT_URL"])

    def _serve(self, environ, start_response):
        request = Request(environ)
        signed = re.search(
            r"Credential=([^/]+)/\d+/[\w-]+/([\w-]+)/", request.headers.get("Authorization", "")
        )
        caller, service = signed.groups() if signed else ("testing", "")
        if caller != "testing" and (refusal := self.roles.refusal(caller, service, request)):
            error = {"__type": "AccessDeniedException", "message": refusal}
            answer = Response(json.dumps(error), 403, {"x-amzn-ErrorType": error["__type"]})
        elif service == "bedrock":
            answer = self._bedrock(request)
        elif invoked := re.fullmatch(r"/2015-03-31/functions/(.+)/invocations", request.path):
            answer = self.functions.invocation(invoked[1], request)
        else:
            return self._moto(environ, start_response)
        return answer(environ, start_response)

    def _bedrock(self, request):
        if request.path.startswith("/inference-profiles/"):
            models = roles.PROFILES.get(request.path.rpartition("/")[2])
            if models is None:
                return Response(
                    '{"message": "No such profile."}', 404, {"x-amzn-ErrorType": "ResourceNotFoundException"}
                )
            return Response(json.dumps({"models": [{"modelArn": arn} for arn in models]}))
        headers = {"Authorization": "AWS4-HMAC-SHA256 Credential=testing/"}
        reply = httpx.post(
            self.providers.url + request.path,
            content=request.get_data(),
            headers=headers,
            timeout=90,
            verify=False,
        )
        return Response(
            reply.content, reply.status_code, {"x-amzn-ErrorType": reply.headers.get("x-amzn-ErrorType", "")}
        )


@contextmanager
def open_cloud(folder):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    local = open_embedder("local", lambda _: None)
    local.prepare(print)
    with ExitStack() as stack:
        providers = Providers()
        stack.callback(providers.close)
        # A real model's vectors, so that calibration and recall have something to find.
        for service in (bedrock, gemini):
            vector_of = lambda text, _: list(local.embed(text.rpartition("query: ")[2], 60))  # noqa: E731
            stack.enter_context(mock.patch.object(service, "vector_of", vector_of))
        cloud = Cloud(folder, providers)
        stack.callback(moto_api_backend.reset)
        stack.enter_context(formation.as_on_aws(cloud.functions))
        threading.Thread(target=cloud.server.serve_forever, daemon=True).start()
        stack.callback(cloud.server.shutdown)
        stack.callback(cloud.functions.close)
        yield cloud
