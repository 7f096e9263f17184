import asyncio
import datetime
import functools
import inspect
import pathlib
import sqlite3
import subprocess
import sys
import threading
import typing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pydantic
import pytest

import hark
from tests.support.clients import SCOPE

WRONG, RIGHT = "SELECT name FROM countries", "SELECT name FROM country"
SECRET = "ghp_" + "a1B2" * 9


def query_database(query: str, limit: int = 10) -> list[tuple]:
    """Run one query."""
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE country (name text); INSERT INTO country VALUES ('Peru')")
    return database.execute(query).fetchmany(limit)


sql = hark.tool(query_database, name="sql")


@hark.tool(name="sql")
async def async_sql(query: str):
    await asyncio.sleep(0)
    return query_database(query)


@hark.tool
def echo(value):
    return value


@pytest.fixture
def taught(memory):
    with memory.run("List the countries"):
        with pytest.raises(sqlite3.OperationalError):
            sql(WRONG)
        sql(RIGHT)
    return memory


def test_an_advised_call_goes_ahead_and_its_failure_carries_the_recovery(taught, steps_of):
    with taught.run("Something else") as run, pytest.raises(sqlite3.OperationalError) as raised:
        sql(WRONG)

    assert "`country` in place of `countries`" in run.brief
    assert str(raised.value) == "no such table: countries"
    assert RIGHT in raised.value.__notes__[0]
    assert [advice.kind for advice in run.advice] == ["warning", "recovery"]
    assert [(step["arguments"], step["ok"]) for step in steps_of(run)] == [({"query": WRONG}, False)]


def test_a_blocked_call_is_neither_made_nor_recorded(taught, steps_of):
    made = []
    with taught.run("Again", on_warning="block") as run, pytest.raises(hark.DeadEnd) as raised:
        hark.tool(lambda query: made.append(query), name="sql")(WRONG)

    assert raised.value.advice.calls == [{"tool": "sql", "arguments": {"query": RIGHT}}]
    assert made == steps_of(run) == []


def test_async_tools_are_advised_and_blocked_alike(taught):
    async def work():
        async with taught.run("Advised"):
            with pytest.raises(sqlite3.OperationalError) as raised:
                await async_sql(WRONG)
        async with taught.run("Blocked", on_warning="block"):
            with pytest.raises(hark.DeadEnd):
                await async_sql(WRONG)
            return hark.explain(raised.value), await async_sql(RIGHT)

    explanation, rows = asyncio.run(work())
    assert RIGHT in explanation
    assert rows == [("Peru",)]


def test_a_returned_error_keeps_its_text_and_gains_the_recovery(taught):
    error = "OperationalError: no such table: countries"
    quiet = hark.tool(lambda query: error, name="sql", failed=lambda text: "Error" in text)
    with taught.run("Again"):
        result = quiet(WRONG)
    assert result.startswith(error)
    assert RIGHT in result


def test_raises_converts_a_failure_and_keeps_its_cause(taught):
    converting = hark.tool(sql, raises=LookupError)
    with taught.run("Again"), pytest.raises(LookupError, match="FROM country") as raised:
        converting(WRONG)
    assert isinstance(raised.value.__cause__, sqlite3.OperationalError)
    with pytest.raises(LookupError, match="no such table"):
        converting(WRONG)


def test_a_wrapped_tool_looks_like_its_function():
    assert inspect.signature(sql) == inspect.signature(query_database)
    assert typing.get_type_hints(sql) == typing.get_type_hints(query_database)
    assert (sql.__name__, sql.__doc__) == ("query_database", "Run one query.")
    assert inspect.iscoroutinefunction(async_sql)
    assert not inspect.iscoroutinefunction(sql)


def test_outside_a_run_a_tool_is_just_its_function(gateway):
    assert sql(RIGHT) == asyncio.run(async_sql(RIGHT)) == [("Peru",)]
    assert gateway.received == []


def test_concurrent_tasks_keep_to_their_own_runs(memory, steps_of):
    async def work(number, all_open):
        async with memory.run(f"Task {number}") as run:
            await all_open.wait()
            await asyncio.gather(async_sql(f"SELECT {number}"), asyncio.to_thread(sql, f"SELECT {number}"))
        return run

    async def all_of_them():
        all_open = asyncio.Barrier(4)
        return await asyncio.gather(*(work(number, all_open) for number in range(4)))

    for number, run in enumerate(asyncio.run(all_of_them())):
        assert [step["arguments"]["query"] for step in steps_of(run)] == [f"SELECT {number}"] * 2


