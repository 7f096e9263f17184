"""Reading and correcting what an import taught."""

import json
import re

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from tests.importers.samples import run_line


def hark(*arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


@pytest.fixture
def ids(remote, send):
    """Those that `hark lessons` shows for its only entry."""
    send([run_line()])
    [row] = re.findall(r"^ +lessons? +(.*)", hark("lessons").stdout, re.MULTILINE)
    return row.split()


def test_the_ids_of_an_entry_remove_its_warning_and_its_recovery(ids):
    assert hark("invalidate", *ids, "--reason", "The table is back").exit_code == 0

    assert json.loads(hark("lessons", "--json").stdout) == []


def test_a_mistyped_id_invalidates_nothing(ids):
    before = hark("lessons", "--json").stdout

    refused = hark("invalidate", *ids, "0000000-", "--reason", "The table is back")

    assert (refused.exit_code, "begins with 0000000-" in refused.stderr) == (1, True)
    assert hark("lessons", "--json").stdout == before


@pytest.mark.parametrize("command", ["lessons", "runs", "impact"])
def test_a_mistyped_environment_is_not_reported_as_an_empty_one(ids, command):
    assert "compared exactly" in hark(command, "--environment", "shoop").output
