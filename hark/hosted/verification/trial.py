"""Tries one patch: two scratch copies, with it and without, and the workflow's checks on them."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.domain.workflows import VERIFY_TOOL, ToolSpec
from hark.hosted.tools.arguments import Signature
from hark.hosted.tools.commands import CommandTool
from hark.hosted.tools.declarations import Site
from hark.hosted.tools.paths import is_private
from hark.hosted.tools.templates import secrets_in
from hark.hosted.tools.toolbox import Tool
from hark.hosted.verification.edits import Edit, changes_of, diff_of, rejected
from hark.hosted.verification.format import CheckTable, VerifyTable
from hark.hosted.verification.sandbox import Sandbox
from hark.redaction import shorten

_NOT_INSTALLED = 127
_MOST_BYTES = 500_000_000
_OUTPUT_CHARACTERS = 6_000
_Edits = Annotated[list[Edit], Field(min_length=1, max_length=20)]


def verifying_tool(rules: VerifyTable, runners: Mapping[str, CommandTool], site: Site) -> Tool:
    signature = Signature(VERIFY_TOOL, {"patch": (_Edits, ...), "runners": (list[str], ...)})

    def run(arguments: JsonObject, seconds: float) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        try:
            given = signature.parse(arguments)
        except ToolError as error:
            raise rejected(error.message) from None
        changes = changes_of(given["patch"], site.root, rules)
        diff = diff_of(changes)
        with tempfile.TemporaryDirectory(prefix="hark-verify-", ignore_cleanup_errors=True) as scratch:
            Sandbox(Path(scratch), site.root).require(seconds)
            before, after = (
                Sandbox(Path(scratch, name), site.root, rules.shared, rules.readable) for name in "ab"
            )
            _copy(site.root, before.copy, rules)
            shutil.copytree(before.copy, after.copy, symlinks=True)
            for change in changes:
                file = after.copy / change.path
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(change.after.encode())
            trial = _Trial(before, after, {name: runners[name] for name in given["runners"]}, deadline)
            paths = [change.path for change in changes]
            checks = [said for check in rules.checks if (said := trial.check(check, paths))]
        if not any(passed for passed, _ in checks):
            raise _unverifiable("None of the workflow's checks could be run on the files that it changes.")
        return {"checks": [text for _, text in checks], "diff": diff}

    return Tool(ToolSpec(VERIFY_TOOL, "Try a patch on a scratch copy.", signature.schema), run, rules.seconds)


@dataclass(frozen=True)
class _Trial:
    before: Sandbox
    after: Sandbox
    # The likeliest first.
    runners: Mapping[str, CommandTool]
    deadline: float

    def check(self, check: CheckTable, changed: Sequence[str]) -> tuple[bool, str] | None:
        """Whether it was run, and what to say of it. None if it is about other files. A failure is raised."""
        files = [path for path in changed if fnmatch(path, check.files)]
        if not files:
            return None
        return (True, self._tests(check)) if check.tools else self._commands(check, files)

    def _commands(self, check: CheckTable, files: Sequence[str]) -> tuple[bool, str]:
        for command in check.commands:
            lines = {tuple(word.replace("{file}", f"./{path}") for word in command): None for path in files}
            ends = {line: self._patched(line, {}) for line in lines}
            if any(code == _NOT_INSTALLED for code, _ in ends.values()):
                continue
            faults = {line: output for line, (code, output) in ends.items() if code}
            for line, output in faults.items():
                if not (check.optional and self._was_as_bad(line, output)):
                    raise _failed(f"The check {check.name} fails: {' '.join(line)}", output)
            return True, f"{check.name} ({command[0]}{', no worse than before' if faults else ''})"
        programs = " or ".join(command[0] for command in check.commands)
        if not check.optional:
            raise _unverifiable(f"The check {check.name} needs {programs}, which is not installed.")
        return False, f"{check.name} was not run, for lack of {programs}"

    def _was_as_bad(self, line: Sequence[str], output: str) -> bool:
        code, earlier = self.before.run(line, {}, self._left)
        return code != 0 and earlier.count("\n") >= output.count("\n")

    def _tests(self, check: CheckTable) -> str:
        name, earlier = self._failing_runner(check)
        runner = self.runners[name]
        code, output = self._patched(runner.command, _without_secrets(runner))
        if code:
            raise _failed(f"The tests fail under {name}.", runner.folded(output))
        ran_before, ran = (_count(check.ran, text) for text in (earlier, output))
        skipped_before, skipped = (_count(check.skipped, text) for text in (earlier, output))
        if check.ran and ran < max(1, ran_before):
            raise _failed(f"The patch weakens the tests: {ran} ran, and {ran_before} before it.", output)
        # More may be skipped once a module loads that did not.
        if skipped > skipped_before and ran <= ran_before:
            why = f"The patch weakens the tests: {skipped} are skipped, and {skipped_before} before it."
            raise _failed(why, output)
        return f"{check.name} ({name}{f', {ran} ran' if check.ran else ''})"

    def _failing_runner(self, check: CheckTable) -> tuple[str, str]:
        """The first that runs the tests without the patch, and its output."""
        tried = []
        for name, runner in self.runners.items():
            if name in check.tools:
                code, output = self.before.run(runner.command, _without_secrets(runner), self._left)
                if not runner.succeeded(code, output):
                    tried.append(f"\n{name}: {shorten(output.strip(), 400)}")
                elif code:
                    return name, output
                else:
                    raise _unverifiable(f"The tests pass under {name} without it, so they cannot show a fix.")
        raise _unverifiable("No runner could run the tests without secrets or network." + "".join(tried))

    def _patched(self, words: Sequence[str], env: Mapping[str, str]) -> tuple[int, str]:
        try:
            return self.after.run(words, env, self._left)
        except ToolError as error:
            raise rejected(error.message) if error.code == "timeout" else error from None

    @property
    def _left(self) -> float:
        return max(0, self.deadline - time.monotonic())


def _copy(root: Path, copy: Path, rules: VerifyTable) -> None:
    """Without the usual homes of credentials, and without pipes and sockets."""
    size = 0

    def left_out(folder: str, names: list[str]) -> list[str]:
        nonlocal size
        kept = [Path(folder, name) for name in names if is_wanted(Path(folder, name))]
        size += sum(path.lstat().st_size for path in kept)
        if size > _MOST_BYTES:
            raise _unverifiable(f"The folder holds over {_MOST_BYTES // 10**6} MB, too much to copy.")
        return list(set(names) - {path.name for path in kept})

    def is_wanted(path: Path) -> bool:
        return (
            (path.is_symlink() or path.is_file() or path.is_dir())
            and not (is_private(path.name) or any(fnmatch(path.name, glob) for glob in rules.uncopied))
            and not (path.parent == root and path.name in rules.shared)
            and path not in (copy.parent, hark_home)
        )

    hark_home = Path(os.environ.get("HARK_HOME") or root).resolve()
    if Path.home().resolve().is_relative_to(root):
        raise _unverifiable("The folder holds your home folder, and so your secrets. Give the repository's.")
    shutil.copytree(root, copy, symlinks=True, ignore=left_out)


def _without_secrets(runner: CommandTool) -> dict[str, str]:
    return {name: value for name, value in runner.env.items() if not secrets_in(value)}


def _count(pattern: str | None, output: str) -> int:
    """A match counts for the number that it captures, or else for one."""
    matches = re.finditer(pattern, output, re.MULTILINE) if pattern else ()
    return sum(next((int(g) for g in match.groups() if g and g.isdecimal()), 1) for match in matches)


def _failed(why: str, output: str) -> ToolError:
    return rejected(f"{why}\n{shorten(output.strip(), _OUTPUT_CHARACTERS)}")


def _unverifiable(why: str) -> ToolError:
    """No other patch would fare better."""
    return ToolError(why, kind="transient", code="unverifiable")