def test_plain_threads_find_the_only_open_run(memory, steps_of):
    with memory.run("Fan out") as run, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(echo, range(16))) == list(range(16))
    assert sorted(step["arguments"]["value"] for step in steps_of(run)) == list(range(16))


def test_a_plain_thread_never_guesses_between_runs(memory, steps_of, caplog):
    with memory.run("Outer") as outer, memory.run("Inner") as inner, ThreadPoolExecutor(1) as pool:
        assert pool.submit(hark.tool(echo, name="stray"), "lost").result() == "lost"
        pool.submit(outer.tool(echo), "tied").result()
    assert [step["output"] for step in steps_of(outer)] == ["tied"]
    assert steps_of(inner) == []
    assert "run.tool(stray)" in caplog.text


def test_every_kind_of_callable_is_recorded_when_it_has_done_its_work(memory, steps_of):
    class Shop:
        @hark.tool(ignore=["connection"])
        def price(self, item, connection=None, **options):
            return 3

        async def __call__(self, item):
            return 4

    @hark.tool
    def lines():
        yield "one"
        raise OSError("cut short")

    @hark.tool
    async def pages():
        yield "page"

    async def the_async_ones():
        assert await hark.tool(Shop())("tea") == 4
        assert await hark.tool(lambda: asyncio.sleep(0, 5), name="later")() == 5
        assert [page async for page in pages()] == ["page"]

    with memory.run("All kinds") as run:
        assert run.tool(Shop().price)("tea", connection=object(), size="large") == 3
        assert hark.tool(functools.partial(query_database, limit=1))(RIGHT) == [("Peru",)]
        with pytest.raises(OSError, match="cut short"):
            list(lines())
        with pytest.raises(TypeError):
            echo(colour="red")
        asyncio.run(the_async_ones())

    assert [(step["tool"], step["arguments"], step["ok"]) for step in steps_of(run)] == [
        ("price", {"item": "tea", "size": "large"}, True),
        ("query_database", {"query": RIGHT}, True),
        ("lines", {}, False),
        ("echo", {"colour": "red"}, False),
        ("Shop", {"item": "tea"}, True),
        ("later", {}, True),
        ("pages", {}, True),
    ]


def test_a_future_is_not_taken_for_a_success(memory, steps_of):
    with memory.run("Start it") as run, ThreadPoolExecutor(1) as pool:
        started = hark.tool(lambda query: pool.submit(query_database, query), name="sql")(WRONG)
        assert isinstance(started.exception(), sqlite3.OperationalError)
    assert steps_of(run) == []


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError("no")

    __repr__ = __str__


def nested(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), [])


def circular():
    value = {}
    value["self"] = value
    return value


def test_any_value_is_returned_as_it_is_and_recorded(memory, steps_of, caplog):
    values = [
        *(float("nan"), float("inf"), 10**5000, b"\xff\x00", "nul\x00 \ud800 \x1b[31m", None),
        *({1: 2, (3, 4): {5}}, nested(5_000), circular(), Unprintable(), object(), threading.Lock()),
        *("😀" * 2_000_000, list(range(200_000)), ["😀" * 15_000] * 100, iter([1, 2])),
        *(datetime.date(2026, 1, 2), pathlib.Path("/srv/app")),
    ]
    with memory.run("😀" * 100_000) as run:
        assert all(echo(value) is value for value in values)

    steps = steps_of(run)
    assert len(steps) == len(values)
    assert [step["arguments"]["value"] for step in steps[-2:]] == ["2026-01-02", "/srv/app"]
    assert list(values[-3]) == [1, 2]
    assert caplog.records == []


def test_arguments_are_recorded_as_they_were_passed(memory, steps_of):
    with memory.run("Mutate") as run:
        hark.tool(lambda items: items.clear(), name="clear")([1, 2])
    assert steps_of(run)[0]["arguments"] == {"items": [1, 2]}


def test_an_odd_exception_is_raised_as_it_is_and_its_code_is_kept(memory, steps_of):
    class Denied(Exception):
        sqlstate = "42501"

    @hark.tool
    def fail(number):
        raise errors[number]

    errors = [
        Unprintable(),
        Denied("no"),
        FileNotFoundError(2, "No such file"),
        hark.ToolError("gone", kind="missing"),
        subprocess.CalledProcessError(127, "x", stderr=b"sh: x: not found"),
    ]
    with memory.run("Fail") as run:
        for number, error in enumerate(errors):
            with pytest.raises(type(error)) as raised:
                fail(number)
            assert raised.value is error
        echo(subprocess.CompletedProcess("x", 126, "", "cannot execute"))

    assert [(step["error_code"], step["exit_code"], step["failure_kind"]) for step in steps_of(run)] == [
        (None, None, "unknown"),
        ("42501", None, "denied"),
        ("ENOENT", None, "missing"),
        ("missing", None, "missing"),
        (None, 127, "missing"),
        (None, 126, "denied"),
    ]


