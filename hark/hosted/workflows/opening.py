"""Opens a workflow on one environment."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from hark.domain.deadlines import in_time
from hark.domain.errors import BadInput, HarkError, ToolError, Unavailable
from hark.domain.investigations import Procedure
from hark.domain.limits import NAME_CHARACTERS
from hark.domain.runs import Scope
from hark.domain.values import digest
from hark.domain.workflows import Adapter, Delegate, Limits, Secrets, Verifier, Workbench
from hark.hosted.tools.commands import CommandTool
from hark.hosted.tools.declarations import Declaration, Site
from hark.hosted.tools.files import FilesTool
from hark.hosted.tools.functions import function_tool
from hark.hosted.tools.mcp_servers import McpServer
from hark.hosted.tools.tables import unknown
from hark.hosted.tools.templates import fill, secrets_in, strings_in
from hark.hosted.tools.toolbox import Tool, Toolbox
from hark.hosted.tools.vault import Vault
from hark.hosted.tools.workflows import WorkflowTool
from hark.hosted.workflows.format import Manifest, Pin, PythonTool
from hark.hosted.workflows.manifest import broken_workflow
from hark.hosted.workflows.modules import load_function
from hark.hosted.workflows.pins import pinned_skill
from hark.hosted.workflows.problems import MANIFEST, BrokenWorkflow, NoTarget, Unreachable, broken
from hark.hosted.workflows.procedure import DeclaredProcedure
from hark.hosted.workflows.skills import LoadedSkill, load_skill, reference_tool
from hark.hosted.workflows.targets import (
    files_revision,
    find_target,
    for_declared_tools,
    identity_of,
    is_path,
)
from hark.redaction import redact

_ADAPTER_SECONDS = 30

Part = Callable[[str], AbstractContextManager[object]]


def open_workbench(
    folder: Path, manifest: Manifest, environment: str, target: str | None, secrets: Secrets
) -> Workbench:
    return _Opening(folder, manifest, environment, secrets).workbench(target)


def open_toolbox(
    folder: Path, manifest: Manifest, environment: str, target: str | None, secrets: Secrets, part: Part
) -> Toolbox:
    """The tools alone. Each source of them is opened inside `part(key)`, which may swallow its error."""
    opening = _Opening(folder, manifest, environment, secrets, part)
    return opening.toolbox(opening.target(target))


def python_tool(folder: Path, name: str, table: PythonTool, vault: Vault) -> Tool:
    key = f"tools.{name}.python"
    function = load_function(folder, key, table.python)
    with _blaming(folder, key, vault):
        tool = function_tool(function, name=name, description=table.description, writes=table.writes)
    return replace(tool, seconds=table.seconds)


def skill_of(folder: Path, manifest: Manifest, environment: str) -> LoadedSkill:
    skill = manifest.skill_of(environment)
    return pinned_skill(skill) if isinstance(skill, Pin) else load_skill(folder / skill)


class _Opening:
    def __init__(
        self, folder: Path, manifest: Manifest, name: str, secrets: Secrets, part: Part = nullcontext
    ) -> None:
        self._part = part
        self._folder = folder
        self._manifest = manifest
        self._name = name
        self._key = f"environments.{name}"
        self._environment = manifest.environments[name]
        self._secrets: Secrets = lambda secret: secrets(self._environment.secrets.get(secret, secret))
        self._vault = Vault(self._secrets)
        self._closers: list[Callable[[], None]] = []
        self._identities: dict[str, None] = {}
        self._delegates: dict[str, Delegate] = {}

    def workbench(self, given: str | None) -> Workbench:
        manifest = self._manifest
        if given and not self._takes_a_target():
            raise BadInput(
                f"No tool of {manifest.name} would use --target in {self._name}. Leave it out. "
                "Python is given the target only through an adapter."
            )
        target = self.target(given)
        loaded = skill_of(self._folder, manifest, self._name)
        with self._closing_on_error():
            adapter, tools = self._tools(target)
            if loaded.references:
                tools.append(reference_tool(loaded, manifest.limits.output_characters))
            return Workbench(
                scope=Scope(loaded.skill.name, manifest.name, self._place(adapter.identity)),
                skill=loaded.skill,
                tools=Toolbox(tools, self._vault, self._closers),
                limits=Limits(**manifest.limits.model_dump()),
                procedure=self._procedure(tools),
                revision=self._revision(adapter.revision, target),
                delegates=self._delegates,
                verifier=self._verifier(target),
                model_explains=manifest.model == "explains",
            )

    def toolbox(self, target: str | None) -> Toolbox:
        with self._closing_on_error():
            return Toolbox(self._tools(target)[1], self._vault, self._closers)

    def target(self, given: str | None) -> str | None:
        workflow, environment = self._manifest.name, self._environment
        target = find_target(environment, given, self._folder, self._secrets, self._vault)
        if target is None and environment.target:
            secret = environment.secrets.get(environment.target, environment.target)
            raise NoTarget(f"{workflow} has no target in {self._name}. Set {secret}, or pass --target.")
        if target and not is_path(target) and self._works_on_a_folder():
            raise BadInput(f"{workflow} works on a folder, and its target is a URL. Give a folder.")
        return target

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(lambda: Toolbox([], self._vault, self._closers).close())
            yield
            undo.pop_all()

    def _tools(self, target: str | None) -> tuple[Adapter, list[Tool]]:
        adapter, tools = Adapter([]), []
        with self._part(self._key):
            adapter = self._adapter(target or "")
            tools += self._adapter_tools(adapter)
        for name, table in self._manifest.tools.items():
            if self._is_used(name):
                with self._part(f"tools.{name}"):
                    tools.append(self._declared_tool(name, table, target))
        for name, server in self._manifest.mcp.items():
            if self._is_used(name):
                with self._part(f"mcp.{name}"):
                    tools += self._served_tools(name, server)
        return adapter, tools

    def _takes_a_target(self) -> bool:
        """Otherwise the run would quietly inspect another system than the one that was asked for."""
        return bool(self._environment.adapter) or any(
            table.needs_target
            or isinstance(table, CommandTool | FilesTool)
            or (isinstance(table, WorkflowTool) and table.pass_target)
            for name, table in self._manifest.tools.items()
            if self._is_used(name)
            and isinstance(table, Declaration)
            and not (table.target or table.default_target)
        )

    def _works_on_a_folder(self) -> bool:
        """Nothing would use a URL, and the tools would quietly inspect the workflow's own folder instead."""
        tables = [table for name, table in self._manifest.tools.items() if self._is_used(name)]
        return (
            bool(tables)
            and not (self._environment.adapter or self._manifest.mcp)
            and all(
                isinstance(table, CommandTool | FilesTool) and not (table.target or table.default_target)
                for table in tables
            )
            and not any(secrets_in(text) for table in tables for text in strings_in(table.model_dump()))
        )

    def _adapter(self, target: str) -> Adapter:
        if self._environment.adapter is None:
            return Adapter([])
        key = f"{self._key}.adapter"
        connect = load_function(self._folder, key, self._environment.adapter)
        outcome = in_time(lambda: connect(target), _ADAPTER_SECONDS)
        if outcome is None:
            raise Unavailable(
                f"{self._environment.adapter} took over {_ADAPTER_SECONDS} s. Connect inside the tools."
            )
        with _blaming(self._folder, key, self._vault):
            adapter = outcome()
            if not isinstance(adapter, Adapter):
                raise BadInput(f"It returned a {type(adapter).__name__}. Return hark.Adapter(tools=[...]).")
        if adapter.close:
            self._closers.append(adapter.close)
        return adapter

    def _adapter_tools(self, adapter: Adapter) -> list[Tool]:
        writes, tools = self._environment.writes, []
        with _blaming(self._folder, f"{self._key}.adapter", self._vault):
            functions = [(getattr(each, "__name__", ""), each) for each in adapter.tools]
        for name, function in functions:
            with self._part(self._key), _blaming(self._folder, f"{self._key}.adapter", self._vault):
                tools.append(function_tool(function, writes=name in writes))
        # A misspelt name here would leave a writing tool unguarded.
        if mistakes := list(unknown(f"{self._key}.writes", writes, [name for name, _ in functions], "tool")):
            raise broken_workflow(self._folder / MANIFEST, mistakes)
        return tools

    def _declared_tool(self, name: str, table: Declaration | PythonTool, target: str | None) -> Tool:
        if isinstance(table, PythonTool):
            if target and self._environment.target and not self._takes_a_target():
                # The function reads the secret itself, and it may have any form.
                self._identities[digest(self._vault.scrub_identity(target))[:16]] = None
            return python_tool(self._folder, name, table, self._vault)
        site = self._site_of(name, table, target)
        if isinstance(table, WorkflowTool):
            passed = site.target if table.pass_target else None
            self._delegates[name] = Delegate(table.workflow, table.environment, table.seconds, passed)
        return table.tool(name, site)

    def _site_of(self, name: str, table: Declaration, target: str | None) -> Site:
        if table.target or table.default_target:
            target = find_target(table, None, self._folder, self._secrets, self._vault)
        if target is None and table.target:
            raise NoTarget(f"The tool {name} of {self._manifest.name} has no target. Set {table.target}.")
        if target is None and table.needs_target:
            raise NoTarget(
                f"The tool {name} has no target. Set target under [{self._key}], or pass --target."
            )
        if target := for_declared_tools(target):
            # The workflow's own files are one system, wherever the folder is copied to.
            own = Path(target).is_relative_to(self._folder)
            self._identities[os.path.relpath(target, self._folder) if own else identity_of(target)] = None
        # Looked up now, so that they are scrubbed even from what another tool returns.
        for text in strings_in(table.model_dump()):
            for secret in secrets_in(text):
                self._vault.find(secret)
        return self._site(target)

    def _served_tools(self, name: str, server: McpServer) -> list[Tool]:
        with _blaming(self._folder, f"mcp.{name}", self._vault):
            tools, close = server.connect(name, self._site(None))
        self._closers.append(close)
        if server.url and secrets_in(server.url):
            self._identities[identity_of(fill(server.url, str, self._vault.secret))] = None
        return tools

    def _site(self, target: str | None) -> Site:
        return Site(self._folder, target, self._vault.secret, self._manifest.limits.output_characters)

    def _is_used(self, name: str) -> bool:
        return self._environment.tools is None or name in self._environment.tools

    def _procedure(self, tools: Sequence[Tool]) -> Procedure | None:
        declared = self._manifest.procedure
        if declared is None:
            return None
        if isinstance(declared, str):
            return load_function(self._folder, "procedure", declared)
        example = next((each.task for each in self._manifest.examples), None)
        return DeclaredProcedure(
            declared, {tool.spec.name: tool.spec for tool in tools}, example, self._delegates
        )

    def _verifier(self, target: str | None) -> Verifier | None:
        if (rules := self._manifest.verify) is None:
            return None
        from hark.hosted.verification.trial import verifying_tool

        tables = {name: self._manifest.tools[name] for name in rules.runners if self._is_used(name)}
        runners = {name: table for name, table in tables.items() if isinstance(table, CommandTool)}
        tool = verifying_tool(rules, runners, self._site(for_declared_tools(target)))
        return Verifier(Toolbox([tool], self._vault), list(runners))

    def _place(self, identity: str | None) -> str:
        identity = identity or " ".join(sorted(each for each in self._identities if each != "."))
        place = f"{self._name}:{self._vault.scrub_identity(str(identity))}" if identity else self._name
        return (
            place
            if len(place) <= NAME_CHARACTERS
            else f"{place[: NAME_CHARACTERS - 17]}~{digest(place)[:16]}"
        )

    def _tools_revision(self) -> str:
        """An author who mends a tool must not find it still withheld."""
        tables = {**self._manifest.tools, **self._manifest.mcp}
        declared = {
            name: table.model_dump_json(exclude={"side_by_side"})
            for name, table in tables.items()
            if self._is_used(name)
        }
        code = {reference.rpartition(":")[0] for reference in self._manifest.functions().values()}
        neighbours = [path.name for path in self._folder.glob("*.py")] if code else []
        return digest([declared, files_revision(self._folder, [*code, *neighbours])])[:16]

    def _revision(self, stated: str | None, target: str | None) -> str:
        parts = [self._environment.revision, stated, self._tools_revision()]
        if names := self._environment.revision_files:
            parts.append(files_revision(Path(for_declared_tools(target) or self._folder), names))
        revision = self._vault.scrub(" ".join(str(part) for part in parts if part))
        return digest(revision) if len(revision) > NAME_CHARACTERS else revision


@contextmanager
def _blaming(folder: Path, key: str, vault: Vault) -> Iterator[None]:
    """Whatever the author's code raises becomes an error that names its key, without secrets."""
    try:
        yield
    except BrokenWorkflow:
        raise
    except (Exception, SystemExit) as error:
        stated = isinstance(error, HarkError | ToolError)
        text = (
            str(error)
            if stated
            else f"It raised {type(error).__name__}: {error}. Mend the code or the target."
        )
        problem = broken(folder / MANIFEST, key, redact(vault.scrub(text)))
        raise (Unreachable(problem) if isinstance(error, Unavailable) else problem) from None
