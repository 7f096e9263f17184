import pytest

from hark.domain.workflows import Limits
from hark.hosted.models.embedders import open_embedder
from hark.hosted.planners.model.ranking import ToolRanker
from hark.hosted.planners.model.surface import SEARCHES
from tests.models.rig import GEMINI, OPENAI, answer, call, script, spec

THINGS = [
    "invoice",
    "ticket",
    "shipment",
    "coupon",
    "employee",
    "meeting",
    "photo",
    "recipe",
    "song",
    "flight",
]
TOOLS = [
    spec(f"{verb}_{thing}", f"{verb} a {thing}.") for thing in THINGS for verb in ("get", "share", "print")
]
CERTIFICATE = spec("inspect_certificate", "Show when a TLS certificate expires.")


@pytest.fixture
def crowded(rig):
    rig.shop.specs += [*TOOLS, CERTIFICATE]
    rig.shop.limits = Limits(offered_tools=4)
    return rig


def test_the_best_few_are_offered_and_more_can_be_asked_for(crowded):
    mind = script(
        call("slowest"),
        call("find_tools", need="is our HTTPS cert out of date?"),
        call(CERTIFICATE.name),
        answer(),
    )
    report = crowded.route({GEMINI: mind}).run("Which table is slowest?")
    first, _, third, _ = crowded.shown(GEMINI)
    assert (len(first.tools), first.tools[-2:]) == (4 + 2, ["find_tools", "answer"])
    assert "slowest" in first.tools
    assert CERTIFICATE.name in set(third.tools) - set(first.tools)
    assert (report["status"], crowded.shop.executed) == ("succeeded", ["slowest", CERTIFICATE.name])


def test_a_tool_that_helped_with_a_similar_task_is_offered_at_once(crowded):
    crowded.route({OPENAI: script(call("slowest"), call("print_song"), answer())})
    for _ in range(2):
        crowded.run("Which table is slowest?")
    assert ["print_song" in shown.tools for shown in crowded.shown(OPENAI) if shown.turn == 0] == [
        False,
        True,
    ]


@pytest.mark.slow
def test_a_search_never_finds_a_withheld_tool_and_searches_run_out(crowded):
    crowded.route({OPENAI: script(call("preflight"), call("slowest"), answer(steps=[2]))}).run()
    report = crowded.route(
        {GEMINI: lambda _: call("find_tools", need="preflight: read the server's settings")}
    ).run()
    assert all("preflight" not in shown.tools for shown in crowded.shown(GEMINI))
    assert sum("find_tools" in shown.tools for shown in crowded.shown(GEMINI)) == SEARCHES
    assert report["status"] == "failed"


def test_words_alone_rank_when_the_embedder_is_away(providers):
    ranker = ToolRanker(open_embedder("gemini:gemini-embedding-2", {}.get))
    assert ranker.rank("expired certificates", [*TOOLS, CERTIFICATE], 30)[0] == CERTIFICATE
