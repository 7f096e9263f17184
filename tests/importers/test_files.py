"""How a file is saved changes nothing, and a fault costs only its own line."""

import codecs
import gzip
import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hark.formats.importers import read_runs
from hark.formats.importers.payloads import run_fields, step_fields
from hark.formats.importers.records import END_OF_ARRAY, Records
from tests.importers import samples, sessions
from tests.importers.samples import read, run_line, write_lines

EVERY_FORMAT = {
    **samples.EVERY_FORMAT,
    "codex": sessions.codex(),
    "gemini": sessions.gemini(),
    "opencode": [sessions.opencode()],
}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


SAVED_AS = {
    "bom": lambda records: lines(records).encode("utf-8-sig"),
    "crlf": lambda records: lines(records).replace("\n", "\r\n").encode(),
    "cr": lambda records: lines(records).replace("\n", "\r").encode(),
    "utf-16": lambda records: lines(records).encode("utf-16"),
    "utf-16 without a mark": lambda records: lines(records).encode("utf-16-be"),
    "windows-1252": lambda records: lines(records).encode("cp1252"),
    "gzip": lambda records: gzip.compress(lines(records).encode()),
    "gzip of utf-16": lambda records: gzip.compress(lines(records).encode("utf-16")),
    "blank lines": lambda records: ("\n \n" + lines(records).replace("\n", "\n\n")).encode(),
    "no last newline": lambda records: lines(records).rstrip().encode(),
    "one array": lambda records: json.dumps(records).encode(),
    "indented array": lambda records: json.dumps(records, indent=2).encode(),
    "indented records": lambda records: "\n".join(json.dumps(r, indent=2) for r in records).encode(),
    "joined files": lambda records: b"".join(codecs.BOM_UTF8 + lines([r]).encode() for r in records),
    "unknown records": lambda records: lines(x for r in records for x in ({"type": "new"}, r)).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_how_a_file_is_saved_changes_nothing(tmp_path, name, form):
    path = write_lines(tmp_path / "no-suffix", EVERY_FORMAT[name])
    expected, _ = read(path)
    path.write_bytes(SAVED_AS[form](EVERY_FORMAT[name]))

    assert len(expected[0].steps) == 2
    assert read(path) == (expected, [])


@pytest.mark.parametrize(
    "bad", ['{"id": "cut", "task": "Who', '{"id": "cut", "steps": [', '{"id":', "[INFO] done", "oops", "7"]
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bad_line_is_reported_and_the_rest_is_kept(tmp_path, bad, place):
    text = [json.dumps(run_line("a")), json.dumps(run_line("b"))]
    text.insert(place, bad)
    path = tmp_path / "runs.jsonl"
    path.write_text("\n".join(text))

    runs, [problem] = read(path)

    assert [run.name for run in runs] == ["a", "b"]
    assert problem.startswith(f"{path}:{place + 1}: ")


def test_a_bad_item_of_an_indented_array_costs_only_itself(tmp_path):
    text = json.dumps([run_line("a"), run_line("b"), run_line("c")], indent=2).replace('"b"', "b")
    path = tmp_path / "runs.json"
    path.write_text(text)

    runs, [problem] = read(path)

    assert [run.name for run in runs] == ["a", "c"]
    bad_line = text.splitlines().index('    "id": b,') + 1
    assert problem.startswith(f"{path}:{bad_line}: ")


def test_a_cut_off_array_keeps_its_whole_items(tmp_path):
    path = tmp_path / "runs.json"
    path.write_text(json.dumps([run_line("a"), run_line("b")])[:-20])

    runs, [problem] = read(path)

    assert [run.name for run in runs] == ["a"]
    assert problem.startswith(f"{path}:1: bad or cut-off JSON")


def test_a_damaged_document_is_not_called_an_unknown_format(tmp_path):
    path = tmp_path / "run.json"
    path.write_text('{\n  "task": "Look",\n  "steps": [,]\n}')

    assert read(path)[1] == [
        f"{path}:3: bad or cut-off JSON (expecting value). The file holds no whole record."
    ]


def test_cut_off_gzip_keeps_what_came_before(tmp_path):
    path = tmp_path / "runs.gz"
    data = gzip.compress(lines(run_line(str(number)) for number in range(500)).encode())
    path.write_bytes(data[: len(data) // 2])

    runs, problems = read(path)

    assert 100 < len(runs) < 500
    assert any("gzip data is cut off" in problem for problem in problems)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"steps": "none"}, '"steps" must be a list'),
        ({"steps": [{"ok": True}]}, 'step 1 must be an object with a "tool"'),
        ({"steps": [{"tool": "sql", "ok": "maybe"}]}, '"ok" of step 1 must be true or false'),
    ],
)
def test_a_malformed_run_names_its_field(tmp_path, fields, reason):
    path = write_lines(tmp_path / "runs", [run_line("a"), {**run_line("b"), **fields}, run_line("c")])

    runs, [problem] = read(path)

    assert [run.name for run in runs] == ["a", "c"]
    assert problem.startswith(f"{path}:2: ")
    assert reason in problem


