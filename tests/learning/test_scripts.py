"""What a run's own scripts import, and the other spellings of a missing program."""

import pytest

from tests.learning.telling import call, fails, sh

RUN = sh("python try.py")


def written(code, path="try.py"):
    return sh(f"cat > {path} <<'E'\n{code}\nE")


def lacking(module, made=RUN):
    return fails(made, f"ModuleNotFoundError: No module named '{module}'", exit_code=1)


@pytest.fixture
def no_yaml(story):
    story.run(written("import os\nimport yaml"), lacking("yaml"))
    return story


@pytest.mark.parametrize(
    ("before", "checked"),
    [
        ([written("from yaml import load", "other.py")], sh("python3 other.py --all")),
        (
            [call("Write", file_path="other.py", content="import yaml\n"), sh("cat other.py")],
            sh("python other.py"),
        ),
        ([call("editor", command="create", path="try.py", file_text="import yaml\n")], RUN),
        ([fails(sh("tee try.py <<E\nimport yaml\nE\nls absent"), "", exit_code=2)], RUN),
        ([], sh("cat > new.py <<E\nimport yaml\nE\npython new.py")),
        ([], sh("python -c 'import yaml'")),
    ],
    ids=["heredoc", "write tool", "editor", "written by a step that failed", "same call", "inline"],
)
def test_a_script_that_imports_a_missing_module_is_warned_of(no_yaml, before, checked):
    assert "import yaml" in no_yaml.warning(checked, after=before).reason


@pytest.mark.parametrize(
    ("code", "then", "checked"),
    [
        ("import os", [], RUN),
        ("try:\n    import yaml\nexcept ImportError:\n    pass", [], RUN),
        ("# import os; import yaml", [], RUN),
        ("names = ['yaml']", [], RUN),
        ("import sys\nsys.path.append('vendor')\nimport yaml", [], RUN),
        ("import yaml", [], sh("python other.py")),
        ("import yaml", [], sh("venv/bin/python try.py")),
        ("import yaml", [], sh("PYTHONPATH=vendor python try.py")),
        ("import yaml", [], sh("python try.py || true")),
        ("import yaml", [], sh("sed -i s/yaml/json/ try.py && python try.py")),
        ("import yaml", [], sh("touch yaml.py && python try.py")),
        ("import yaml", [written("import json")], RUN),
        ("import yaml", [sh("sed -i s/yaml/json/ try.py")], RUN),
        ("import yaml", [call("Edit", file_path="try.py", old_string="yaml", new_string="json")], RUN),
        ("import yaml", [sh("pip install yaml")], RUN),
        ("import yaml", [call("Write", file_path="yaml/__init__.py", content="")], RUN),
        ("import yaml", [RUN, written("import yaml\nprint(1)")], RUN),
    ],
)
def test_no_warning_unless_that_import_is_sure_to_be_met(no_yaml, code, then, checked):
    assert not no_yaml.warning(checked, after=[written(code), *then])


def test_what_another_run_wrote_says_nothing_of_this_runs_script(no_yaml):
    assert not no_yaml.warning(RUN)


def test_a_script_that_works_refutes_the_lesson(no_yaml):
    no_yaml.run(written("import yaml"), RUN)
    assert not no_yaml.warning(RUN, after=[written("import yaml")])


def test_a_script_in_another_folder_finds_other_modules(story):
    story.run(written("import shop", "/tmp/try.py"), lacking("shop", sh("python /tmp/try.py")))
    assert story.warning(sh("python /tmp/b.py"), after=[written("import shop", "/tmp/b.py")])
    assert not story.warning(RUN, after=[written("import shop")])


@pytest.mark.parametrize(
    ("ending", "is_lesson"),
    [(sh("git status"), False), (sh("rm -r cart try.py"), True)],
    ids=["kept", "removed"],
)
def test_a_module_that_the_run_wrote_is_missing_only_if_it_removed_it_again(story, ending, is_lesson):
    script = written("import cart")
    story.run(script, lacking("cart"), sh("mkdir cart && touch cart/__init__.py"), RUN, ending)
    assert bool(story.warning(RUN, after=[script])) is is_lesson


def test_a_module_named_in_a_list_is_a_dead_end_in_that_list_alone(story):
    story.run(written("setup(plugins=[\n  'core',  # first\n  'audit',\n])"), lacking("audit"))
    assert "list audit in plugins" in story.warning(RUN, after=[written("plugins = ['audit']")]).reason
    assert not story.warning(RUN, after=[written("plugins = ['core']\ncolumns = ['audit']")])


def test_javascript_is_read_too(story):
    run = sh("node try.js")
    story.run(
        written("const { pad } = require('left-pad')", "try.js"),
        fails(run, "Error: Cannot find module 'left-pad'"),
    )
    assert story.warning(sh("node b.mjs"), after=[written('import pad from "left-pad";', "b.mjs")])
    assert not story.warning(run, after=[written("const fs = require('fs')", "try.js")])


def test_a_module_that_an_import_needs_is_laid_only_on_a_lone_package(story):
    for name in ("a.py", "b.py"):
        run = sh(f"python {name}")
        story.run(written("import os\nimport pandas", name), lacking("pytz", run))
        story.run(written("import flask\nimport redis", name), lacking("jinja2", run))
    warned = [
        name
        for name in ("os", "pandas", "flask", "redis")
        if story.warning(RUN, after=[written(f"import {name}")])
    ]
    assert warned == ["pandas"]


def test_a_missing_file_cannot_be_run_either(story):
    story.run(fails(sh("cat manage.py"), "cat: manage.py: No such file or directory", exit_code=1))
    assert story.warning(sh("python manage.py check"))


def test_a_package_that_cannot_be_run_as_a_module(story):
    story.run(fails(sh("python -m shop.test a"), "python: No module named shop.test.__main__", exit_code=1))
    assert story.warning(sh("python -m shop.test b"))


def test_a_missing_program_says_nothing_of_other_ways_to_run_it(story):
    story.run(fails(sh("pytest a"), "bash: pytest: command not found", exit_code=127), times=3)
    for other in ("python -m pytest", "uv run pytest", "source .venv/bin/activate && pytest"):
        assert not story.warning(sh(other))


def test_another_tasks_script_is_no_recovery(story):
    absent = fails(RUN, "python: can't open file 'try.py': [Errno 2] No such file or directory", exit_code=2)
    story.run(absent, written("print('this task')"), RUN)
    assert story.recovery(absent) is None
