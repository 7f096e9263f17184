"""What a program written against Hark can name, one promise a line, read from the code's own declarations."""

import inspect
import json
import re
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import click
import yaml
from pydantic import BaseModel

import hark
from hark.api.mcp.protocol import CURRENT_VERSION, HANDSHAKE_VERSIONS
from hark.api.mcp.tools import TOOLS
from hark.api.openapi import openapi_document
from hark.cli.group import cli
from hark.hosted.workflows.format import Manifest
from hark.settings import Settings, variable_of

ROOT = Path(hark.__file__).parent.parent
_NOT_PROMISED = {*dir(Exception), "to_json", "from_json"}


def surface():
    parts = (_python_names(), _commands(cli, "hark"), _routes(), _mcp(), _settings(), _stack(), _workflows())
    return {line for part in (*parts, _entry_points()) for line in part}


def _python_names():
    for name in hark.__all__:
        value = getattr(hark, name)
        members = inspect.getmembers(value) if inspect.isclass(value) else []
        own = [(f"{name}.{m}", v) for m, v in members if m[0] != "_" and m not in _NOT_PROMISED]
        for label, member in [(name, value), *own]:
            yield f"hark.{label}"
            # A Run comes only from Memory.run.
            is_ours = (
                getattr(member, "__module__", "").startswith("hark.") and callable(member) and label != "Run"
            )
            for parameter in inspect.signature(member).parameters if is_ours else ():
                if parameter not in ("self", "args", "kwargs") and not parameter.startswith("_"):
                    yield f"hark.{label}({parameter})"


def _commands(command, prefix):
    yield prefix
    yield from (f"{prefix} {flag}" for p in command.params if isinstance(p, click.Option) for flag in p.opts)
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    yield from (f"{prefix} argument {place}" for place, _ in enumerate(arguments, 1))
    for parameter in command.params:
        name = (
            f"argument {arguments.index(parameter) + 1}"
            if parameter in arguments
            else max(parameter.opts, key=len)
        )
        if parameter.required:
            yield f"{prefix} requires {name}"
        yield from (f"{prefix} {name} = {choice}" for choice in getattr(parameter.type, "choices", ()))
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(None, name), f"{prefix} {name}")


def _routes():
    document = json.loads(openapi_document())
    models = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query":
                    yield f"{route}?{parameter['name']}"
                    if parameter.get("required"):
                        yield f"{route} requires ?{parameter['name']}"
            yield from _accepted(f"{route} body", _json_schema(operation.get("requestBody", {})), models)
            for status, answer in operation["responses"].items():
                if status < "300":
                    yield from _given(f"{route} {status}", _json_schema(answer), models)
    yield from _given("error", models["Error"], models)


def _json_schema(message):
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _accepted(name, schema, models):
    """A line for each type and value, so that accepting more breaks none."""
    for place, choices in _places(name, schema, models):
        yield place
        for choice in choices:
            yield from (f"{place} takes {kind}" for kind in _types([choice]))
            yield from (f"{place} = {value}" for value in choice.get("enum", ()))
            yield from (f"{place} requires {field}" for field in choice.get("required", ()))


def _given(name, schema, models):
    """One line for all of a field's types, as a reader is not ready for another."""
    for place, choices in _places(name, schema, models):
        yield f"{place} gives {' or '.join(_types(choices)) or 'anything'}"


def _places(name, schema, models):
    choices = list(_choices(schema, models))
    yield name, choices
    for choice in choices:
        for field, part in choice.get("properties", {}).items():
            yield from _places(f"{name}.{field}", part, models)
        for mark, keyword in (("[]", "items"), (".*", "additionalProperties")):
            if isinstance(choice.get(keyword), dict):
                yield from _places(name + mark, choice[keyword], models)


def _choices(schema, models):
    if "$ref" in schema:
        yield from _choices(models[schema["$ref"].rpartition("/")[2]], models)
    elif parts := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for part in parts:
            yield from _choices(part, models)
    else:
        yield schema


def _types(choices):
    return sorted({choice["type"] for choice in choices if "type" in choice})


def _mcp():
    yield from (f"mcp revision {version}" for version in (CURRENT_VERSION, *HANDSHAKE_VERSIONS))
    for name, tool in TOOLS.items():
        yield from _accepted(f"mcp {name}", tool.listing(name)["inputSchema"], {})


def _settings():
    """The server's, and the variables that clients and the deployer name in their code."""
    yield from (f"setting {variable_of(field)}" for field in Settings.model_fields if field != "environ")
    for folder in ("hark", "handler", "infra", "workflows"):
        for path in (*(ROOT / folder).rglob("*.py"), *(ROOT / folder).rglob("*.toml")):
            names = re.findall(r'"((?:HARK|OPENAI|GEMINI)_[A-Z_]*[A-Z])"', path.read_text())
            yield from (f"setting {name}" for name in names)


def _stack():
    template = yaml.load((ROOT / "infra" / "template.yaml").read_text(), yaml.BaseLoader)
    yield from (f"stack output {name}" for name in template["Outputs"])
    # A resource under another name is deleted and made anew.
    yield from (f"stack resource {name}" for name in template["Resources"])
    yield "stack"
    for name, parameter in template["Parameters"].items():
        yield f"stack parameter {name}"
        yield from (f"stack parameter {name} = {value}" for value in parameter.get("AllowedValues", ()))
        if "Default" not in parameter:
            yield f"stack requires {name}"
    yield from _commands(import_module("infra.deploy").deploy, "make deploy")


def _workflows():
    """The keys of each table of workflow.toml. Code chooses a tool's table, so no schema has them all."""
    tables = [next(base for base in Manifest.__mro__ if BaseModel in base.__bases__)]
    for table in tables:
        tables += table.__subclasses__()
        yield (name := f"workflow.toml {table.__name__}")
        for key, field in table.model_fields.items():
            yield f"{name}.{field.alias or key}"
            if field.is_required():
                yield f"{name} requires {field.alias or key}"


def _entry_points():
    """What installed scripts, hooks' commands and deployed stacks start."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    yield from (f"script {name}" for name in project["scripts"])
    for module, function in (("hark.cli", "main"), ("handler.main", "handle")):
        if callable(getattr(import_module(module), function, None)):
            yield f"module {module}:{function}"
    yield from (
        f"module {name}" for name in ("hark.__main__", "infra.deploy", "infra.package") if find_spec(name)
    )
