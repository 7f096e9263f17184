import os

import psutil
import pytest

from tests.workflows.authoring import data


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    (root / "logs").mkdir(parents=True)
    (root / "logs/a.log").write_text("one\nTwo\nthree\n")
    (root / "top.txt").write_text("top two")
    (root / ".env").write_text("hidden two")
    (tmp_path / "outside").write_text("outside two")
    (root / "logs/link").symlink_to(tmp_path / "outside")
    (root / "logs/inward").symlink_to(root / ".env")
    (root / "up").symlink_to(tmp_path)
    return root


def command(words, kind="string", more=""):
    return f'command = {words}\nparameters.x = {{ type = "{kind}" }}\n{more}'


def test_an_argument_is_one_word_and_no_shell_reads_it(author, root):
    text = "a b; touch made $(touch made) `touch made` * /etc"
    assert author.tool(command('["printf", "<%s>", "{x}"]', "text"), root)(x=text).output == f"<{text}>"
    assert not (root / "made").exists()


@pytest.mark.parametrize(
    ("kind", "value"),
    [("text", "--help"), ("string", "@f"), ("path", "-n"), ("integer", -1), ("text", "a\0")],
)
def test_an_argument_cannot_become_an_option(author, root, kind, value):
    assert author.tool(command('["echo", "{x}"]', kind), root)(x=value).kind == "invalid"


@pytest.mark.parametrize(
    ("word", "kind", "value"),
    [
        ("{x}", "string", "logs/a.log"),
        ("{x}", "string", ".."),
        ("{x}", "string", ".env"),
        ("logs/{x}", "string", "link"),
        ("logs/{x}", "path", "../top.txt"),
        ("{x}", "path", "/dev/null"),
        ("{x}", "path", "up/outside"),
        ("--file={x}", "path", "../outside"),
        ("--file=logs/{x}", "string", "inward"),
        ("-f{x}", "path", "/dev/null"),
    ],
)
def test_an_argument_cannot_become_another_file(author, root, word, kind, value):
    result = author.tool(command(f'["echo", "{word}"]', kind), root)(x=value)
    assert (result.ok, result.exit_code) == (False, None)


def test_a_path_under_the_root_is_passed_and_an_absent_option_is_left_out(author, root):
    head = author.tool(
        command('["head", "-n{n}", "{x}"]', "path", 'parameters.n = { type = "integer", required = false }'),
        root,
    )
    assert (head(x="logs/a.log", n=1).output, head(x="logs/a.log").output) == ("one\n", "one\nTwo\nthree\n")


def test_a_program_inherits_no_secret_and_one_that_it_is_given_is_removed(author, root, monkeypatch):
    monkeypatch.setenv("UNDECLARED", "visible")
    author.secrets["WORD"] = "marmalade"
    output = author.tool('command = ["env"]\nenv.GIVEN = "${WORD}"', root)().output
    assert "UNDECLARED" not in output and "GIVEN=[REDACTED]" in output


def test_paths_in_output_are_relative_and_a_short_target_masks_nothing(author, root, monkeypatch):
    monkeypatch.chdir(root)
    result = author.tool('command = ["sh", "-c", "echo $PWD $PWD/logs . done."]', ".")()
    assert result.output == ". logs . done.\n"


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ('command = ["no-such-program"]', (False, "missing", 127, "no-such-program: command not found")),
        ('command = ["./top.txt"]', (False, "denied", 126, "./top.txt: Permission denied")),
        ('command = ["false"]', (False, None, 1, "false exited with code 1")),
        ('command = ["false"]\nok_exit_codes = [1]', (True, None, None, "[exit code 1]")),
        (
            'command = ["sh", "-c", "echo 1 failed; exit 2"]\nok_output = "^1 f"',
            (True, None, None, "1 failed\n[exit code 2]"),
        ),
        (
            'command = ["sh", "-c", "echo busy >&2; exit 2"]\nfailures.transient = "busy"',
            (False, "transient", 2, "busy"),
        ),
    ],
)
def test_outcomes(author, root, declaration, expected):
    result = author.tool(declaration, root)()
    assert (result.ok, result.kind, result.exit_code, result.output) == expected


def test_a_timeout_ends_the_program(author, root):
    assert author.tool('command = ["sleep", "60"]\nseconds = 0.2', root)().error_code == "timeout"


def test_a_child_that_holds_the_pipe_neither_delays_the_call_nor_outlives_it(author, root):
    result = author.tool('command = ["sh", "-c", "sleep 600 & echo $!"]', root)()
    assert result.ok
    for _ in range(1000):
        try:
            child = psutil.Process(int(result.output))
            if child.status() == psutil.STATUS_ZOMBIE:
                return
            psutil.wait_procs([child], 0.01)
        except psutil.NoSuchProcess:
            return
    pytest.fail("The child is still running.")


def test_a_flood_keeps_its_head_and_tail(author, root):
    output = author.tool('command = ["seq", "1000000"]', root)().output
    assert output.startswith("1\n2\n") and output.endswith("\n1000000\n") and len(output) < 600_000


def test_files_are_read_by_line(author, root):
    read = author.tool('files = "read"', root)
    assert read(path="logs/a.log", start=2, lines=1).output == "Two\n[... more from line 3 ...]"
    assert read(path="./logs/a.log", start=-2).output == "Two\nthree"
    assert (read(path="nothing").kind, read(path="top.txt/x").kind) == ("missing", "missing")


@pytest.mark.parametrize(
    "path", ["../outside", "/dev/null", "logs/link", "up/outside", ".env", ".ENV", "logs/inward"]
)
def test_nothing_outside_the_root_or_private_is_read(author, root, path):
    assert author.tool('files = "read"', root)(path=path).kind == "denied"


def test_what_is_not_a_text_file_is_refused_without_hanging(author, root):
    os.mkfifo(root / "pipe")
    (root / "binary").write_bytes(b"\0\1")
    read = author.tool('files = "read"', root)
    assert {read(path=path).kind for path in ("pipe", "binary", "logs", "a\0", "x" * 999)} == {"invalid"}


def test_listing_and_searching_keep_to_the_same_bounds(author, root):
    assert data(author.tool('files = "list"', root)()) == {"files": ["top.txt", "logs/a.log"]}
    assert data(author.tool('files = "search"', root)(text="two", glob="*.log")) == {
        "matches": [{"path": "logs/a.log", "line": 2, "text": "Two"}]
    }
    include = '\ninclude = ["logs/*"]'
    assert data(author.tool(f'files = "list"{include}', root)()) == {"files": ["logs/a.log"]}
    assert author.tool(f'files = "read"{include}', root)(path="top.txt").kind == "denied"