@pytest.mark.parametrize(
    ("error", "status", "steps"),
    [
        (ValueError(), "failed", 1),
        (KeyboardInterrupt(), "unknown", 0),
        (asyncio.CancelledError(), "unknown", 0),
    ],
)
def test_only_a_failure_is_evidence(memory, api, error, status, steps):
    @hark.tool
    def stop():
        raise error

    with pytest.raises(type(error)), memory.run("Stop") as run:
        stop()
    stored = api.get(f"/v1/runs/{run.id}")
    assert (stored["status"], len(stored["steps"])) == (status, steps)


def test_a_run_keeps_what_it_is_told(memory, api):
    with memory.run("Refund", revision="v7") as run:
        run.outcome, run.summary, run.dollars = "failed", "Too late.", 0.25
    stored = api.get(f"/v1/runs/{run.id}")
    assert (stored["status"], stored["summary"], stored["revision"]) == ("failed", "Too late.", "v7")
    assert stored["metrics"]["dollars"] == 0.25


def test_secrets_never_leave_the_process(memory, gateway):
    @dataclass
    class Login:
        password: str
        hidden: str = field(repr=False)

    class Account(pydantic.BaseModel):
        pin: pydantic.SecretStr

    with memory.run(f"Push with {SECRET}") as run:
        echo([Login("hunter-two", "hunter-three"), Account(pin="hunter-four")])
        # Across the places where a long text is cut.
        for padding in range(7_940, 8_000, 10):
            echo(f"{'. ' * (padding // 2)}{SECRET}{' .' * 100_000} {SECRET}{' .' * (padding // 2)}")
        run.summary = SECRET
    memory.note(f"Use {SECRET}")

    assert "hunter" not in gateway.everything()
    assert "a1B2" not in gateway.everything()


def test_without_contents_files_and_results_stay_here(gateway):
    with hark.Memory(**SCOPE, contents=False).run("Write"):
        hark.tool(lambda path, content: "private result", name="write_file")("a.txt", "private text")
    assert "a.txt" in gateway.everything()
    assert "private" not in gateway.everything()


def test_a_held_out_run_gets_no_advice(taught):
    taught.hold_out(1)
    with taught.run("Again", on_warning="block") as run, pytest.raises(sqlite3.OperationalError):
        sql(WRONG)
    assert (run.held_out, run.brief, run.advice) == (True, "", [])


def test_an_invalidated_lesson_stops_warning(taught):
    with taught.run("Again") as run:
        taught.invalidate(run.check("sql", {"query": WRONG}).lesson_id, "The table exists now.")
        assert run.check("sql", {"query": WRONG}) is None
    with pytest.raises(hark.HarkError, match="No lesson, recipe, fact, note or experience"):
        taught.invalidate(run.id, "A run is none of these.")


def test_best_tools_gives_back_the_callers_own_objects(memory):
    weather = {"type": "function", "function": {"name": "weather", "description": "Get a city's forecast."}}
    tools = [sql, {"name": "email", "description": "Send an email."}, weather]
    assert memory.best_tools("Will it rain in Lima tomorrow?", tools, limit=1)[0] is weather


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: hark.Memory(" "),
        lambda: hark.Memory("a", on_warning="deny"),
        lambda: hark.Memory("a", timeout=0),
        lambda: setattr(hark.Memory("a").run("b"), "outcome", "success"),
        lambda: hark.Memory("a").best_tools("b", [object()]),
        lambda: hark.tool("sql"),
        lambda: hark.tool(echo, block=True),
    ],
)
def test_a_mistake_in_the_code_is_named_at_once(mistake):
    with pytest.raises(hark.HarkError):
        mistake()


def test_the_sdk_loads_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); from hark import *; Memory('a').run('b');"
        "print({name.split('.')[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'hark'}\n"


def test_an_error_is_read_through_its_wrapper(memory, steps_of):
    @hark.tool
    def fail(grouped):
        if grouped:
            raise ExceptionGroup("tasks", [ExceptionGroup("more", [PermissionError(13, "no")])])
        raise RuntimeError("the request went wrong") from TimeoutError("timed out")

    with memory.run("Fail") as run:
        with pytest.raises(ExceptionGroup):
            fail(True)
        with pytest.raises(RuntimeError):
            fail(False)

    assert [step["failure_kind"] for step in steps_of(run)] == ["denied", "transient"]
