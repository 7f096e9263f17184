"""A step that only seems to complain counts as failed once its run has cured it."""

from hark.learning.hindsight import read_run
from tests.learning.telling import prints, sh, steps


def build(name, scope=""):
    return sh(f"turbo run build --filter={scope}{name} 2>&1 | tail")


def complains(name):
    return prints(build(name), f"x No package found with name '{name}' in workspace")


def test_alone_it_is_no_evidence_either_way():
    [read] = read_run(steps(complains("cart"), sh("git status")))[:1]
    assert (read.status, read.failure) == ("unknown", None)


def test_with_its_cure_it_has_failed():
    first, second = read_run(steps(complains("cart"), build("cart", "@shop/")))
    assert (first.status, second.status) == ("failed", "worked")


def test_the_next_such_complaint_is_answered_at_once(story):
    story.run(complains("cart"), build("cart", "@shop/"))
    assert story.recovery(complains("till")) == [build("till", "@shop/")]


def test_it_does_not_refute_a_warning_as_a_success_would(story):
    for name in ("cart", "till"):
        story.run(complains(name), build(name, "@shop/"))
    story.run(complains("shelf"))
    assert story.warning(build("door"))
    story.run(build("shelf"))
    assert story.warning(build("door")) is None


def test_uncured_it_teaches_no_dead_end(story):
    story.run(prints(sh("jobs-report | tail"), "Table orders not found"), times=3)
    assert story.warning(sh("jobs-report | tail")) is None
