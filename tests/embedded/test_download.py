"""A download that fails, with a script in place of the downloader."""

import pytest

from hark.domain.errors import SetupError
from hark.local.embedded import installation
from hark.local.embedded.accounts import Account

FAILS_TWICE = """
import pathlib, sys
prefix, scratch = map(pathlib.Path, sys.argv[1:])
scratch.mkdir(exist_ok=True)
(prefix / "bin").mkdir(parents=True)
fetched = len(list(scratch.iterdir()))
(scratch / str(fetched)).touch()
(prefix / "bin/postgres").touch()
sys.exit("connection reset" if fetched < 2 else 0)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(script, said):
        (tmp_path / "download.py").write_text(script)
        monkeypatch.setattr(installation, "_DOWNLOADER", tmp_path / "download.py")
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setattr(installation, "SYSTEM_CACHE", tmp_path / "cache")
        monkeypatch.setattr(installation, "make_passable", lambda folder: folder.mkdir(exist_ok=True))
        return installation.ensure_installed(Account.for_postgres(), said.append)

    return install


def test_a_download_is_tried_again_with_what_it_had_fetched(install):
    said = []
    programs = install(FAILS_TWICE, said)
    assert (programs / "postgres").exists()
    assert [line.endswith("connection reset") for line in said] == [False, True, True]
    assert not programs.parent.with_suffix(".download").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("import os; os.kill(os.getpid(), 9)", "the downloader was ended by signal 9 .Killed"),
        ("raise SystemExit(3)", "the downloader exited with status 3"),
        ("raise SystemExit('no route to host')", "no route to host"),
    ],
)
def test_a_download_that_keeps_failing_names_its_cause(install, script, cause):
    with pytest.raises(SetupError, match=f"The cause: {cause}"):
        install(script, [])
