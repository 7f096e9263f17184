import json

import pytest

from tests.workflows.authoring import HEAD, READ

TOOL = '[tools.it]\ndescription = "A tool."\n'
STEP = READ + '[[procedure.steps]]\nid = "log"\ntool = "read"\narguments.path = "a"\n'
FINDING = STEP + '[[procedure.findings]]\nkind = "k"\n'


@pytest.fixture
def check(hark, author):
    def run(*options, status=1):
        return json.loads(hark("workflow", "check", author.folder, "--json", *options, status=status).stdout)

    return run


@pytest.mark.parametrize(
    ("tables", "key", "fix"),
    [
        (READ + "[limits]\nstep = 3", "limits.step", "Did you mean steps?"),
        (READ + '[limits]\nsteps = "3"', "limits.steps", "Set steps to the most tool calls"),
        (READ + "[limits]\noutput_characters = 64001", "limits.output_characters", "500 to 64000"),
        (READ + READ, "line 10, column 12", "Give each key and table once"),
        ("target = \u201cKEY\u201d", "line 7, column 10", "Retype the left double quotation mark"),
        ("```toml", "line 7, column 1", "Remove the Markdown fence"),
        ("", "environments.live", "It has no tools"),
        (f'target = "postgresql://a:marmalade@b/c"\n{READ}', "environments.live.target", "never its value"),
        (f'tools = ["reed"]\n{READ}', "environments.live.tools", "Did you mean read?"),
        ('adapter = "tools.py:connect"', "environments.live.adapter", "There is no file tools.py"),
        (READ.replace("tools.read", 'tools."my tool"'), "tools.my tool", "letters, digits"),
        (TOOL, "tools.it", "exactly one of these keys: sql, http, command, files, python"),
        ('[tools.it]\nfiles = "read"', "tools.it.description", "This key is missing"),
        (TOOL + 'sql = "SELECT 1; COMMIT"', "tools.it.sql", "exactly one statement"),
        (TOOL + 'sql = "SELECT :pid"', "tools.it.sql", "There is no parameter pid"),
        (TOOL + 'sql = "SELECT {x}"\nparameters.x = ""', "tools.it.parameters.x", "Write :x"),
        (
            TOOL + 'sql = "SELECT :x"\nparameters.x = { type = "integer", default = "a" }',
            "tools.it.parameters.x.default",
            "would refuse",
        ),
        (
            TOOL + 'sql = "SELECT :x"\nparameters.x.pattern = "("',
            "tools.it.parameters.x.pattern",
            "not a regular expression",
        ),
        (TOOL + 'sql = "SELECT :x"\nparameters.x.enum = [1]', "tools.it.parameters.x.enum", "set type"),
        (TOOL + 'http = "https://a.test/"', "tools.it.http", "a method and a URL"),
        (
            TOOL + 'http = "GET https://{x}.test/"\nparameters.x = ""',
            "tools.it.http",
            "The host must be fixed",
        ),
        (TOOL + 'command = "ls -l"', "tools.it.command", "This is not a list"),
        (TOOL + 'command = ["ls -l"]', "tools.it.command", "its own item"),
        (TOOL + 'command = ["{x}"]\nparameters.x = ""', "tools.it.command", "choose the program"),
        (
            TOOL + 'command = ["/bin/bash", "-lc", "ls {x}"]\nparameters.x = ""',
            "tools.it.command",
            "become code",
        ),
        (TOOL + 'command = ["ls", "${KEY}"]', "tools.it.command", "Pass the secret in env"),
        (TOOL + 'command = ["ls"]\nok_output = "("', "tools.it.ok_output", "not a regular expression"),
        ('[mcp.a]\ntools = ["b"]', "mcp.a", "one of command and url"),
        (STEP.replace('tool = "read"', 'tool = "reed"'), "procedure.steps[1].tool", "Did you mean read?"),
        (STEP.replace('arguments.path = "a"', ""), "procedure.steps[1].arguments", "read needs path"),
        (
            STEP + 'alternatives = [{ tool = "x" }]',
            "procedure.steps[1].alternatives[1].tool",
            "Choose from: read",
        ),
        (STEP + 'when = "log.ok"', "procedure.steps[1].when", "There is no earlier step log"),
        (FINDING + 'summary = "{logs.text}"', "procedure.findings[1].summary", "Did you mean log?"),
        (FINDING + 'summary = "s"\nwhen = "log.n > 3"', "procedure.findings[1].when", "a number as `1`"),
        (FINDING + 'summary = "{size(log)}"', "procedure.findings[1].summary", "no function size"),
        (FINDING + 'summary = "Saw {log.text today."', "procedure.findings[1].summary", '"{log.text today."'),
        (
            FINDING + 'summary = "{log.ok}"\nsubject.a = "log.ok}"',
            "procedure.findings[1].subject",
            "no partner",
        ),
        (STEP.replace('"a"', '"{task.text"'), "procedure.steps[1].arguments", "no partner"),
        (STEP + '[procedure]\notherwise = "{{ {log.ok} }"', "procedure.otherwise", "no partner"),
        (TOOL + 'http = "GET /"\nquery.q = [1]', "tools.it.query.q", "Set query to a table"),
        (FINDING + 'summary = "Always."', "procedure.findings[1]", "nothing would show it"),
        (
            READ + '[[examples]]\ntask = "t"\nenvironment = "x"',
            "examples[1].environment",
            "Choose from: live",
        ),
        (READ + '[[examples]]\ntask = "t"\nfolder = "x"', "examples[1].folder", "There is no folder x"),
    ],
)
def test_each_mistake_names_file_key_and_fix(author, check, tables, key, fix):
    author.write(tables)
    (problem,) = check("--offline")["problems"]
    assert (problem["file"], problem["key"]) == (str(author.folder / "workflow.toml"), key)
    assert fix in problem["message"] and "marmalade" not in problem["message"]


