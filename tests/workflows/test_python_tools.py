import base64
import json
import os

import pytest

from hark.domain.errors import BadInput
from hark.hosted.tools.vault import Vault
from tests.workflows.authoring import Author, caller, data

TOOLS = '''
from __future__ import annotations
import base64, datetime, enum, threading
from typing import Annotated
from pydantic import Field
import hark
from .shared import WHO

class Colour(enum.Enum):
    RED = "red"

def connect(target):
    release = threading.Event()

    def describe(
        schema: Annotated[str, "A schema"],
        colour: Colour = Colour.RED, title: Annotated[int, Field(ge=1)] = 1
    ):
        """Describe."""
        return {"who": WHO, "red": colour is Colour.RED, "on": datetime.date(2026, 1, 2), "api_key": "plain"}

    def act(how: str):
        """Misbehave."""
        if how == "hang":
            release.wait()
        if how == "exit":
            raise SystemExit(3)
        if how == "refuse":
            raise hark.ToolError("not yours", kind="denied", code="42501")
        if how == "file":
            open("/no/such/file")
        if how == "circle":
            circle = []
            circle.append(circle)
            return circle
        password = target.split(":")[2].split("@")[0]
        told = f"{target} {password} {base64.b64encode(password.encode()).decode()}"
        if how == "raise":
            raise ValueError(told)
        return told if how == "text" else {told: [told]}

    async def later() -> str:
        """Wait."""
        return "done"

    return hark.Adapter([describe, act, later], identity=target, revision="v1", close=release.set)
'''
TARGET = "postgresql://ann:marmalade@db.test/shop"


def written(author, who="first", environment=""):
    author.put("tools.py", TOOLS)
    author.put("shared.py", f"WHO = {who!r}")
    return author.write("", environment=f'adapter = "tools.py:connect"\n{environment}')


def test_a_function_s_signature_is_its_schema(author):
    describe = caller(written(author).open(TARGET), "describe")

    assert describe.spec.parameters == {
        "type": "object",
        "additionalProperties": False,
        "required": ["schema"],
        "properties": {
            "schema": {"type": "string", "description": "A schema"},
            "colour": {"type": "string", "enum": ["red"], "default": "red"},
            "title": {"type": "integer", "minimum": 1, "default": 1},
        },
    }
    assert data(describe(schema="s", colour="red")) == {
        "who": "first",
        "red": True,
        "on": "2026-01-02",
        "api_key": "[REDACTED]",
    }
    assert (describe(schema="s", title=0).kind, describe(schema="s", other=1).kind) == ("invalid", "invalid")


@pytest.mark.parametrize(
    ("how", "kind", "text"),
    [
        ("exit", None, "SystemExit: 3"),
        ("refuse", "denied", "not yours"),
        ("file", "missing", "/no/such/file"),
        ("circle", None, "Circular"),
    ],
)
def test_whatever_a_function_raises_is_a_result(author, how, kind, text):
    result = caller(written(author).open(TARGET), "act")(how=how)
    assert (result.ok, result.kind) == (False, kind)
    assert text in result.output


def test_a_function_that_hangs_times_out_and_a_write_says_it_may_have_happened(author):
    workbench = written(author, environment='writes = ["act"]').open(TARGET)

    result = caller(workbench, "act")(timeout=0.05, how="hang")

    assert (result.ok, result.kind, result.error_code) == (False, "transient", "timeout")
    assert "may have happened" in result.output
    assert [spec.writes for spec in workbench.tools.specs] == [False, True, False]
    assert caller(workbench, "later")().output == "done"


@pytest.mark.parametrize("how", ["text", "json", "raise"])
def test_the_target_and_its_password_never_come_back(author, how):
    workbench = written(author).open(TARGET)

    output = caller(workbench, "act")(how=how).output

    assert "[REDACTED]" in output
    for secret in ("marmalade", "db.test", base64.b64encode(b"marmalade").decode()):
        assert secret not in output
    assert "marmalade" not in workbench.scope.environment and "db.test" in workbench.scope.environment


def test_a_short_password_is_masked_as_a_word_and_leaves_names_whole():
    vault = Vault({}.get)
    vault.conceal_target("postgresql://ann:test@db/shop")
    assert vault.scrub("'test' on test_orders, latest") == "'[REDACTED]' on test_orders, latest"


