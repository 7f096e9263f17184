import re
from pathlib import Path

import pytest

from hark.domain.errors import SetupError
from hark.settings import Settings, variable_of

MANUAL = Path(__file__).parents[1] / "docs" / "settings.md"


def test_only_the_given_variables_count_and_blank_ones_are_unset(monkeypatch):
    monkeypatch.setenv("HARK_RUN_DOLLARS", "7")
    settings = Settings({"HARK_RUN_TOKENS": " 1e3\n", "HARK_DEMOS": "Off", "HARK_EMBEDDER": " "})
    assert (settings.run_tokens, settings.demos, settings.embedder) == (1000, False, "local")
    assert (settings.run_dollars, Settings().run_dollars) == (2, 7)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("HARK_RUN_DOLLARS", "$5", "a valid number"),
        ("HARK_RUN_DOLLARS", "inf", "a finite number"),
        ("HARK_GEMINI_REQUESTS_PER_DAY", "-1", "greater than or equal to 0"),
        ("HARK_DEMO_DAYS", "1e9", "less than or equal to 36500"),
        ("HARK_DEMOS", "maybe", "a valid boolean"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value, expected):
    with pytest.raises(SetupError) as refused:
        Settings({name: value})
    assert refused.value.message == f"{name} is {value!r}. It should be {expected}."


def test_passwords_stay_out_of_the_text_of_settings():
    url = "postgresql://hark:hunter2@db/hark"
    assert "hunter2" not in repr(Settings({"HARK_DATABASE_URL": url, "HARK_MAINTENANCE_DATABASE_URL": url}))


def test_the_manual_names_every_setting_with_its_default():
    rows = [line.split(" | ") for line in MANUAL.read_text().splitlines() if line.startswith("| `")]
    stated = {name: default for names, default, *_ in rows for name in re.findall(r"HARK_\w+", names)}
    defaults = {variable_of(name): value for name, value in Settings({}) if name != "environ"}
    assert defaults.keys() - stated.keys() == set()
    numbers = {name: f"{value:,}" for name, value in defaults.items() if type(value) in (int, float)}
    assert {name: stated[name] for name in numbers} == numbers
