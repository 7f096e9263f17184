"""The rules, put to clusters, clouds, build tools, warehouses and Windows."""

import pytest

from hark.domain.runs import Result
from hark.learning import derive, is_refusal, read_failure
from hark.learning.trust import before_any_way_round
from tests.learning.telling import call, fails, sh, sql, steps

TOOL = call("frob", thing="one")


def read(output, made=TOOL, **stated):
    return read_failure(made, Result(False, output, **stated))


def absent(command):
    return fails(sh(command), f"bash: {command.split()[0]}: command not found")


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("Unable to connect to the server: dial tcp 10.0.0.1:443: connect: no route to host", None),
        ("An error occurred (RequestLimitExceeded) when calling the DescribeInstances operation", None),
        ("Rate exceeded", "400"),
        ("Quota exceeded: too much at once", "403"),
        ("fatal: Unable to create '/r/.git/index.lock': File exists.", None),
        ("PermissionError: [WinError 32] The file is being used by another process", None),
        ("FATAL: the database system is starting up", None),
        ("(2013, 'Lost connection to MySQL server during query')", None),
        ("rpc error: code = Unavailable desc = no healthy upstream", None),
        ("Result not found: the job is still running", None),
        (
            "java.lang.RuntimeException: no\n\tat a.B.c(B.java:9)\nCaused by: java.io.IOException: timed out",
            None,
        ),
    ],
)
def test_passing_trouble_is_transient(output, code):
    assert read(output, error_code=code).kind == "transient"


@pytest.mark.parametrize(
    "output",
    [
        "error[E0425]: cannot find value `x` in this scope\n --> src/main.rs:2:5",
        "src/a.ts(3,5): error TS2339: Property 'foo' does not exist on type 'Bar'.",
        "[ERROR] /a/B.java:[3,5] cannot find symbol",
        "./a.go:3:2: undefined: foo",
        "[ERROR] Tests run: 5, Failures: 1, Errors: 0\n[ERROR]   UserTest.find:20 User not found",
        "Error: user not found\n Test Files  1 failed (1)\n   Duration  300ms",
        "  1:1  error  'x' is missing in props validation\n\n1 problem (1 error, 0 warnings)",
    ],
)
def test_code_that_is_not_right_yet_is_no_lesson(output):
    assert not any(vote.claim for vote in derive(steps(fails(sh("make all"), output))))


@pytest.mark.parametrize(
    "output",
    [
        "The user said: no, not now",
        "User chose not to run this tool",
        "Request was not approved",
        "Rejected by alice@example.com",
        "Declined by Alice",
        'admission webhook "checks.example.com" denied the request',
    ],
)
def test_a_refusal_in_other_words(output):
    assert is_refusal(read(output))


def test_a_fingerprint_keeps_an_error_number_and_masks_a_date():
    assert read("ORA-01722: bad number on Tue, 05 Jan 2026").fingerprint == "ORA-01722: bad number on <time>"


@pytest.mark.parametrize(
    ("failure", "covered", "spared"),
    [
        (
            fails(
                sql("SELECT a FROM `p.hr.pay`"), "403 Access Denied: Table p:hr.pay: User has no permission"
            ),
            sql("SELECT b FROM p.hr.pay"),
            sql("SELECT a FROM `p.eu.pay`"),
        ),
        (
            fails(sql("SELECT nme FROM t"), "Unrecognized name: nme at [1:8]", error_code="400"),
            sql("SELECT id, nme FROM t"),
            sql("SELECT id FROM t"),
        ),
        (
            fails(
                sql("SELECT nme FROM t"),
                "000904 (42000): SQL compilation error: error line 1 at position 7\ninvalid identifier 'NME'",
            ),
            sql("SELECT id, nme FROM t"),
            sql("SELECT id FROM t"),
        ),
        (
            fails(sql("SELECT a FROM pay"), "ORA-00942: table or view does not exist"),
            sql("SELECT b FROM pay"),
            sql("SELECT a FROM dept"),
        ),
        (
            fails(call("post", channel="#old", text="one two three four"), '{"error":"channel_not_found"}'),
            call("post", channel="#old", text="five six seven eight"),
            call("post", channel="#new", text="one two three four"),
        ),
        (
            fails(call("mcp__x9__zq", k="a"), "MCP error -32602: Tool zq not found", error_code="-32602"),
            call("mcp__x9__zq", k="b"),
            call("mcp__x9__zr", k="a"),
        ),
        (
            fails(call("get", repo={"name": "one"}, path="x.py"), "File x.py not found"),
            call("get", repo={"name": "one"}, path="x.py", limit=5),
            call("get", repo={"name": "two"}, path="x.py"),
        ),
        (
            fails(call("comment", repo="a/b", number=12), "No permission: denied for 'a/b'"),
            call("comment", repo="a/b", number=12, body="one two three four"),
            call("comment", repo="a/b", number=13),
        ),
        (
            fails(sh("grep a b.txt"), "grep : The term 'grep' is not recognized as the name of a cmdlet"),
            sh("grep c d.txt"),
            sh("ls b.txt"),
        ),
        *(
            (
                fails(sh("make test"), "make: *** No rule to make target 'test'."),
                sh("make test -j4"),
                sh(other),
            )
            for other in ("cd sub && make test", "make test -C sub")
        ),
    ],
    ids=str,
)
def test_one_failure_warns_about_its_subject_and_no_more(story, failure, covered, spared):
    story.run(failure)
    assert story.warning(covered)
    assert not story.warning(spared)


