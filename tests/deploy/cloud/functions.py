"""Lambda: runs the zip that moto holds, with the deployed handler, environment, timeout and role."""

import io
import json
import threading
import zipfile
from collections import defaultdict
from contextlib import suppress
from types import SimpleNamespace

from moto.awslambda.models import lambda_backends
from moto.core import DEFAULT_ACCOUNT_ID
from werkzeug import Response

from hark.local.server import LocalServer
from infra.sandbox import Crashed, Sandbox
from infra.toolchain import PYTHON_VERSION
from tests.deploy.cloud import formation
from tests.deploy.cloud.roles import REGION, TOKEN, arn

# Where the database's name leads from inside a VPC. A private database listens nowhere else.
PRIVATE_ADDRESS = "127.0.0.2"
NETWORK_ACTIONS = (
    *("ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces"),
    *("ec2:DescribeSubnets", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses"),
)


class Functions:
    def __init__(self, folder, environment, roles):
        self._folder, self._environment, self._roles = folder, environment, roles
        self._lock = threading.RLock()
        self._urls, self._threads = {}, []
        self._idle = defaultdict(list)
        self.sandboxes = []
        self.reset()

    def reset(self):
        """End every sandbox, and undo what a test has set."""
        for sandbox in self.sandboxes:
            sandbox.kill()
        self.settle()
        for sandbox in self.sandboxes:
            sandbox.server_close()
        self.sandboxes, self.crashes = [], []
        self._idle.clear()
        # A busy test machine is not a database that hangs.
        self.settings = {"HARK_DATABASE_TIMEOUT_SECONDS": "60"}
        self.timeout = None
        # How many times each asynchronous event arrives, and where a chain of them is cut.
        self.deliveries, self.longest_chain = 1, 16

    def close(self):
        self.reset()
        for server in self._urls.values():
            server.shutdown()

    def settle(self):
        """Wait for every asynchronous invocation."""
        while self._threads:
            self._threads.pop(0).join()

    def url_of(self, name):
        if name not in self._urls:
            server = LocalServer(SimpleNamespace(handle=lambda event: self._request(name, event)), 0)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self._urls[name] = server
        return f"{self._urls[name].url}/"

    def package(self, name):
        function = _function(name)
        folder = self._folder / function.code_digest
        with self._lock:
            if not folder.exists():
                zipfile.ZipFile(io.BytesIO(function.code_bytes)).extractall(folder)
        return folder

    def invocation(self, name, request):
        event = json.loads(request.get_data())
        depth = int(request.headers.get("X-Amzn-Trace-Id", "=0").rpartition("=")[2]) + 1
        if request.headers.get("X-Amz-Invocation-Type") != "Event":
            try:
                return Response(json.dumps(self.invoke(name, event, depth)))
            except Crashed as crash:
                return Response(json.dumps(crash.args[0]), 200, {"X-Amz-Function-Error": "Unhandled"})

        def deliver():
            with suppress(Crashed):
                self.invoke(name, event, depth)

        for _ in range(self.deliveries if depth <= self.longest_chain else 0):
            thread = threading.Thread(target=deliver)
            thread.start()
            self._threads.append(thread)
        return Response(status=202)

    def invoke(self, name, event, depth=1, request_id=""):
        function = _function(name)
        version = (name, function.code_digest, json.dumps(function.environment_vars))
        with self._lock:
            idle = self._idle[version]
            sandbox = idle.pop() if idle else self._start(function)
        try:
            return sandbox.invoke(
                event, self.timeout or int(function.timeout), request_id, f"Root=1;Lineage={depth}"
            )
        except Crashed as crash:
            self.crashes.append(crash.args[0])
            raise
        finally:
            if sandbox.process.poll() is None:
                idle.append(sandbox)

    def _start(self, function):
        assert function.run_time == f"python{PYTHON_VERSION}"
        role, variables = function.role.rpartition("/")[2], function.environment_vars
        stack = formation.resources(variables["HARK_STACK"], REGION)
        group = stack[function.logical_resource_id]["LoggingConfig"]["LogGroup"]
        for action in ("logs:CreateLogStream", "logs:PutLogEvents"):
            self._roles.allows(role, action, arn("logs", f"log-group:{group}:log-stream:one"))
        in_vpc = bool(stack[function.logical_resource_id].get("VpcConfig"))
        for action in NETWORK_ACTIONS if in_vpc else ():
            self._roles.allows(role, action, "*", context={})
        environment = {
            **self._environment,
            **({"PGHOSTADDR": PRIVATE_ADDRESS} if in_vpc else {}),
            **variables,
            **self.settings,
            "AWS_ACCESS_KEY_ID": role,
            "AWS_SESSION_TOKEN": TOKEN,
            "AWS_LAMBDA_FUNCTION_NAME": function.function_name,
            "AWS_EXECUTION_ENV": f"AWS_Lambda_{function.run_time}",
            "HOME": str(self._folder / "no-home"),
        }
        self.sandboxes.append(Sandbox(self.package(function.function_name), function.handler, environment))
        return self.sandboxes[-1]

    def _request(self, name, event):
        stack = formation.resources(_function(name).environment_vars["HARK_STACK"], REGION).values()
        public = {
            (each["Action"], each.get("FunctionUrlAuthType") or each.get("InvokedViaFunctionUrl"))
            for each in stack
            if each.get("Principal") == "*" and each["FunctionName"] == name
        }
        if public != {("lambda:InvokeFunctionUrl", "NONE"), ("lambda:InvokeFunction", True)}:
            return {"statusCode": 403, "headers": {}, "body": '{"Message": "Forbidden"}'}
        try:
            return self.invoke(name, event, request_id=event["requestContext"]["requestId"])
        except Crashed:
            return {"statusCode": 502, "headers": {}, "body": "Internal Server Error"}


def _function(name):
    return lambda_backends[DEFAULT_ACCOUNT_ID][REGION].get_function(name)
