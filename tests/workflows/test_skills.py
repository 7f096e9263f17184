import hashlib
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from hark.domain.errors import BadInput, SetupError
from hark.hosted.workflows import WorkflowCatalog
from hark.hosted.workflows.format import Pin
from hark.hosted.workflows.manifest import read_manifest
from hark.hosted.workflows.pins import address, pinned_skill
from hark.hosted.workflows.skills import load_skill
from hark.settings import bundled
from tests.workflows.authoring import HEAD, READ, SKILL, caller

COMMIT = "a1" * 20
PUBLISHED = (
    b"---\nname: outside\ndescription: Theirs.\n---\nSee [more](references/more.md) and [gone](gone.md).\n"
)
RAW = f"/team/skills/raw/{COMMIT}/skills/outside"
published = pytest.mark.skipif(
    "HARK_TEST_SKILLS" not in os.environ, reason="HARK_TEST_SKILLS names a folder of published Skills"
)


@pytest.fixture
def source(web, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    web.otherwise = (404, {}, b"")
    web.routes.update(
        {f"{RAW}/SKILL.md": (200, {}, PUBLISHED), f"{RAW}/references/more.md": (200, {}, b"More.")}
    )
    web.options = ["--source", f"{web.url}/team/skills.git", "--commit", COMMIT, "--path", "skills/outside/"]
    return web


def forget_downloads(tmp_path):
    for file in (tmp_path / "cache/skills").iterdir():
        file.write_text("tampered")


@pytest.mark.parametrize(
    ("text", "description", "noted"),
    [
        (SKILL, "A Skill for a test.", []),
        ("---\nname: trial\ndescription: Use when: it\n  breaks\n---\nBody", "Use when: it breaks", []),
        ("\n--- \nname: 'trial'\ndescription: >\n  no\nversion: 2\n---\nBody\n---\nmore", "no", ["version"]),
        ("---\nname: trial\ndescription: [a]\nmetadata: {v: 1.0}\n---\nBody", "", ["description"]),
        ("# Only a body", "", ["name", "description"]),
    ],
)
def test_loading_is_lenient_and_notes_what_departs(author, text, description, noted):
    loaded = load_skill(author.put("SKILL.md", text))
    assert (loaded.skill.name, loaded.skill.description) == ("trial", description)
    assert loaded.skill.instructions and "name:" not in loaded.skill.instructions
    assert [each.key for each in loaded.departures] == noted


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_how_an_editor_saves_a_skill_changes_nothing(author, encoding):
    file = author.put("SKILL.md", SKILL + "Café")
    plain = load_skill(file).skill
    file.write_bytes((SKILL + "Café").replace("\n", "\r\n").encode(encoding))
    assert load_skill(file).skill == plain


@published
def test_published_skills_load():
    files = list(Path(os.environ["HARK_TEST_SKILLS"]).rglob("SKILL.md"))
    assert files
    for file in files:
        skill = load_skill(file).skill
        assert (skill.name, bool(skill.description), bool(skill.instructions)) == (
            file.parent.name,
            True,
            True,
        )


def test_references_are_read_on_demand_and_count_in_the_digest(author, tmp_path):
    author.write(READ + "[limits]\noutput_characters = 1000")
    before = author.open()
    author.put("references/long.md", "a" * 900 + "the end")
    author.put("SKILL.md", SKILL + "[a](notes.md) [b](../outside.md) [c](references/link.md)")
    author.put("notes.md", "Notes.")
    (author.folder / "references/link.md").symlink_to(author.put("../outside.md", "Outside."))
    after = author.open()
    read = caller(after, "read_skill_reference")

    assert [spec.name for spec in before.tools.specs] == ["read"]
    assert read.spec.parameters["properties"]["path"]["enum"] == ["notes.md", "references/long.md"]
    assert "the end" not in after.skill.instructions
    assert read(path="references/long.md", page=2).output == "the end\n[page 2 of 2]"
    assert read(path="references/link.md").kind == "invalid"
    author.put("notes.md", "Changed.")
    assert len({before.skill.digest, after.skill.digest, author.open().skill.digest}) == 3


def test_a_pin_is_written_for_one_environment_and_downloaded_only_when_read(author, hark, source, tmp_path):
    author.write(READ + "[environments.other]\n# A comment of the author's.\n")

    result = hark("workflow", "pin", author.folder, "--environment", "live", *source.options)

    assert "gone.md, which the source does not have" in result.stderr
    assert "# A comment of the author's." in (author.folder / "workflow.toml").read_text()
    assert author.open(environment="other").skill.name == "trial"
    forget_downloads(tmp_path)
    source.requests.clear()
    workbench = author.open()
    assert (workbench.scope.skill, workbench.skill.digest) == (
        "outside",
        hashlib.sha256(PUBLISHED).hexdigest(),
    )
    assert repr(workbench) and not source.requests
    assert workbench.skill.instructions.startswith("See [more]")
    assert caller(workbench, "read_skill_reference")(path="references/more.md").output == "More."
    assert author.open().skill.description == "Theirs."
    assert len(source.requests) == 2


@pytest.mark.parametrize(
    "layout",
    [
        'skill = "SKILL.md"\n[environments.live]\nskill = "SKILL.md"\nrevision = "1"\n',
        'environments = { live = { revision = "1" } }\n',
        '[environments]\nlive.revision = "1"\nother.revision = "2"\n',
    ],
)
@pytest.mark.parametrize("scope", [(), ("--environment", "live")])
def test_a_pin_fits_any_layout(author, hark, source, layout, scope):
    author.put("workflow.toml", HEAD + layout + READ)
    hark("workflow", "pin", author.folder, *scope, *source.options)
    manifest = read_manifest(author.folder)
    pin = manifest.skill_of("live") if scope else manifest.skill
    assert (pin.commit, list(pin.references), manifest.environments["live"].revision) == (
        COMMIT,
        ["references/more.md"],
        "1",
    )


def test_content_that_differs_from_its_pin_is_never_used(author, hark, source, tmp_path):
    before = author.write(READ).folder.joinpath("workflow.toml").read_text()
    hark("workflow", "pin", author.folder, *source.options, "--sha256", "f" * 64, status=1)
    assert (author.folder / "workflow.toml").read_text() == before

    hark("workflow", "pin", author.folder, *source.options)
    assert "Verified skills/outside" in hark("workflow", "pin", author.folder).output
    forget_downloads(tmp_path)
    source.routes[f"{RAW}/SKILL.md"] = (200, {}, b"Changed.")
    with pytest.raises(BadInput, match="is pinned, so it is not used"):
        _ = author.open().skill.instructions
    assert "is pinned" in hark("workflow", "pin", author.folder, status=1).output

    hark("workflow", "pin", author.folder, "--commit", COMMIT)
    assert author.open().skill.instructions == "Changed."
    assert "references" not in (author.folder / "workflow.toml").read_text()


def test_a_pin_that_cannot_be_made_or_fetched_says_why(author, hark, source, tmp_path, names):
    author.write(READ)
    pin = ("workflow", "pin", author.folder, *source.options)
    assert "a commit's full hash" in hark(*pin, "--commit", "main", status=1).output
    assert "--path" in hark(*pin, "--path", "a/../b", status=1).output
    assert "There is nothing at" in hark(*pin, "--path", "elsewhere", status=1).output
    hark(*pin)
    forget_downloads(tmp_path)
    names.clear()
    with pytest.raises(SetupError, match="a run without a model does not need it"):
        _ = author.open().skill.instructions


def test_a_run_needs_the_download_only_if_it_reads_the_skill(author, hark, source, tmp_path, investigate):
    author.write(READ + '[[procedure.steps]]\nid = "a"\ntool = "read"\narguments.path = "SKILL.md"')
    hark("workflow", "pin", author.folder, *source.options)
    forget_downloads(tmp_path)
    source.routes[f"{RAW}/SKILL.md"] = (503, {}, b"")

    plain = investigate()
    investigate.investigations.planner = SimpleNamespace(
        decide=lambda seen: seen.workbench.skill.instructions
    )
    reading = investigate()

    assert (plain.status, plain.view["skill_digest"]) == ("succeeded", hashlib.sha256(PUBLISHED).hexdigest())
    assert reading.status == "failed" and "HTTP 503" in reading.diagnosis


def test_query_regression_opens_on_cockroachdb_with_the_pinned_skill_and_no_download(names):
    names.clear()
    catalog = WorkflowCatalog([bundled("workflows")], {}.get)
    pin = read_manifest(catalog.folder("query-regression")).skill_of("cockroachdb")
    theirs, ours = (
        catalog.open("query-regression", environment, "postgresql://ann@127.0.0.1:9/shop")
        for environment in ("cockroachdb", "postgres")
    )
    assert (theirs.scope.skill, theirs.skill.digest) == ("profiling-statement-fingerprints", pin.sha256)
    assert ours.scope.skill == "query-regression"


@published
def test_the_published_skill_matches_its_pin(source):
    pin = read_manifest(bundled("workflows") / "query-regression").skill_of("cockroachdb")
    file = Path(os.environ["HARK_TEST_SKILLS"], "profiling-statement-fingerprints/SKILL.md")
    source.routes[f"/mirror/raw/{pin.commit}/{pin.path}/SKILL.md"] = (200, {}, file.read_bytes())
    skill = pinned_skill(pin.model_copy(update={"source": f"{source.url}/mirror"})).skill
    assert "crdb_internal.statement_statistics" in skill.instructions and len(source.requests) == 1


def test_github_serves_raw_files_from_another_host():
    pin = Pin(source="https://github.com/team/skills", commit=COMMIT, path="a/b", sha256="0" * 64)
    assert address(pin, "SKILL.md") == f"https://raw.githubusercontent.com/team/skills/{COMMIT}/a/b/SKILL.md"
