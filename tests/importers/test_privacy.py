import json
import subprocess
import sys

import pytest

from hark.formats.privacy import (
    without_file_contents,
    without_quoted_contents,
)

TEXT = "the launch plan"
PATCH = f"*** Begin Patch\n*** Update File: plan.md\n@@\n+{TEXT}\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "plan.md", "content": TEXT}),
        ("Edit", {"file_path": "plan.md", "old_string": TEXT, "new_string": TEXT + "!"}),
        ("MultiEdit", {"file_path": "plan.md", "edits": [{"old_string": TEXT, "new_string": TEXT}]}),
        ("NotebookEdit", {"notebook_path": "plan.md", "new_source": TEXT}),
        ("editor", {"command": "create", "path": "plan.md", "file_text": TEXT}),
        ("mcp__git__push", {"files": [{"path": "plan.md", "content": TEXT}]}),
        ("apply_patch", {"input": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("Bash", {"command": f"cat > plan.md <<'EOF'\n{TEXT}\nEOF"}),
        ("Bash", {"command": f"cat <<-end >a\n\t{TEXT}\n\tend\ncat <<B >plan.md\n{TEXT}\nB"}),
        ("Bash", {"command": f"cat > plan.md <<EOF\n{TEXT}"}),
        ("Bash", {"command": f"cat > plan.md <<'1 end'\n{TEXT}\n1 end"}),
        ("Bash", {"command": f"cat > plan.md <<'EOF'\n  EOF\n'EOF'\nEOF)\n{TEXT}\nEOF"}),
        ("Bash", {"command": f'bash -c "cat > plan.md <<EOF\n{TEXT}\nEOF"'}),
        ("Bash", {"command": f"echo '{TEXT}' >> plan.md"}),
        ("Bash", {"command": f'printf "%s\\n" "{TEXT}" | tee plan.md'}),
    ],
)
def test_contents_go_and_the_file_name_stays(tool, arguments):
    sent = without_file_contents(tool, arguments)

    assert TEXT not in json.dumps(sent)
    assert "plan.md" in json.dumps(sent)
    assert without_file_contents(tool, sent) == sent


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "python -c 'x = 1 << bits\nprint(x)'"}),
        ("Bash", {"command": "grep a <<< word\nls"}),
        ("Bash", {"command": "echo 'failed' >&2; echo 'quiet' > /dev/null"}),
        ("Grep", {"pattern": "def main", "path": "src"}),
        ("send_message", {"content": "Hello", "count": 2}),
    ],
)
def test_other_arguments_are_left_alone(tool, arguments):
    assert without_file_contents(tool, arguments) == arguments


def test_commands_after_a_heredoc_stay():
    sent = without_file_contents("Bash", {"command": f"cat > a.py <<EOF\n{TEXT}\nEOF\npytest a.py"})

    assert sent["command"].endswith("]\nEOF\npytest a.py")


def test_two_edits_of_one_file_are_still_two_calls():
    assert without_file_contents("Write", {"content": "a"}) != without_file_contents(
        "Write", {"content": "b"}
    )


def test_an_error_does_not_quote_what_was_withheld():
    output = without_quoted_contents("Edit", {"old_string": TEXT}, f"String not found.\nString: {TEXT}")

    assert output.startswith("String not found.\nString: [not sent")


def test_a_hook_pays_for_no_heavy_import():
    code = "import sys; had = set(sys.modules); import hark.formats.privacy; print(*set(sys.modules) - had)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert "hark.formats.privacy" in loaded
    assert not {"dataclasses", "typing", "pathlib", "uuid"} & set(loaded.split())
