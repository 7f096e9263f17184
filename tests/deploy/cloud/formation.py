"""What CloudFormation does and moto's leaves out."""

import json
import subprocess
from contextlib import ExitStack, contextmanager
from unittest import mock

from moto.cloudformation import models, parsing
from moto.core import DEFAULT_ACCOUNT_ID
from moto.iam.models import Role

from infra.toolchain import sam_environment

# Created by keeping their resolved properties, which `resources` gives to the tests.
_KEPT = {
    "AWS::CloudFront::Distribution",
    "AWS::CloudWatch::Alarm",
    "AWS::Lambda::EventInvokeConfig",
    "AWS::Lambda::Url",
    "AWS::Route53::RecordSetGroup",
    "AWS::S3::BucketPolicy",
    "AWS::SNS::Subscription",
}
_TRANSFORM = """
import json, sys
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse
print(json.dumps(transform(yaml_parse(sys.stdin.read()), json.loads(sys.argv[1]), None)))
"""


def resources(stack_name, region):
    """Each resource that was created: its type, physical id and properties with every function resolved."""
    stack = models.cloudformation_backends[DEFAULT_ACCOUNT_ID][region].get_stack(stack_name)
    made, found = stack.resource_map, {}
    for name, stated in made._resource_json_map.items():
        if made[name] is not None:
            properties = _without_no_value(parsing.clean_json(stated.get("Properties", {}), made))
            found[name] = {"type": stated["Type"], "id": getattr(made[name], "physical_resource_id", None)}
            found[name] |= properties
    return found


@contextmanager
def as_on_aws(functions):
    class Kept:
        physical_resource_id = "kept"

        def __init__(self, properties):
            self.properties = properties

        @classmethod
        def create_from_cloudformation_json(cls, _, resource, *__, **___):
            return cls(resource["Properties"])

        @classmethod
        def update_from_cloudformation_json(cls, cloudformation_json, **_):
            return cls(cloudformation_json["Properties"])

        @classmethod
        def has_cfn_attr(cls, name):
            return name in ("FunctionUrl", "DomainName")

        def get_cfn_attribute(self, name):
            if name == "DomainName":
                return "d111111abcdef8.cloudfront.net"
            return functions.url_of(self.properties["TargetFunctionArn"].rpartition(":")[2])

        def is_created(self):
            return True

    create, class_of, parse = (
        models.CloudFormationBackend.create_change_set,
        parsing.resource_class_from_type,
        parsing.parse_resource,
    )

    def create_change_set(self, *, template, parameters, **rest):
        if "AWS::Serverless" in template:
            template = _transformed(template, parameters)
        stated = models.Stack.parse_template(template).get("Parameters", {})
        defaults = {name: str(spec["Default"]) for name, spec in stated.items() if "Default" in spec}
        return create(self, template=template, parameters=defaults | parameters, **rest)

    def parse_resource(*arguments):
        kind, resource, name = parse(*arguments)
        resource = _without_no_value(resource)
        if name == "AWS::IAM::Policy":
            resource["Properties"]["PolicyDocument"] = json.dumps(resource["Properties"]["PolicyDocument"])
        return kind, resource, name

    update = parsing.parse_and_update_resource

    def update_resource(name, resource, made, **place):
        """A condition can turn a resource on or off. moto forgets one that it cannot update."""
        if "Condition" in resource and not made.lazy_condition_map[resource["Condition"]]:
            return None
        if made._parsed_resources.get(name) is None:
            made._parsed_resources.pop(name, None)
            return made[name]
        return update(name, resource, made, **place) or made[name]

    def update_role(original_resource, cloudformation_json, **_):
        for policy in cloudformation_json["Properties"]["Policies"]:
            original_resource.put_policy(policy["PolicyName"], policy["PolicyDocument"])
        return original_resource

    def apply(change_set):
        stack = change_set.stack
        stack.resource_map.update(change_set.template_dict, change_set.parameters)
        stack.template_dict, stack.parameters = change_set.template_dict, change_set.parameters
        stack.output_map = stack._create_output_map()

    def parameter_list(stack):
        stated = stack.resource_map.input_parameters
        return [{"ParameterKey": name, "ParameterValue": value} for name, value in stated.items()]

    with ExitStack() as patches:
        for owner, name, value in (
            (models.CloudFormationBackend, "create_change_set", create_change_set),
            (models.ChangeSet, "apply", apply),
            (models.Stack, "parameter_list", property(parameter_list)),
            (parsing, "resource_class_from_type", lambda kind: Kept if kind in _KEPT else class_of(kind)),
            (Role, "update_from_cloudformation_json", staticmethod(update_role)),
            (parsing, "parse_and_update_resource", update_resource),
            (parsing, "parse_resource", parse_resource),
        ):
            patches.enter_context(mock.patch.object(owner, name, value))
        yield


def _transformed(template, parameters):
    command = [sam_environment() / "bin" / "python", "-c", _TRANSFORM, json.dumps(parameters)]
    return subprocess.run(command, input=template, stdout=subprocess.PIPE, text=True, check=True).stdout


def _without_no_value(value):
    if isinstance(value, list):
        return [_without_no_value(item) for item in value if item is not None]
    if isinstance(value, dict):
        return {name: _without_no_value(item) for name, item in value.items()}
    return value