def test_two_workflows_may_have_files_of_one_name_and_an_edit_is_seen(author, tmp_path):
    other = written(Author(tmp_path / "other"), "second")
    written(author)

    def who(writer):
        return data(caller(writer.open(TARGET), "describe")(schema="s"))["who"]

    assert (who(author), who(other)) == ("first", "second")
    os.utime(author.put("shared.py", "WHO = 'the edited one'"), (1, 1))
    assert who(author) == "the edited one"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\nimport nowhere", r"tools.py, line 2: .*nowhere.* Install the package"),
        ("def connect(:", r"tools.py, line 1: .*SyntaxError"),
        ("raise SystemExit", "SystemExit"),
        ("x = 1", "has no function connect"),
        ("def connect(t): return []", r"environments.live.adapter: .*Return hark.Adapter"),
        ("def connect(t): raise OSError(t)", r"OSError: \[REDACTED\]"),
        ("import hark\ndef f(): pass\ndef connect(t): return hark.Adapter([f])", "docstring"),
        (
            "import hark\ndef f(x): 'Doc'\ndef connect(t): return hark.Adapter([f])",
            "x of the tool f has no type",
        ),
        ("import hark\ndef f(): 'Doc'\ndef connect(t): return hark.Adapter([f, f])", "Two tools are named f"),
    ],
)
def test_mistakes_in_python_name_their_place(author, code, message):
    written(author).put("tools.py", code)
    with pytest.raises(BadInput, match=message):
        author.open(TARGET)


def test_a_misspelt_writing_tool_is_refused_rather_than_left_unguarded(author):
    with pytest.raises(BadInput, match="Did you mean act"):
        written(author, environment='writes = ["acts"]').open(TARGET)


def test_a_lone_function_is_declared_like_any_tool(author):
    author.put("math.py", "def double(n: int) -> int:\n    return n * 2")
    double = author.tool('python = "math.py:double"\nwrites = true')
    assert (data(double(n=4)), double.spec.writes) == (8, True)


def test_a_target_that_no_tool_would_get_is_refused(author):
    author.put("math.py", "def double(n: int) -> int:\n    return n * 2")
    for declaration in ('python = "math.py:double"', 'http = "GET https://fixed.test/"'):
        with pytest.raises(BadInput, match="No tool of trial would use --target"):
            author.tool(declaration, "https://staging.test")


def test_functions_that_read_the_target_themselves_have_a_scope_for_each(author):
    author.put("look.py", "def look():\n    'Look.'")
    author.write('[tools.look]\npython = "look.py:look"', environment='target = "CACHE"')
    scopes = []
    for target in (
        "redis://u:marmalade@staging",
        "redis://u:rotated-now@staging",
        "redis://u:marmalade@live",
    ):
        author.secrets["CACHE"] = target
        scopes.append(author.open().scope)
    assert scopes[0] == scopes[1] != scopes[2]


def test_a_kind_that_does_not_exist_is_pointed_out(author, caplog):
    author.put("look.py", "import hark\ndef look():\n    raise hark.ToolError('gone', kind='not_found')")
    assert author.tool('python = "look.py:look"')().output == "gone"
    assert "'not_found'. Choose from: denied, missing" in caplog.text


@pytest.mark.parametrize(
    "command", ["workflow check", "investigate", pytest.param("workflow eval", marks=pytest.mark.slow)]
)
def test_what_a_workflow_prints_stays_out_of_the_json(author, hark, store, monkeypatch, command):
    for name, value in store.environ.items():
        monkeypatch.setenv(name, value)
    author.put("look.py", "print('chatter')\ndef look():\n    'Look.'\n    print('chatter')")
    author.write(
        '[tools.look]\npython = "look.py:look"',
        top='procedure.steps = [{ id = "look", tool = "look" }]\nexamples = [{ task = "Look." }]',
    )
    result = hark(*command.split(), author.folder, *(["Look."] if command == "investigate" else []), "--json")
    assert json.loads(result.stdout)["workflow"] == "trial" and "chatter" in result.stderr
