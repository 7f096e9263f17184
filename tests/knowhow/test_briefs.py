from hark.domain.limits import BRIEF_CHARACTERS
from tests.knowhow.runs import missing, report, texts

FACT = "The staging queue drains slowly on Mondays."


def test_a_conversation_is_told_each_thing_once(agent):
    report(agent, missing("pytest"), "make test", learned=[FACT])
    assert FACT in agent.start(conversation="one").opening["brief"]
    assert agent.start("thanks", conversation="one").opening["brief"] == ""

    report(agent, missing("ruff"), "make lint")
    later = agent.start("Now the linter", conversation="one").opening["brief"]
    assert "make lint" in later
    assert FACT not in later
    assert FACT in agent.start(conversation="one, compacted").opening["brief"]


def test_a_conversation_is_not_told_what_it_found_out_itself(agent):
    report(agent, missing("pytest"), "make test", learned=[FACT], conversation="one")
    assert agent.start(conversation="one").opening["brief"] == ""


def test_what_runs_keep_needing_comes_first_and_a_one_off_stays_out(agent):
    report(agent, missing("zed"), "./tools/rare.sh")
    for number in range(9):
        report(agent, "make test", *["make lint"] * (number < 3))
    assert texts(agent, "recipes") == ["Test: `make test`", "Lint: `make lint`"]
    assert "Run: `./tools/rare.sh`" in texts(agent, "recipes", "Why does tools/rare.sh hang?")


def test_an_old_tasks_answer_stays_out(agent):
    agent.start("What was the revenue in March?").finish(summary="It was 48,213 euros.")
    recalled = agent.recall("What was the revenue in April?")
    assert len(recalled["experiences"]) == 1
    assert recalled["brief"] == ""


def test_what_did_not_fit_arrives_once_when_a_call_touches_it(agent):
    def fact(number):
        return f"The table ledger_{number} " + f"keeps cents{number} apart from tax{number}, " * 8 + "always."

    for first in (0, 15):
        report(agent, "make test", learned=[fact(number) for number in range(first, first + 15)])
    run = agent.start()
    assert len(run.opening["brief"]) <= BRIEF_CHARACTERS
    told, left = (
        [n for n in range(30) if (fact(n) in run.opening["brief"]) is wanted] for wanted in (True, False)
    )

    def read(number, step_id):
        return run.step("sql", {"query": f"SELECT 1 FROM ledger_{number}"}, ok=True, id=step_id)["reminder"]

    assert read(told[0], "a") is None
    assert fact(left[0]) in read(left[0], "b")
    assert fact(left[0]) in read(left[0], "b")
    assert read(left[0], "c") is None
    assert [use["after_step"] for use in run.read()["uses"] if use["effect"] == "suggested"] == [2]


def test_a_long_note_is_whole_and_does_not_keep_a_short_one_out(agent):
    notes = ["Ask the data team.", "b" * 1_200, "a" * 900]
    for text in notes:
        agent.api.post("/v1/notes", {"scope": agent.scope, "text": text, "author": "ops"})
    brief = agent.recall("Anything")["brief"]
    assert [text in brief for text in notes] == [True, False, True]


def test_a_lesson_says_what_cured_the_error_and_none_of_the_tasks_other_changes(agent):
    wrong = (
        "sql",
        {"query": "SELECT life_expectancy FROM countries"},
        'relation "countries" does not exist',
        False,
    )
    for _ in range(3):
        report(agent, wrong, ("sql", {"query": "SELECT lifespan FROM country"}, "", True))
    [lesson] = [text for text in texts(agent, "lessons") if "countries" in text]
    assert "use `country` in place of `countries`" in lesson
    assert "life" not in lesson