def test_every_mistake_is_reported_at_once(author, hark):
    author.put("workflow.toml", HEAD.replace("1", "2").replace("description", "descripton"))
    output = hark("workflow", "check", author.folder, status=1).output
    for key in ("format", "descripton", "description", "environments"):
        assert f"trial/workflow.toml, {key}: " in output
    assert output.endswith("trial has 4 mistakes.\n")


def test_connections_are_tried_without_running_the_tools(author, check, target_url, web, monkeypatch):
    monkeypatch.setenv("DATABASE", target_url)
    author.write(
        f"""
        [tools]
        good = {{ description = "d", target = "DATABASE", sql = "CREATE TABLE made ()", writes = true }}
        again = {{ description = "d", target = "DATABASE", sql = "TABLE made" }}
        api = {{ description = "d", http = "POST {web.url}/x", private = true }}
        keyed = {{ description = "d", http = "GET {web.url}", private = true, headers.K = "${{UNSET_KEY}}" }}
        inner = {{ description = "d", http = "GET {web.url}/x" }}
        program = {{ description = "d", command = ["no-such-program"] }}
        """
    )
    report = check()

    assert [line.partition(":")[0] for line in report["reached"]] == ["live, good", "live, api"]
    messages = {problem["key"]: problem["message"] for problem in report["problems"]}
    assert 'relation "made" does not exist' in messages.pop("tools.again")
    assert "UNSET_KEY is not set" in messages.pop("tools.keyed")
    assert "private = true" in messages.pop("tools.inner")
    assert list(messages) == ["tools.program"] and not web.requests


def test_an_adapter_s_connection_is_tried(hark, target_url):
    assert "it answers" in hark("workflow", "check", "query-regression", "--target", target_url).output
    wrong = target_url.replace("@", "wrong@")
    assert (
        "Check the target"
        in hark("workflow", "check", "query-regression", "--target", wrong, status=1).output
    )


def test_what_need_not_stop_a_run_is_a_note(author, check):
    author.write(
        TOOL + 'http = "GET /"\nheaders.Authorization = "Bearer abc123def456"', environment='target = "UNSET"'
    )
    assert [note["key"] for note in check(status=0)["notes"]] == ["procedure", "line 10", "environments.live"]


@pytest.mark.parametrize("written", ["$API_TOKEN", "${API_TOKEN"])
def test_a_secret_s_name_that_would_be_sent_as_it_stands_is_noted(author, check, written):
    author.write(
        TOOL + f'http = "GET /"\nheaders = {{ Authorization = "Bearer {written}", B = "${{B_KEY}}" }}'
    )
    _, note = check("--offline", status=0)["notes"]
    assert (note["key"], note["message"].endswith("write ${API_TOKEN}.")) == ("tools.it.headers", True)


@pytest.mark.parametrize("name", ["ci-triage", "lock-contention", "query-regression"])
def test_the_bundled_workflows_are_valid(hark, name):
    assert hark("workflow", "check", name, "--offline").output.endswith(f"{name} is valid.\n")


def test_new_keeps_a_skill_and_overwrites_nothing(author, hark, tmp_path):
    skill = (author.folder / "SKILL.md").read_text()
    hark("workflow", "new", author.folder)
    assert (author.folder / "SKILL.md").read_text() == skill
    assert "note" not in hark("workflow", "check", author.folder).output
    assert "exists already" in hark("workflow", "new", author.folder, status=1).output
    assert "is installed" in hark("workflow", "new", tmp_path / "ci-triage", status=1).output
    assert "cannot be written" in hark("workflow", "new", author.folder / "SKILL.md", status=1).output


def test_list_shows_the_broken_beside_the_rest(author, hark, monkeypatch, tmp_path):
    author.write("")
    monkeypatch.setenv("HARK_WORKFLOWS", f"{tmp_path}:{tmp_path / 'absent'}")
    result = hark("workflow", "list")
    assert "Broken: trial/workflow.toml" in result.stdout and "lock-contention" in result.stdout
    assert "There is no workflow in" in result.stderr
    listed = json.loads(hark("workflow", "list", "--json").stdout)["workflows"]
    assert [each["name"] for each in listed if each["problem"]] == ["trial"]


def test_a_statement_that_writes_must_say_so(author, hark, target_url):
    author.write(TOOL + 'sql = "DELETE FROM pg_description"')
    assert (
        "writes = true" in hark("workflow", "check", author.folder, "--target", target_url, status=1).output
    )
