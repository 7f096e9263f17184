"""The importers and the rules of memory, on any input: they never raise, and take linear time."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hark import learning
from hark.api.routes.imports import ImportedRun
from hark.domain.errors import BadInput
from hark.domain.runs import Call, Result, Step
from hark.formats import inputs, privacy
from hark.formats.importers import read_runs
from hark.formats.importers.inference import inferred_result
from hark.formats.importers.payloads import run_fields, step_fields
from tests.faults.growth import is_linear, repeated
from tests.importers import samples
from tests.learning.awkward import awkward_texts

FEW_AND_MANY = pytest.mark.parametrize("count", [15, pytest.param(100, marks=pytest.mark.slow)])
ODD_VALUES = st.sampled_from(
    [
        *(None, True, -1, 10**30, 1e308, float("nan"), "", " ", "\x00", "\ud800", "1" * 5_000, "[" * 2_000),
        *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "{'a': {1}}", '{"a": NaN}', "{[]: 1}"),
        *([], [None], [[]], [{}], {}, {"type": []}, {"role": {}}, {"intValue": "x"}, {"text": 1}),
    ]
)


def uploads(path):
    """What `hark import` would send. A file in no known format is refused."""
    with suppress(BadInput):
        return [
            run_fields(run) | {"steps": [step_fields(step) for step in run.steps]}
            for run in read_runs([path], lambda problem: None)
        ]
    return []


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from places(item)


def written(folder, records):
    path = folder / "recording.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@FEW_AND_MANY
@pytest.mark.parametrize("name", samples.EVERY_FORMAT)
def test_a_recording_with_wrong_values_gives_only_runs_that_the_server_takes(tmp_path, name, count):
    @settings(max_examples=count)
    @given(st.lists(st.tuples(st.integers(0, 10_000), ODD_VALUES), min_size=1, max_size=3))
    def holds(changes):
        records = copy.deepcopy(samples.EVERY_FORMAT[name])
        for position, value in changes:
            everywhere = list(places(records))
            container, key = everywhere[position % len(everywhere)]
            container[key] = copy.deepcopy(value)
        for upload in uploads(written(tmp_path, records)):
            ImportedRun.model_validate(json.loads(json.dumps(upload, allow_nan=False, default=str)))

    assert uploads(written(tmp_path, samples.EVERY_FORMAT[name]))
    holds()


@FEW_AND_MANY
def test_a_damaged_file_gives_no_more_steps_than_it_held(tmp_path, count):
    @settings(max_examples=count)
    @given(
        st.sampled_from(list(samples.EVERY_FORMAT)),
        st.floats(0, 1),
        st.integers(0, 300),
        st.binary(max_size=8),
    )
    def holds(name, where, lost, junk):
        path = written(tmp_path, samples.EVERY_FORMAT[name])
        whole, data = uploads(path), path.read_bytes()
        cut = int(where * len(data))
        path.write_bytes(data[:cut] + junk + data[cut + lost :])
        assert sum(len(run["steps"]) for run in uploads(path)) <= sum(len(run["steps"]) for run in whole)

    holds()


def read_by_the_rules(call, result):
    """As the memory service does: a failure, and then a call that works."""
    call, result = inputs.safe_call(call), inputs.safe_result(result)
    failure = learning.read_failure(call, result)
    (
        learning.recovery_keys(call, failure),
        learning.step_keys(learning.read_step(call, Result(True))),
        learning.describe_call(call, 80),
    )
    learning.derive(
        [
            Step(1, call, result, failure),
            Step(2, Call(call.tool, {**call.arguments, "again": 1}), Result(True)),
        ]
    )
    return failure


ERROR_PIECES = st.sampled_from(
    [
        *("Error:", "denied", "not found", "Traceback", "E", '"a"', "'b'", "`c`", "/tmp/x", "0x1f"),
        *("12:00:01", "404", *"{}[]: \n\x00\ud800İß"),
    ]
)
TEXTS = st.lists(ERROR_PIECES | st.text(max_size=5), max_size=10).map("".join)


@FEW_AND_MANY
def test_any_failure_has_a_short_storable_fingerprint_that_is_the_same_each_time(count):
    @settings(max_examples=count * 2)
    @given(
        st.sampled_from(["bash", "sql", "frob"]),
        st.dictionaries(st.sampled_from(["command", "query", "path"]), TEXTS | ODD_VALUES, max_size=2),
        st.builds(Result, st.just(False), TEXTS, st.none() | TEXTS, st.none() | st.integers(-9, 300)),
    )
    def holds(tool, arguments, result):
        failure = read_by_the_rules(Call(tool, arguments), result)
        assert 0 < len(failure.fingerprint) <= 240
        assert b"\\u0000" not in json.dumps(failure.to_json(), ensure_ascii=False).encode().replace(
            b"\\\\", b""
        )
        assert read_by_the_rules(Call(tool, arguments), result) == failure

    holds()


UNITS = [
    *{text[: text.index(text[:20], 1)] for text in awkward_texts(200).values()},
    *(
        " ",
        "a",
        "Error: ",
        "error ",
        "E ",
        "a-",
        "a:",
        "<",
        "[",
        "0",
        "*** Begin Patch\n",
        "cat <<A\n",
        "Exit code: ",
    ),
]
# Called without the limits that the API puts on a text, which would hide the growth.
READERS = {
    "error": lambda text: learning.read_failure(Call("frob"), Result(False, text)),
    "inference": inferred_result,
    "privacy": lambda text: privacy.without_quoted_contents("bash", {"command": text}, text),
}
# These get a text of at most 16,000 characters.
PARSERS = {
    "command": lambda text: read_by_the_rules(Call("bash", {"command": text}), Result(False, text)),
    "query": lambda text: read_by_the_rules(
        Call("sql", {"query": f"SELECT {text}"}), Result(False, "no such column: a")
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*READERS, *PARSERS])
def test_a_long_text_takes_linear_time(name):
    work, size = (READERS[name], 10_000) if name in READERS else (PARSERS[name], 1_950)
    assert sorted(unit for unit in UNITS if not is_linear(work, repeated(unit), size)) == []


RECORDINGS = {
    "run lines": lambda n: [samples.run_line(steps=[samples.query(f"SELECT {i}") for i in range(n)])],
    "chat": lambda n: [
        [
            {"role": "user", "content": "Go"},
            *(m for i in range(n) for m in samples.chat_call("c", "t", {}, "ok")),
        ]
    ],
    "claude code": lambda n: [
        samples.claude_line("user", "Go"),
        *(
            line
            for i in range(n)
            for line in samples.claude_call(f"c{i}", "Bash", {"command": "ls"}, "ok", 1)
        ),
    ],
    "atif": lambda n: [
        samples.REFUNDS["atif"][0] | {"steps": [samples.atif_turn(f"c{i}", "t", "ok") for i in range(n)]}
    ],
    "nested spans": lambda n: [
        samples.otlp(
            [
                samples.agent_span(),
                *(samples.span(i + 2, {}, parent=i + 1) for i in range(n)),
                *(samples.tool_span(n + i + 2, "t", "ok", parent=i + 2) for i in range(n)),
            ]
        )
    ],
    "a span a line": lambda n: [samples.otlp([samples.tool_span(i + 2, "t", "ok")]) for i in range(n)],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RECORDINGS)
def test_a_long_recording_takes_linear_time(tmp_path, name):
    assert sum(len(run["steps"]) for run in uploads(written(tmp_path, RECORDINGS[name](5)))) == 5
    assert is_linear(uploads, lambda size: written(tmp_path, RECORDINGS[name](size)), 400)


STORIES = {
    "one failure again and again": lambda i: ("pytest a.py", "bash: pytest: command not found"),
    "every failure another": lambda i: (f"cat a{i}/x{i}.py", f"cat: a{i}/x{i}.py: No such file or directory"),
    "each failure mended": lambda i: (
        (f"bin/test a{i // 2}.py", None) if i % 2 else (f"pytest a{i // 2}.py", "pytest: command not found")
    ),
    "one failure never mended": lambda i: (
        (f"ls d{i}", None) if i else ("pytest a.py", "pytest: command not found")
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STORIES)
def test_a_long_run_takes_linear_time_to_learn_from(name):
    def steps(count):
        made = []
        for number, (command, error) in enumerate(map(STORIES[name], range(count)), 1):
            call, result = Call("bash", {"command": command}), Result(not error, error or "")
            made.append(Step(number, call, result, learning.read_failure(call, result) if error else None))
        return made

    assert is_linear(learning.derive, steps, 250)
