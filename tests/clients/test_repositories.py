import shutil
import subprocess
from uuid import UUID

import pytest

from hark.formats import client_ids
from hark.formats.repositories import (
    local_environment,
    machine_name,
    note_repository,
    relative_cwd,
    shared_scope,
)
from hark.formats.sanitize import step_body

REMOTE = "git@git.example:acme/shop.git"


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


@pytest.fixture
def shop(tmp_path):
    for name in ("blog", "shop"):
        (folder := tmp_path / "code" / name).mkdir(parents=True)
        git(folder, "init", "-b", "main")
        git(folder, "commit", "--allow-empty", "-m", "Begin")
    git(folder, "remote", "add", "origin", REMOTE)
    return folder


def test_the_environment_is_the_repository_or_else_the_folder(shop):
    assert shared_scope(str(shop / "src"))["environment"].endswith(f":{shop}")
    assert shared_scope("/no/such/folder")["environment"].endswith(":/no/such/folder")
    assert shared_scope(str(shop), "acme/shop")["environment"] == "acme/shop"


def test_long_paths_fit_and_stay_apart():
    names = {local_environment(f"/{'a' * 200}/{middle}/{'b' * 200}") for middle in "xy"}
    assert [len(name) for name in names] == [200, 200]


@pytest.mark.parametrize("place", ["shop-fix", "shop.worktrees/fix", "shop/.claude/worktrees/fix"])
@pytest.mark.parametrize("clue", ["still listed", "seen by a hook", "branch", "remote"])
def test_a_removed_worktree_still_belongs_to_its_repository(shop, place, clue):
    worktree = shop.parent / place
    git(shop, "worktree", "add", "-b", "fix-cart", worktree)
    if clue == "seen by a hook":
        note_repository(str(worktree))
    if clue == "still listed":
        shutil.rmtree(worktree)
    else:
        git(shop, "worktree", "remove", worktree)
    given = {"branch": {"branch": "fix-cart"}, "remote": {"remote": REMOTE}}.get(clue, {})
    assert shared_scope(str(worktree / "web"), **given) == shared_scope(str(shop))


def test_a_folder_that_is_gone_joins_no_repository_on_a_guess(shop):
    assert shared_scope(str(shop.parent / "shop-api"), branch="main")["environment"].endswith("shop-api")


def test_a_calls_folder_is_relative_inside_its_repository(shop):
    assert [relative_cwd(str(shop / name)) for name in ("", "web/src")] == [".", "web/src"]
    assert relative_cwd(f"{shop}-api", str(shop)) == f"{shop}-api"


def test_ci_is_one_machine(monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert machine_name() == "ci"


def test_ids_never_change():
    assert UUID(client_ids.run_id("claude-code", "a", "b")) == UUID("5daaa706-8bb6-4bae-84eb-7f6846f42049")
    assert client_ids.counted_id(["x", {"a": 1, "b": 2}], 0) == client_ids.counted_id(
        ["x", {"b": 2, "a": 1}], 0
    )


@pytest.mark.parametrize(
    ("command", "sent"),
    [("make test | tail", "ModuleNotFoundError: No module named 'yaml'"), ("cat notes.txt", "")],
)
def test_of_a_call_that_worked_only_its_own_error_line_is_sent(command, sent):
    output = "PRIVATE line\nModuleNotFoundError: No module named 'yaml'\nPRIVATE line"
    assert step_body("1", "Bash", {"command": command}, True, output, contents=False)["output"] == sent
