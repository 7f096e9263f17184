"""The [verify] table of workflow.toml."""

from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import Field

from hark.hosted.tools.tables import Mistake, Regex, Table, unknown

_Name = Annotated[str, Field(pattern=r"^\.?[\w-][\w.-]*$")]


class CheckTable(Table):
    name: str = Field(min_length=1, description='a short name, as in "lint"')
    commands: list[Annotated[list[str], Field(min_length=1)]] = Field(
        [], description='a list such as [["ruff", "check", "{file}"]], of which the first installed is run'
    )
    tools: list[str] = Field([], description="a list of the command tools that may run the tests")
    files: str = Field("*", description='a glob for the changed files that it is about, as in "*.py"')
    optional: bool = Field(False, description="true to go on without it, and to allow faults that were there")
    ran: Regex | None = Field(None, description="a regular expression that counts the tests that ran")
    skipped: Regex | None = Field(None, description="a regular expression that counts the skipped tests")


class VerifyTable(Table):
    checks: list[CheckTable] = Field(min_length=1, description="tables written [[verify.checks]]")
    protected: list[str] = Field([], description='globs for what a patch may not touch, as in ["test_*"]')
    keep_lines: Regex | None = Field(None, description="a regular expression for lines that must stay")
    refuse_lines: Regex | None = Field(None, description="a regular expression for lines not to be added")
    shared: list[_Name] = Field([], description='folders that are lent and not copied, as in [".venv"]')
    uncopied: list[str] = Field([], description='globs for what the copy leaves out, as in ["__pycache__"]')
    readable: list[Annotated[str, Field(pattern=r"^~?/[^/]")]] = Field(
        [], description='folders elsewhere that the commands need, as in ["~/.rustup"]'
    )
    seconds: float = Field(300, gt=0, le=3600, description="the seconds that trying one patch may take")

    @property
    def runners(self) -> list[str]:
        return list(dict.fromkeys(name for check in self.checks for name in check.tools))

    def mistakes(self, tools: Collection[str]) -> Iterator[Mistake]:
        for position, check in enumerate(self.checks):
            key = f"checks.{position}"
            if bool(check.commands) == bool(check.tools):
                yield key, "Give it either commands or tools."
            yield from unknown(f"{key}.tools", check.tools, tools, "tool")
