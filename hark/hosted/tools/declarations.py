"""What the declared kinds of tool have in common."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec
from hark.hosted.tools.arguments import DeclaredParameter, Signature
from hark.hosted.tools.tables import A_SECRET, Identifier, Mistake, Regex, Table, unknown, within
from hark.hosted.tools.toolbox import Tool


@dataclass(frozen=True)
class Site:
    """Where a declared tool runs."""

    # The workflow's own.
    folder: Path
    # A database's URL, an API's, or a folder's absolute path.
    target: str | None
    secret: Callable[[str], str]
    output_characters: int

    @property
    def root(self) -> Path:
        """The target when that is a path, and otherwise the workflow's folder."""
        root = Path(self.target) if self.target and self.target.startswith("/") else self.folder
        if not root.is_dir():
            raise ToolError("The target is not a folder.", kind="transient", code="no_target")
        return root.resolve()


class Targeted(Table):
    target: Identifier | None = Field(None, description=A_SECRET)
    default_target: str | None = Field(None, min_length=1, description="a URL, or a path from this folder")


class Declaration(Targeted):
    description: str = Field(min_length=1, description="what the tool does, and when a model should call it")
    seconds: float = Field(30, gt=0, le=3600, description="the seconds that a call may take, up to 3600")
    failures: dict[Literal["denied", "missing", "invalid", "transient", "unknown"], Regex] = Field(
        {}, description="a table such as { missing = 'No rule to make' }"
    )
    side_by_side: bool = Field(False, description="true if other calls may run during this one")

    @property
    def is_write(self) -> bool:
        return False

    @property
    def needs_target(self) -> bool:
        return False

    def mistakes(self) -> Iterator[Mistake]:
        return iter(())

    def signature(self, name: str) -> Signature:
        raise NotImplementedError

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> Any:
        raise NotImplementedError

    def probe(self, site: Site, seconds: float) -> str:
        """Try the connection without doing the tool's work, and say what was reached."""
        raise NotImplementedError

    def tool(self, name: str, site: Site) -> Tool:
        signature = self.signature(name)

        def run(arguments: JsonObject, seconds: float) -> Any:
            try:
                return self.run(site, signature.parse(arguments), seconds)
            except ToolError as error:
                stated = (
                    kind for kind, sign in self.failures.items() if re.search(sign, error.message, re.M)
                )
                if error.code != "timeout":
                    error.kind = next(stated, error.kind)
                raise

        together = self.side_by_side and not self.is_write
        spec = ToolSpec(name, self.description, signature.schema, self.is_write, together)
        return Tool(spec, run, self.seconds, lambda seconds: self.probe(site, seconds))


class Parameterised(Declaration):
    parameters: dict[Identifier, DeclaredParameter] = Field(
        {}, description='a table such as { pid = { type = "integer" } }, with names of letters, digits and _'
    )
    writes: bool | None = Field(None, description="true if a call changes anything")

    @property
    def is_write(self) -> bool:
        return bool(self.writes)

    def signature(self, name: str) -> Signature:
        return Signature(name, {key: parameter.field for key, parameter in self.parameters.items()})

    def parameter_mistakes(self, uses: dict[str, Iterable[str]]) -> Iterator[Mistake]:
        """`uses` gives, for each key of the declaration, the parameters that it names."""
        unused = dict(self.parameters)
        for key, names in uses.items():
            for name in dict.fromkeys(names):
                unused.pop(name, None)
                yield from unknown(key, [name], self.parameters, "parameter")
        for name, parameter in self.parameters.items():
            yield from within(f"parameters.{name}", parameter.mistakes())
        for name in unused:
            placeholder = f":{name}" if "sql" in uses else f"{{{name}}}"
            yield (
                f"parameters.{name}",
                f"Nothing uses it. Write {placeholder} where it belongs, or remove it.",
            )