@pytest.mark.parametrize("data", [b"a,b\n1,2\n" * 2000, b'{"name": "app"}', b"\x89PNG\r\n\x1a\n\x00\xff"])
def test_an_unknown_format_is_named_once(tmp_path, data):
    path = tmp_path / "mystery"
    path.write_bytes(data)

    runs, [problem] = read(path, write_lines(tmp_path / "runs", [run_line()]))

    assert len(runs) == 1
    assert problem.startswith(f"{path}: unknown format. Hark reads run lines")


def test_a_folder_is_read_to_its_depth_and_its_strangers_are_named_together(tmp_path):
    write_lines(tmp_path / "a" / "deep" / "runs", [run_line("deep")])
    write_lines(tmp_path / "z.jsonl", [run_line("top")])
    for name in "abcde":
        (tmp_path / f"{name}.md").write_text("# Notes")

    runs, problems = read(tmp_path)

    assert [run.name for run in runs] == ["top", "deep"]
    assert problems == [f"{tmp_path}: passed over a.md, b.md, c.md and 2 more (unknown format)"]


def test_linked_folders_are_followed_once(tmp_path):
    write_lines(tmp_path / "elsewhere" / "runs", [run_line()])
    logs = tmp_path / "logs"
    logs.mkdir()
    for name, target in {
        "one": "../elsewhere",
        "two": "../elsewhere",
        "loop": ".",
        "gone": "nowhere",
    }.items():
        (logs / name).symlink_to(target)

    runs, problems = read(logs)

    assert [run.source for run in runs] == [str(logs / "one" / "runs")]
    assert problems == [f"{logs / 'gone'}: cannot be read (No such file or directory)."]


def test_a_clients_side_files_are_passed_over_in_silence(tmp_path):
    write_lines(tmp_path / "shop" / "1.jsonl", samples.transcript())
    for name in (
        "1/subagents/a.meta.json",
        "1/tool-results/b.txt",
        "memory/MEMORY.md",
        "sessions-index.json",
    ):
        write_lines(tmp_path / "shop" / name, [{"entries": []}])
    (tmp_path / "shop" / "logs.json").write_text("[]")
    (tmp_path / "shop" / "runs.csv").write_text("a,b")

    runs, problems = read(tmp_path)

    assert (len(runs), problems) == (1, [f"{tmp_path}: passed over shop/runs.csv (unknown format)"])


@pytest.mark.parametrize("long", ['{"task": "' + "x" * 3_000_000 + '"}', '{"steps": [' + "1," * 1_000_000])
def test_a_line_past_the_limit_is_refused_without_being_held(tmp_path, monkeypatch, long):
    monkeypatch.setattr("hark.formats.importers.records.RECORD_CHARACTERS", 50_000)
    path = tmp_path / "runs"
    path.write_text("\n".join([json.dumps(run_line("a")), long, " " * 3_000_000, json.dumps(run_line("b"))]))

    tracemalloc.start()
    runs, [problem] = read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert [run.name for run in runs] == ["a", "b"]
    assert problem.startswith(f"{path}:2: the record has more than 32,000,000 characters")
    assert peak < 1_000_000


def test_a_character_that_was_cut_off_garbles_no_other(tmp_path):
    path = tmp_path / "runs"
    path.write_bytes(lines([run_line()]).encode() + '{"task": "é'.encode()[:-1])

    assert read(path)[0][0].task == "Who ordered a café table?"


def test_absent_and_empty_files_are_reported(tmp_path):
    (tmp_path / "empty").touch()

    assert read(tmp_path / "absent", tmp_path / "empty") == (
        [],
        [
            f"{tmp_path / 'absent'}: cannot be read (No such file or directory).",
            f"{tmp_path / 'empty'}: holds no records",
        ],
    )


def test_one_long_array_is_not_held_in_memory(tmp_path):
    path = tmp_path / "runs.json"
    path.write_text(json.dumps([run_line(str(number), task="x" * 20_000) for number in range(400)]))

    tracemalloc.start()
    count = sum(1 for _ in read_runs([path], pytest.fail))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert count == 400
    assert peak < path.stat().st_size / 8


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@settings(
    deadline=None,
    max_examples=60,
    database=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(st.lists(st.dictionaries(st.text(max_size=3), JSON, max_size=3), max_size=4), st.integers(1, 9))
def test_where_the_chunks_are_cut_changes_nothing(records, size):
    for text in (lines(records), json.dumps(records), json.dumps(records, indent=1)):
        chunks = (text[start : start + size] for start in range(0, len(text), size))
        found = Records(chunks, lambda line, reason: pytest.fail(reason))

        assert [record for record in found if record is not END_OF_ARRAY] == records


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


ODD_VALUES = [None, True, -1, 1e300, 10**30, float("nan"), "", "\x00\ud800", [], [[1]], {}, {"type": {}}]


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_any_field_may_hold_any_value(tmp_path, name):
    records = json.loads(json.dumps(EVERY_FORMAT[name]))
    path = tmp_path / "odd"
    kept = 0
    for holder, key in list(places_in(records)):
        usual = holder[key]
        for holder[key] in ODD_VALUES:
            path.write_text(json.dumps(records))
            for run in read(path)[0]:
                json.dumps([run_fields(run), *map(step_fields, run.steps)], allow_nan=False)
                kept += 1
        holder[key] = usual

    assert kept > 100
