"""Holds each call that a function makes to its role, as the stack deployed it."""

import io
import json
from collections import defaultdict
from fnmatch import fnmatchcase
from itertools import product

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from moto.core import DEFAULT_ACCOUNT_ID
from moto.iam.models import iam_backends
from moto.ssm.models import ssm_backends

REGION = "us-east-1"
SECRET, TOKEN = "testing", "session-token"
PROFILES = {
    "us.amazon.nova-micro-v1:0": [
        f"arn:aws:bedrock:{region}::foundation-model/amazon.nova-micro-v1:0"
        for region in ("us-east-1", "us-east-2", "us-west-2")
    ]
}


def arn(service, resource):
    return f"arn:aws:{service}:{REGION}:{DEFAULT_ACCOUNT_ID}:{resource}"


# Lambda adds this key to the calls of a function's code, and not to its own.
FROM_CODE = {"lambda:SourceFunctionArn": arn("lambda", "function:any")}


class Roles:
    """A function's access key is its role's name."""

    def __init__(self):
        self.used = defaultdict(set)
        self.denied = []
        # Actions that fail for everyone, as in an outage.
        self.failing = set()
        self.calls = []

    def statements(self, role):
        found = iam_backends[DEFAULT_ACCOUNT_ID]["aws"].get_role(role)
        assert not found.managed_policies
        documents = [json.loads(each) if isinstance(each, str) else each for each in found.policies.values()]
        statements = [statement for document in documents for statement in document["Statement"]]
        assert all(each.keys() - {"Condition"} == {"Effect", "Action", "Resource"} for each in statements)
        return statements

    def grants(self, role):
        """Each pair of an action and a resource."""
        return {pair for each in self.statements(role) if each["Effect"] == "Allow" for pair in _pairs(each)}

    def decide(self, role, action, resource, context):
        """The grants that allow the call. `context` has the request's condition keys."""
        matching = defaultdict(set)
        for statement in self.statements(role):
            if _conditions_hold(statement, context):
                matching[statement["Effect"]] |= {
                    (a, r)
                    for a, r in _pairs(statement)
                    if fnmatchcase(action, a) and fnmatchcase(resource, r)
                }
        return set() if matching["Deny"] else matching["Allow"]

    def allows(self, role, action, resource, context=FROM_CODE):
        matching = self.decide(role, action, resource, context)
        self.used[role] |= matching
        if not matching:
            self.denied.append((role, action, resource))
        return bool(matching)

    def _may_decrypt(self, role, parameter_arn):
        found = ssm_backends[DEFAULT_ACCOUNT_ID][REGION].get_parameter(
            parameter_arn.partition(":parameter")[2]
        )
        if found is None or found.keyid in (None, "alias/aws/ssm"):
            return True
        context = {
            "kms:ViaService": f"ssm.{REGION}.amazonaws.com",
            "kms:EncryptionContext:PARAMETER_ARN": parameter_arn,
        }
        return self.allows(role, "kms:Decrypt", found.keyid, FROM_CODE | context)

    def refusal(self, role, service, request):
        body = request.get_data()
        request.environ["wsgi.input"] = io.BytesIO(body)
        action, resources = _needs(service, request, body)
        self.calls.append((role, action))
        if service == "ssm" and not _is_signed(role, request, body):
            self.denied.append((role, action, "a wrong signature"))
            return "The signature does not match."
        if action in self.failing or not all(self.allows(role, action, each) for each in resources):
            return f"{arn('sts', f'assumed-role/{role}')} is not authorized to perform {action}"
        if service == "ssm" and not all(self._may_decrypt(role, each) for each in resources):
            return "The ciphertext refers to a key that you are not allowed to access."
        return None


def _pairs(statement):
    return set(product(_listed(statement["Action"]), _listed(statement["Resource"])))


def _conditions_hold(statement, context):
    operators = {"StringEquals": str.__eq__, "StringLike": fnmatchcase, "ArnLike": fnmatchcase}
    return all(
        key in context and operators[operator](context[key], value)
        for operator, keys in statement.get("Condition", {}).items()
        for key, value in keys.items()
    )


def _needs(service, request, body):
    if service == "ssm":
        asked = json.loads(body)
        names = asked.get("Names") or [asked["Name"]]
        action = request.headers["X-Amz-Target"].partition(".")[2]
        return f"ssm:{action}", [arn("ssm", f"parameter{name}") for name in names]
    *_, name, operation = request.path.split("/")
    if (service, operation) == ("lambda", "invocations"):
        return "lambda:InvokeFunction", [arn("lambda", f"function:{name}")]
    if service == "bedrock" and operation == "converse" and name in PROFILES:
        own = [arn("bedrock", f"inference-profile/{name}"), arn("bedrock", "project/default")]
        return "bedrock:InvokeModel", own + PROFILES[name]
    if service == "bedrock" and operation in ("converse", "invoke"):
        return "bedrock:InvokeModel", [f"arn:aws:bedrock:{REGION}::foundation-model/{name}"]
    return f"{service}:{request.method} {request.path}", ["unknown"]


def _is_signed(role, request, body):
    names, _, signature = (
        request.headers["Authorization"].partition("SignedHeaders=")[2].partition(", Signature=")
    )
    again = AWSRequest("POST", request.url, {name: request.headers[name] for name in names.split(";")}, body)
    again.context["timestamp"] = request.headers["X-Amz-Date"]
    auth = SigV4Auth(Credentials(role, SECRET), "ssm", REGION)
    expected = auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again)
    return signature == expected and request.headers.get("X-Amz-Security-Token") == TOKEN


def _listed(value):
    return value if isinstance(value, list) else [value]
