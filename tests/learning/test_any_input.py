import json
import subprocess
import sys
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hark import learning
from hark.domain.lessons import Claim, Lesson
from tests.learning.awkward import AWKWARD_TEXTS, nested
from tests.learning.telling import call, fails, sh, sql, steps


def exercise(*events):
    run = steps(*events)
    votes = learning.derive(run)
    assert len({vote.key for vote in votes}) == len(votes)
    lessons = [Lesson(uuid4(), v.key, v.claim, uuid4(), 1, datetime.now(UTC)) for v in votes if v.claim]
    for step in run:
        keys = learning.call_keys(step.call)
        assert 1 <= len(keys) <= 56
        learning.step_keys(learning.read_step(step.call, step.result))
        learning.warnings_for(step.call, lessons)
        assert len(learning.describe_call(step.call, 80)) <= 80
        if step.failure:
            assert 0 < len(step.failure.fingerprint) <= 240
            for lesson in lessons:
                # Any recovery, even another failure's, is made for this call or not at all.
                found = learning.choose_recovery(step.call, step.failure, [lesson])
                assert found is None or found[1] != (step.call,)
    return votes


@pytest.mark.parametrize("text", AWKWARD_TEXTS.values(), ids=AWKWARD_TEXTS)
def test_awkward_text(text):
    for make in (sh, lambda text: sql(f"SELECT {text}"), lambda text: call("frob", name=text)):
        exercise(fails(make(text), text), make(text + " x"))


def test_deep_nesting():
    exercise(fails(call("frob", a=nested(3000)), "not found"), call("frob", a=nested(3000), b=1))


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=9).map(" ".join)


_SCRIPTS = joined(
    *[
        "pytest",
        "python",
        "-m",
        "-c",
        "a/b.py",
        "cd",
        "x",
        "&&",
        "|",
        ";",
        ">",
        "<<E",
        "\nE\n",
        "'",
        "(",
        ")",
        "pip",
        "install",
        "X=1",
        "env",
        "é",
        "git",
    ]
)
_QUERIES = joined(
    *[
        "a",
        "b",
        "a.b",
        "t",
        "t.*",
        "FROM",
        "JOIN",
        "ON",
        "AS",
        ",",
        "(",
        ")",
        "WHERE",
        "SELECT",
        '"B"',
        "=",
        "1",
        ".",
    ]
).map("SELECT {}".format)
_VALUES = st.recursive(
    st.sampled_from([None, True, 404, "", "a", "a/b.py", "card_12"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "id"]), inner),
    max_leaves=4,
)
_CALLS = (
    _SCRIPTS.map(sh)
    | _QUERIES.map(sql)
    | st.builds(
        lambda tool, arguments: call(tool, **arguments),
        st.sampled_from(["bash", "sql", "write"]),
        st.dictionaries(st.sampled_from(["command", "query", "path", "id", "cwd"]), _VALUES, max_size=3),
    )
)
_ERRORS = st.sampled_from(
    [
        *("", "boom", "pytest: command not found", "No module named x", "a/b.py: No such file", "forbidden"),
        *("no such table: t", "no such column: a", "'a' is a required property", "card cannot be used"),
    ]
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(_CALLS | st.builds(fails, _CALLS, _ERRORS), max_size=6))
def test_any_run_gives_claims_that_survive_storage(events):
    for claim in (vote.claim for vote in exercise(*events) if vote.claim):
        stored = Claim.from_json(json.loads(json.dumps(claim.to_json())))
        assert stored == claim


def test_a_parser_loads_only_for_a_call_that_needs_it():
    code = (
        "import sys; from hark.domain.runs import Call; from hark import learning;"
        "learning.call_keys(Call('search', {'query': 'cheap flights'}));"
        "print(sorted({'sqlglot', 'tree_sitter'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
