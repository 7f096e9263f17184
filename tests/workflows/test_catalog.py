import subprocess
import sys

import pytest

from hark.domain.errors import BadInput, NotFound
from hark.hosted.workflows import WorkflowCatalog, locate
from hark.settings import bundled
from tests.workflows.authoring import HEAD, READ, Author, caller

GET = '[tools.get]\ndescription = "Get."\nhttp = "GET /"\n'


def test_one_broken_workflow_never_stops_the_others(tmp_path):
    Author(tmp_path / "good").write(READ)
    Author(tmp_path / "garbled").put("workflow.toml", 'name = "garbled-one"\nformat = = 1')
    Author(tmp_path / "binary").put("workflow.toml", "").write_bytes(b"\xff\x00\x01")
    skilless = Author(tmp_path / "skilless")
    skilless.put("workflow.toml", HEAD.replace("trial", "skilless") + f"[environments.a]\n{READ}")
    (skilless.folder / "SKILL.md").unlink()
    catalog = WorkflowCatalog([tmp_path, tmp_path / "absent"], {}.get)

    problems = {summary.name: summary.problem for summary in catalog.summaries()}

    assert problems.pop("trial") is None
    assert set(problems) == {"garbled-one", "binary", "skilless"}
    assert "garbled/workflow.toml, line 2" in problems["garbled-one"]
    assert "There is no file SKILL.md" in problems["skilless"]
    assert catalog.open("trial", "live").scope.workflow == "trial"
    assert catalog.demo() is None


def test_the_catalog_takes_names_and_never_paths(author):
    author.write(READ)
    for name in (str(author.folder), "../trial", "", "a\0b"):
        with pytest.raises(NotFound, match="Choose from: trial"):
            author.catalog.resolve(name, None)
    with pytest.raises(NotFound, match="Choose from: live"):
        author.catalog.open("trial", "staging")
    assert author.catalog.resolve("trial", None) == ("trial", "live")


def test_the_command_line_takes_a_name_or_a_folder(author, tmp_path, monkeypatch):
    author.write(READ)
    installed = [bundled("workflows")]
    monkeypatch.chdir(author.folder)

    assert locate("ci-triage", installed) == ("ci-triage", installed)
    for reference in (".", "workflow.toml", "../trial/", str(author.folder)):
        assert locate(reference, installed) == ("trial", [*installed, author.folder])
    with pytest.raises(NotFound, match="hark workflow new"):
        locate(str(tmp_path / "nothing"), installed)
    author.put("only-a-skill/SKILL.md", "Look.")
    with pytest.raises(NotFound, match="hark workflow new only-a-skill"):
        locate("only-a-skill", installed)


def test_a_later_folder_replaces_a_workflow_of_the_same_name(tmp_path):
    first, second = Author(tmp_path / "a").write(READ), Author(tmp_path / "b").write(READ)
    assert WorkflowCatalog([first.folder, second.folder], {}.get).folders() == {"trial": second.folder}


def test_an_environment_chooses_its_tools_and_renames_its_secrets(author):
    author.secrets.update(PROD_KEY="abcdefgh-1", KEY="abcdefgh-22")
    author.write(
        READ
        + """
[tools.size]
description = "The key's length."
command = ["sh", "-c", "printf %s \\"$K\\" | wc -c"]
env = { K = "${KEY}" }
[environments.prod]
tools = ["size"]
secrets = { KEY = "PROD_KEY" }
"""
    )
    live, prod = author.open(), author.open(environment="prod")

    assert [spec.name for spec in prod.tools.specs] == ["size"]
    assert [caller(each, "size")().output.strip() for each in (live, prod)] == ["11", "10"]


@pytest.mark.parametrize(
    ("target", "environment"),
    [
        ("postgresql://ann:s3cret@db.test:6000/shop?sslmode=require", "live:ann@db.test:6000/shop"),
        ("host=db.test user=ann password=s3cret", "live:ann@db.test:5432/ann"),
        ("https://ann:s3cret@API.test/?key=s3cret", "live:api.test"),
    ],
)
def test_each_target_is_its_own_scope_and_no_password_is_in_it(author, target, environment):
    assert author.write(READ + GET).open(target).scope.environment == environment


def test_a_secret_path_and_a_long_one_still_tell_targets_apart(author, tmp_path):
    author.write(READ + GET)
    deep = tmp_path / ("d" * 220)
    (deep / "a").mkdir(parents=True)
    targets = ["https://hooks.test/s3cret-1", "https://hooks.test/s3cret-2", deep, deep / "a"]

    places = {author.open(target).scope.environment for target in targets}

    assert len(places) == 4
    assert all(len(place) <= 200 and "s3cret" not in place for place in places)


def test_a_missing_or_wrong_target_names_the_fix(author):
    author.write(READ, environment='target = "LOGS"')
    with pytest.raises(BadInput, match="Set LOGS, or pass --target"):
        author.open()
    with pytest.raises(BadInput, match="neither a URL nor a folder"):
        author.open("no/such/folder")


def test_the_revision_follows_its_files(author):
    author.write(READ, environment='revision_files = ["Makefile"]')
    revisions = [author.open().revision]
    for name in ("other", "Makefile"):
        author.put(name, "test:")
        revisions.append(author.open().revision)
    assert revisions[0] == revisions[1] != revisions[2]


def test_listing_and_opening_import_nothing_heavy():
    program = """
import sys
from pathlib import Path
from hark.hosted.workflows import WorkflowCatalog
catalog = WorkflowCatalog([Path(sys.argv[1])], {}.get)
assert "pydantic" not in sys.modules
assert all(each.problem is None for each in catalog.summaries()) and catalog.demo()
assert "yaml" not in sys.modules and not any(name.startswith("_hark_workflow") for name in sys.modules)
catalog.open("ci-triage", "local", ".")
assert not {"httpx", "mcp", "psycopg", "jsonschema", "anyio", "tomlkit"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, bundled("workflows")], check=True)


def test_the_revision_follows_the_code_of_a_python_tool(author):
    author.write('[tools.count]\npython = "tools.py:count"')
    revisions = []
    for number in (1, 1, 22):
        author.put("tools.py", f"def count() -> int:\n    'Count.'\n    return {number}")
        revisions.append(author.open().revision)
    assert revisions[0] == revisions[1] != revisions[2]


def test_a_url_is_refused_where_only_a_folder_would_be_used(author):
    with pytest.raises(BadInput, match="works on a folder"):
        author.write(READ).open("https://example.test/repository.git")


def test_a_summary_names_the_targets_that_are_not_set(author):
    other = '[tools.other]\ndescription = "Read."\nfiles = "read"\ntarget = "LOGS"'
    author.write(other, environment='target = "SITE"\nsecrets = { LOGS = "LIVE_LOGS" }')
    assert author.catalog.summaries()[0].missing_targets == {"live": ["SITE", "LIVE_LOGS"]}
    author.secrets.update(SITE="a", LIVE_LOGS="b")
    assert author.catalog.summaries()[0].missing_targets == {}
