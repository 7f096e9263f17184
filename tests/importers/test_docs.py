"""The examples in the manual, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return dict(re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL))


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing(remote, tmp_path, api):
    example = blocks("importing.md")

    assert shell(example["sh"], tmp_path) == example["text"]
    assert api.get("/v1/lessons")["items"]


def test_opentelemetry(remote, tmp_path, stored, monkeypatch):
    example = blocks("opentelemetry.md")
    (tmp_path / "example.py").write_text(example["python"])
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "60")

    shell(example["sh"] + "python example.py", tmp_path)

    [run] = stored()
    assert run["scope"] == {"skill": "clerk", "workflow": "support", "environment": "staging"}
    assert [(step["tool"], step["failure_kind"]) for step in run["steps"]] == [("refund", "denied")]


def test_notes_and_impact(remote, tmp_path, agent):
    warehouse = agent.elsewhere(environment="warehouse")
    agent.start().finish()
    warehouse.start().finish()
    notes = (DOCS / "governing.md").read_text().partition("## Notes")[2].partition("\n## ")[0]
    scripts = re.findall(
        r"^```sh\n(.*?)^```", notes + (DOCS / "impact.md").read_text(), re.MULTILINE | re.DOTALL
    )

    printed = shell("".join(scripts), tmp_path)

    assert "the replica" in warehouse.recall("Report on sales")["brief"]
    assert "warehouse, holding out 20%" in printed
    assert "too few runs" in printed
