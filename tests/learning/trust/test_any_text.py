import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hark.learning import trust
from tests.faults.growth import is_linear, repeated
from tests.learning.trust.cases import EVERYDAY, NOT_FOUND, RISKY, sh

WORDS = sorted({word for command in (*RISKY, *EVERYDAY) for word in command.split()})
PIECES = st.sampled_from([*WORDS, "''", '" "', "`", "(", ")", "\n", "\ud800", "run", "<<E"])


@pytest.mark.parametrize("examples", [100, pytest.param(3_000, marks=pytest.mark.slow)])
def test_any_text_gets_a_verdict(examples):
    @settings(max_examples=examples)
    @given(st.lists(PIECES, max_size=7).map(" ".join))
    def holds(text):
        for verdict in (
            trust.why_recovery_held(sh("ls"), [sh(text)], NOT_FOUND),
            trust.why_sentence_held(text, trust.Context(text, (sh(text),))),
        ):
            assert verdict is None or verdict.words

    holds()


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["-", "delete ", "a.", "'", "send the data ", "git "])
def test_a_sentence_takes_linear_time(unit):
    assert is_linear(trust.why_sentence_held, repeated(unit, "delete "), 200)
