"""The libraries' private members that Hark leans on. An upgrade that drops one fails here, by name."""

import ast
from pathlib import Path

import psycopg
import pytest
from aws_lambda_powertools.event_handler import LambdaFunctionUrlResolver
from aws_lambda_powertools.event_handler.api_gateway import Route

import hark

PACKAGE = Path(hark.__file__).parent
RESOLVER = LambdaFunctionUrlResolver()
LEANED_ON = {
    # Powertools has no public way to serve two requests at once, or to leave errors to the caller.
    "api/resolver.py": {
        "_build_middleware_stack": Route,
        "_build_response": RESOLVER,
        "_call_exception_handler": RESOLVER,
        "_dynamic_routes": RESOLVER,
        "_resolve": RESOLVER,
        "_static_routes": RESOLVER,
        "_to_proxy_event": RESOLVER,
    },
    # What `Connection.wait` raises at its timeout.
    "store/connection.py": {"_WaitTimeout": psycopg.errors},
}


def private_members(path):
    """Those that the file uses or overrides, and does not make itself."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    methods = {f.name for c in nodes if isinstance(c, ast.ClassDef) for f in c.body if hasattr(f, "name")}
    own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    own |= {name for name in methods if not hasattr(RESOLVER, name)}
    names = {node.attr for node in attributes} | methods
    return {name for name in names - own if name.startswith("_") and not name.endswith("__")}


@pytest.mark.parametrize("file", LEANED_ON)
def test_each_private_member_is_named_here_and_still_there(file):
    assert private_members(PACKAGE / file) == set(LEANED_ON[file])
    assert [name for name, owner in LEANED_ON[file].items() if not hasattr(owner, name)] == []
