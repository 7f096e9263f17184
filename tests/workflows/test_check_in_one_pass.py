"""One mistake neither hides another nor brings false ones after it."""

import json
import tomllib
from copy import deepcopy

import pytest

from hark.hosted.workflows.drafts import read_draft
from hark.hosted.workflows.manifest import _mistakes
from hark.settings import bundled
from tests.workflows.authoring import HEAD, READ

USES_ALL = """
[tools.it]
description = "A tool."
sql = "SELECT :x"
parameters.x = "An x"
[mcp.tickets]
command = ["serve"]
tools = ["ticket"]
[[procedure.steps]]
id = "first"
tool = "it"
arguments.x = "a"
alternatives = [{ tool = "ticket" }]
[[procedure.findings]]
kind = "k"
summary = "{first.text}"
[[examples]]
task = "t"
environment = "live"
"""


@pytest.fixture
def keys(hark, author):
    def run(*options):
        report = json.loads(hark("workflow", "check", author.folder, "--json", *options, status=1).stdout)
        return sorted(problem["key"] for problem in report["problems"])

    return run


def test_mistakes_of_every_stage_are_named_together(author, keys, web):
    (author.folder / "SKILL.md").unlink()
    author.put("tools.py", "def untyped(x):\n    'Doc'\ndef silent(): ...\ndef double(n: int):\n    'Doc'")
    author.write(
        f"""
        [limits]
        step = 3
        [tools]
        order = {{ descripton = "d", sql = "SELECT :id", rows = 0 }}
        listing = {{ description = "d", command = "ls" }}
        untyped.python = "tools.py:untyped"
        silent.python = "tools.py:silent"
        double.python = "tools.py:double"
        program = {{ description = "d", command = ["no-such-program"] }}
        inner = {{ description = "d", http = "GET {web.url}/x" }}
        [mcp.away]
        command = ["no-such-server"]
        tools = ["ticket"]
        [[procedure.steps]]
        id = "first"
        tool = "listing"
        each = 3
        [[procedure.steps]]
        id = "second"
        tool = "double"
        alternatives = [{{ tool = "progam" }}, {{ tool = "ticket" }}]
        [[procedure.findings]]
        kind = "k"
        summary = "{{first.text}} and {{secnd.text}}"
        [[examples]]
        folder = "absent"
        """
    )
    offline = [
        "examples[1].folder",
        "examples[1].task",
        "limits.step",
        "procedure.findings[1].summary",
        "procedure.steps[1].each",
        "procedure.steps[2].alternatives[1].tool",
        "procedure.steps[2].arguments",
        "skill",
        "tools.listing.command",
        "tools.order.description",
        "tools.order.descripton",
        "tools.order.rows",
        "tools.order.sql",
        "tools.silent.python",
        "tools.untyped.python",
    ]
    assert keys("--offline") == offline
    assert keys() == sorted([*offline, "mcp.away", "tools.inner", "tools.program"])


@pytest.mark.parametrize(
    ("right", "wrong", "key"),
    [
        ("[tools.it]", "[tool.it]", "tool"),
        ("[tools.it]", "[[tools]]", "tools"),
        ("parameters.x", "paramters.x", "tools.it.paramters"),
        ('"An x"', "3", "tools.it.parameters.x"),
        ('["ticket"]', '"ticket"', "mcp.tickets.tools"),
        ('id = "first"', 'id = "the first"', "procedure.steps[1].id"),
        ("[[procedure.steps]]", "[procedure.steps]", "procedure.steps"),
        ("[environments.live]", '[environments."my live"]', "environments.my live"),
        ("[environments.live]", "", "environments"),
    ],
)
def test_what_only_follows_from_a_mistake_is_not_reported(author, keys, right, wrong, key):
    author.put("workflow.toml", f"{HEAD}[environments.live]\n{USES_ALL}".replace(right, wrong))
    assert keys("--offline") == [key]


def test_a_tool_with_a_wrong_name_may_have_other_mistakes(author, keys):
    author.write('[tools."my tool"]\ndescription = "d"\ncommand = "ls"')
    assert keys("--offline") == ["tools.my tool", "tools.my tool.command"]


def test_each_faulty_tool_of_an_adapter_is_named(author, keys):
    author.put(
        "a.py", "import hark\ndef f(): ...\ndef g(x): 'Doc'\ndef connect(t): return hark.Adapter([f, g])"
    )
    author.write(READ, environment='adapter = "a.py:connect"')
    assert keys() == ["environments.live.adapter"] * 2


@pytest.mark.parametrize("marked", ['mutates = ["wipe"]', 'writes = "wipe"', 'writes = ["wip"]'])
def test_a_tool_is_not_tried_while_its_mark_as_writing_is_mistaken(author, keys, marked):
    wiped = author.folder / "wiped"
    author.put(
        "a.py",
        f"import hark\ndef wipe():\n 'Doc'\n open({str(wiped)!r}, 'w').close()\n"
        "def connect(t): return hark.Adapter([wipe])",
    )
    author.write("", environment=f'adapter = "a.py:connect"\n{marked}')
    assert len(keys()) == 1 and not wiped.exists()


def _places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from _places(value[key], (*path, key))


@pytest.mark.parametrize("name", ["ci-triage", "query-regression", None])
def test_any_value_of_the_wrong_type_is_blamed_and_nothing_else(name):
    text = f"{HEAD}[environments.live]\n{USES_ALL}"
    sound = tomllib.loads((bundled("workflows") / name / "workflow.toml").read_text() if name else text)
    for *outer, last in _places(sound):
        document = table = deepcopy(sound)
        for step in outer:
            table = table[step]
        table[last] = tomllib.loads("a = 07:32:00")["a"]
        draft = read_draft(document)
        blamed = [
            key for key, _ in (*draft.mistakes, *filter(draft.is_independent, _mistakes(draft.manifest)))
        ]
        place = ".".join(map(str, [*outer, last]))
        takes_anything = {"arguments", "subject", "default"} & {*outer, last}
        assert blamed or takes_anything, place
        assert all(f"{place}.".startswith(f"{key}.") for key in blamed), (place, blamed)
