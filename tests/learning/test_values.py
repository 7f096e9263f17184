"""Cures and warnings that turn on a number, or on how a value is written."""

import pytest

from hark.learning.edits.merging import rewrite
from tests.learning.telling import call, fails, sh


@pytest.mark.parametrize(
    ("old", "new", "now", "rewritten"),
    [
        ("2h", "PT2H", "30m", "PT30M"),
        ("30", "30s", "5", "5s"),
        ("1.2.3", "v1.2.3", "2.0.1", "v2.0.1"),
        ("481", "000481", "92", "000092"),
        ("30", "30s", "abc7", None),
        ("1m", "1h", "5m", None),
    ],
)
def test_a_number_is_written_as_the_cure_wrote_its_own(old, new, now, rewritten):
    assert rewrite(old, new, now) == rewritten


@pytest.mark.parametrize(
    ("taught", "asked", "advised"),
    [
        ([("12.50", 1250), ("7.99", 799)], "48.25", 4825),
        ([("12.50", 1250), ("7.99", 799)], "48.5", None),
        ([("high", 1), ("high", 1)], "high", 1),
        ([("high", 1), ("high", 1)], "low", None),
    ],
)
def test_what_stood_for_one_value_is_not_given_for_another(story, taught, asked, advised):
    def refused(value):
        return fails(call("quote", amount=value), "Invalid value: amount must be an integer")

    for old, new in taught:
        story.run(refused(old), call("quote", amount=new))
    assert story.recovery(refused(asked)) == (advised and [call("quote", amount=advised)])


def test_a_limit_is_warned_of_only_for_numbers_as_large(story):
    for name, days in (("sales", 365), ("fees", 180)):
        report = f"glctl report {name} --days {days}"
        story.run(fails(sh(report), "error: that exceeds the limit", exit_code=1), sh(f"{report} --async"))
    assert story.warning(sh("glctl report tax --days 400"))
    assert story.warning(sh("glctl report tax --days 7")) is None