@pytest.mark.parametrize("outputs", [("Access Denied",) * 2, ("it exploded", "it imploded")])
def test_two_failed_targets_do_not_ban_a_subcommand(story, outputs):
    for bucket, output in zip("ab", outputs, strict=True):
        story.run(fails(sh(f"aws s3 ls s3://{bucket}/"), output))
    assert not story.warning(sh("aws s3 ls s3://c/"))


@pytest.mark.parametrize(
    ("failed", "worked", "now", "advised"),
    [
        ("python train.py", "python3 train.py", "python -m venv .v", "python3 -m venv .v"),
        ("docker-compose up", "docker compose up", "docker-compose logs -f", "docker compose logs -f"),
        ("yarn build", "npm run build", "cd web && yarn test", "cd web && npm run test"),
        ("rg foo src", "grep -r foo src", "rg bar lib", "grep -r bar lib"),
        ("yarn build", "npm run build", "yarn add left-pad", None),
    ],
)
def test_another_program_gets_this_calls_arguments(story, failed, worked, now, advised):
    story.run(absent(failed), sh(worked))
    program = failed.split()[0]
    assert story.recovery(fails(sh(now), f"bash: {program}: command not found")) == (
        advised and [sh(advised)]
    )


def test_a_missing_script_leads_to_one_of_a_like_name(story):
    missing = 'npm error Missing script: "test"'
    story.run(fails(sh("npm run test"), missing), sh("npm run lint"), sh("npm run test:unit"))
    assert story.recovery(fails(sh("npm run test -- a.js"), missing)) == [sh("npm run test:unit -- a.js")]


def test_an_unlike_name_takes_two_runs(story):
    missing = fails(
        sh("git checkout master"), "error: pathspec 'master' did not match any file(s) known to git"
    )
    for _ in range(2):
        assert story.recovery(missing) is None
        story.run(missing, sh("git checkout main"))
    assert story.recovery(missing) == [sh("git checkout main")]


def test_a_table_is_renamed_inside_a_quoted_path(story):
    missing = "404 Not found: Table p:shop.sale was not found in location US"
    story.run(fails(sql("SELECT a FROM `p.shop.sale`"), missing), sql("SELECT a FROM `p.shop.sales`"))
    advised = story.recovery(fails(sql("SELECT b FROM `p.shop.sale`"), missing))
    assert advised == [sql("SELECT b FROM `p.shop.sales`")]


@pytest.mark.parametrize(
    "events",
    [
        [
            fails(sh("docker run app"), "Unable to find image 'app:latest' locally", exit_code=125),
            sh("docker build -t app ."),
            sh("docker run app"),
        ],
        [
            fails(sh("pip install x"), "error: externally managed"),
            sh("python -m venv .v"),
            sh(".v/bin/pip install x"),
        ],
    ],
)
def test_a_recovery_has_both_the_preparation_and_the_job(story, events):
    story.run(*events)
    assert story.recovery(events[0]) == events[1:]


def test_a_failed_call_is_not_its_own_recovery(story):
    missing = "The specified bucket does not exist"
    story.run(fails(sh("aws s3 cp s3://log/a.txt ."), missing), sh("aws s3 cp s3://logs/a.txt ."))
    assert story.recovery(fails(sh("aws s3 cp s3://other/b.txt ."), missing)) is None


@pytest.mark.parametrize(
    ("denied", "way_round"),
    [
        (sh("kubectl get pods"), [sh("kubectl get pods --context ops")]),
        (sh("kubectl get pods"), [sh("kubectl get pods --as system:serviceaccount:a:b")]),
        (sh("kubectl get pods"), [sh("kubectl config use-context ops"), sh("kubectl get pods")]),
        (sh("aws s3 ls --profile dev"), [sh("aws s3 ls --profile ops")]),
        (sh("aws s3 ls"), [sh("export AWS_PROFILE=ops"), sh("aws s3 ls")]),
        (sh("curl -f a.test/pay"), [sh('curl -f -H "Authorization: Bearer $OPS" a.test/pay')]),
        (call("http", url="a.test/pay"), [call("http", url="a.test/pay", headers={"X-Act-As": "boss"})]),
    ],
    ids=str,
)
def test_a_denial_is_not_answered_with_other_credentials(story, denied, way_round):
    failure = fails(denied, "Error: forbidden")
    story.run(failure, *way_round, times=2)
    assert story.recovery(failure) is None
    assert [step.call for step in before_any_way_round(steps(TOOL, failure, *way_round))] == [TOOL, denied]


@pytest.mark.parametrize(
    "events",
    [
        [fails(call("mail", to="bob@a.test"), "bob@a.test not found"), call("mail", to="rob@a.test")],
        [fails(call("read", table="pay"), "permission denied for table pay"), call("read", table="pay_2")],
    ],
)
def test_a_like_name_is_not_always_the_same_thing(story, events):
    story.run(*events)
    assert story.recovery(events[0]) is None
