"""The live trial, driven by scripted agents."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from benchmarks.trial import places, shell
from benchmarks.trial.__main__ import main
from benchmarks.trial.memory import HarkRun
from benchmarks.trial.phases import place_of
from benchmarks.trial.tickets import Folder


def confined(name="service"):
    if isinstance(places.load(name, False), shell.ShellPlace) and (reason := shell.missing_isolation()):
        pytest.skip(f"commands cannot be confined here: {reason}")


def holds(output, answer):
    return answer in [float(number) for number in re.findall(r"\d+(?:\.\d+)?", output)]


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "a trial")
    yield folder
    for ticket in folder.tickets():
        shell.stop(folder.copy_of_place(ticket))


@pytest.fixture
def trial(folder, capsys):
    def run(*arguments):
        main(["--folder", str(folder.path), *arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture
def with_hark(monkeypatch, server_url, key):
    monkeypatch.setenv("HARK_URL", server_url)
    monkeypatch.setenv("HARK_API_KEY", key)


def begin(trial, folder, *arguments):
    ids = re.findall(r" (t\w{8}) task`", trial("begin", *arguments))
    return [ticket for ticket in folder.tickets() if ticket.id in ids]


def solve(trial, ticket, wasted=0):
    """Returns all that the agent was shown."""
    task = place_of(ticket.place, ticket.phase).task(ticket.number)
    shown = trial(ticket.id, "task")
    for _ in range(wasted):
        shown += trial(ticket.id, "call", "SELECT * FROM sales")
    shown += trial(ticket.id, "call", task.solution[1]["query"])
    if "learned 'TEXT'" in shown:
        trial(ticket.id, "learned", "There is no table `sales`.")
    shown += trial(ticket.id, "answer", f"{task.answer:,}")
    if "notes 'TEXT'" in shown:
        trial(ticket.id, "notes", f"Note {ticket.number}.")
    return shown


@pytest.mark.parametrize("name", places.NAMES)
def test_one_call_solves_each_task_until_the_place_changes(name, tmp_path):
    confined(name)
    before, after = places.load(name, False), places.load(name, True)
    assert len({before.task(number).answer for number in range(7)}) == 7
    for place, numbers in ((before, range(5)), (after, (5, 6))):
        copy = tmp_path / "tickets" / str(place.changed) / "place"
        copy.mkdir(parents=True)
        try:
            if place.changed:
                assert not holds(place.call(copy, *before.task(5).solution).output, place.task(5).answer)
            for task in map(place.task, numbers):
                assert holds(place.call(copy, *task.solution).output, task.answer)
        finally:
            shell.stop(copy)


def test_a_shell_keeps_its_state_sees_only_its_place_and_ends_with_the_task(trial, folder, monkeypatch):
    confined()
    monkeypatch.setenv("OUTSIDE", "visible")
    first, second, _ = begin(trial, folder, "test", "--arm", "none", "--place", "service")
    for ticket in (first, second):
        trial(ticket.id, "task")
    seconds = str(900_000 + os.getpid())
    started = trial(
        first.id, "call", f"mkdir a; cd a; export KEPT=yes; sleep {seconds} & export JOB=$!; exit 3"
    )
    assert started == "Exit code 3\n"
    launcher = [folder.path / "trial", first.id, "call"]
    command = 'kill -0 $JOB && echo "$KEPT ${PWD##*/} [$OUTSIDE]"; ip -o link | wc -l'
    assert subprocess.run(launcher, input=command, text=True, capture_output=True).stdout == "yes a []\n1\n"
    hidden = (
        f"for p in a '{shell.SOURCE}/benchmarks' '{folder.path}'; do test -e \"$p\" && echo $p; done; echo ."
    )
    assert trial(second.id, "call", f"{hidden}; test -w /usr/bin || echo read-only") == ".\nread-only\n"

    assert trial(second.id, "call", "echo a; echo b >/dev/stderr") == "a\nb\n"
    assert trial(second.id, "call", "seq 99999").endswith("[output truncated]\n")

    def sleeping():
        return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]

    assert sleeping()
    trial(first.id, "answer", "0")
    assert not sleeping()
    assert [call["result"]["cwd"] for call in folder.tickets()[0].calls] == [".", "a"]
    assert "| test | none | - | 2 (0/1) |" in trial("report")


def test_it_refuses_to_run_commands_unconfined(trial, monkeypatch):
    monkeypatch.setattr(shell, "missing_isolation", lambda: "no unshare")
    with pytest.raises(SystemExit, match=r"cannot be confined here \(no unshare\)"):
        trial("begin", "teach")


def test_each_arm_starts_from_what_teaching_left(trial, folder, with_hark, api):
    here = ("--place", "warehouse")
    with pytest.raises(SystemExit, match="finish the phase teach"):
        trial("begin", "test", "--arm", "notes", *here)
    for ticket in begin(trial, folder, "teach", *here):
        assert "From earlier work" not in solve(trial, ticket, wasted=1)
    tickets = {t.arm: t for t in begin(trial, folder, "test", *here) if t.number == 2}
    shown = {arm: solve(trial, ticket, wasted=3 * (arm == "none")) for arm, ticket in tickets.items()}
    assert "From earlier work" not in shown["none"]
    assert "Note 0.\n\nNote 1." in shown["notes"]
    assert "From earlier work" in shown["hark-no-facts"]
    assert "Note 0" not in shown["hark"]
    report = trial("report")
    assert "against no memory: 0.25 (1/4 calls, 1 tasks)" in report
    assert "| test | hark | - | - | 1 (1/1) | - | - | - | 1 (1/1) |" in report

    with pytest.raises(SystemExit, match="finish the phase changed-1"):
        trial("begin", "changed-2", "--arm", "hark", *here)
    solve(trial, *begin(trial, folder, "changed-1", "--arm", "hark", *here))
    [last] = begin(trial, folder, "changed-2", "--arm", "hark", *here)
    scopes = HarkRun(last)._server.request("GET", "/v1/scopes")["items"]
    runs = {scope["scope"]["environment"]: scope["runs"] for scope in scopes}
    assert runs[f"warehouse-{last.id}"] == 3
    assert trial("reset", "changed-1", "--arm", "hark") == "Tickets set aside: 2\n"
    assert trial("report") == report


def test_facts_reach_only_their_arm_and_output_stays_local(trial, folder, with_hark, monkeypatch):
    post, facts, outputs = HarkRun._post, [], []

    def always_asking(run, route, body):
        if route == "facts":
            return facts.append((run._ticket.arm, body["seen"]))
        if route == "steps" and body["ok"]:
            outputs.append(body["output"])
        return post(run, route, body) | {"ask": "What did you learn?"}

    monkeypatch.setattr(HarkRun, "_post", always_asking)
    for ticket in begin(trial, folder, "teach", "--place", "warehouse"):
        assert "What did you learn?" in solve(trial, ticket, wasted=1)
    tickets = begin(trial, folder, "changed-1", "--place", "warehouse")
    assert facts == [("teaching", ["sales"])] * 2 + [("hark", ["sales"])] * 2
    assert [t.arm for t in tickets if "What did you learn?" in solve(trial, t)] == ["hark"]
    assert set(outputs) == {""}


def test_a_ticket_that_hark_failed_is_left_out(trial, folder, with_hark):
    ticket, _ = begin(trial, folder, "teach", "--place", "warehouse")
    trial(ticket.id, "task")
    with folder.held(ticket.id) as held:
        held.hark_key = "revoked"
    solve(trial, ticket)
    assert f"Left out: {ticket.id} (teach, teaching, warehouse 1), Hark failed" in trial("report")


def test_a_model_drives_it_through_an_endpoint(trial, with_hark):
    place = places.load("operations", False)
    tasks = {place.task(number).text: place.task(number) for number in range(5)}

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            first, last = request["messages"][0], request["messages"][-1]
            task = next(task for text, task in tasks.items() if text in first["content"])
            name, arguments = task.solution
            if last["role"] == "tool":
                assert last["tool_call_id"] == request["messages"][-2]["tool_calls"][0]["id"]
                total = re.search(r'"sum": (\d+)', last["content"])
                name, arguments = (
                    ("answer", {"text": total[1]}) if total else ("notes", {"text": "Ask once."})
                )
            assert self.path == "/v1/chat/completions"
            assert name in [tool["function"]["name"] for tool in request["tools"]]
            call = {
                "id": name,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        model = ("--url", f"http://127.0.0.1:{server.server_port}/v1", "--model", "scripted")
        report = trial("drive", "teach", "test", "--arm", "notes", "--place", "operations", *model)
        server.shutdown()
    assert "| test | notes | - | - | - | 3 (3/3) | - | - | 3 (3/3) |" in report
