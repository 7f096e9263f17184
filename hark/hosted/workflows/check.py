"""Everything that can be learnt about a workflow without running a task."""

import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hark.domain.errors import HarkError, NotFound
from hark.domain.runs import Call, FailureKind, Result
from hark.domain.values import JsonObject
from hark.domain.workflows import Catalog, Secrets
from hark.hosted.tools.tables import Mistake, choices, within
from hark.hosted.tools.templates import strings_in
from hark.hosted.tools.vault import Vault
from hark.hosted.tools.workflows import WorkflowTool
from hark.hosted.workflows.drafts import Draft
from hark.hosted.workflows.format import Pin, PythonTool
from hark.hosted.workflows.manifest import broken_workflow, parse_draft
from hark.hosted.workflows.modules import load_function
from hark.hosted.workflows.opening import open_toolbox, python_tool, skill_of
from hark.hosted.workflows.pins import is_cached
from hark.hosted.workflows.problems import (
    MANIFEST,
    BrokenWorkflow,
    NoTarget,
    Problem,
    Unreachable,
    broken,
    is_file,
    no_file,
    read_text,
)
from hark.hosted.workflows.procedure_format import ProcedureTable
from hark.hosted.workflows.skills import REFERENCE_TOOL, skill_file
from hark.redaction import clean, redact

_PROBE_SECONDS = 10
# By the last part of the key that names the function.
_TAKES = {
    "procedure": ["investigation"],
    "adapter": ["target"],
    "stage": ["admin_url"],
    "seed": ["admin_url", "password"],
    "keep_alive": ["target"],
}
# $NAME, or ${NAME with no closing brace.
_HALF_A_SECRET = re.compile(r"\$\{?([A-Z][A-Z0-9_]{2,})(?![\w}])")
_PROBE_FIXES = {
    "missing": "Install or create it, or correct the name.",
    "denied": "Give the workflow access, or declare it.",
    "transient": "Check the target and its secrets.",
}


@dataclass
class Report:
    problems: list[Problem] = field(default_factory=list)
    # Worth knowing, and no reason not to run.
    notes: list[Problem] = field(default_factory=list)
    # "environment, tool: what answered".
    reached: list[str] = field(default_factory=list)


def check_workflow(
    folder: Path,
    secrets: Secrets,
    *,
    environment: str | None = None,
    target: str | None = None,
    connect: bool = True,
    installed: Catalog | None = None,
) -> Report:
    """`target` goes to `environment`, or to the first one. Workflows used as tools must be `installed`."""
    try:
        draft = parse_draft(folder / MANIFEST, read_text(folder / MANIFEST))
    except BrokenWorkflow as error:
        return Report(list(error.problems))
    names = draft.manifest.environments
    if environment is not None and environment not in names and "environment" not in draft.unsure:
        raise NotFound(f"There is no environment {environment}. {choices(environment, names)}")
    checking = _Checking(folder, draft)
    checking.files()
    for name, tool in draft.manifest.tools.items():
        if installed and isinstance(tool, WorkflowTool):
            with checking.collecting(f"tools.{name}"):
                installed.resolve(tool.workflow, tool.environment)
    only = environment or (next(iter(names)) if target else None)
    for name in names:
        # A mistake there might leave a tool that writes unmarked.
        if connect and only in (None, name) and draft.is_sound(f"environments.{name}"):
            with checking.collecting(f"environments.{name}"):
                checking.connections(name, target, secrets)
    report = checking.report
    return Report(list(dict.fromkeys(report.problems)), list(dict.fromkeys(report.notes)), report.reached)


class _Checking:
    def __init__(self, folder: Path, draft: Draft) -> None:
        self._folder = folder
        self._file = folder / MANIFEST
        self._draft = draft
        self._manifest = draft.manifest
        self.report = Report(list(broken_workflow(self._file, draft.mistakes).problems))

    @contextmanager
    def collecting(self, key: str) -> Iterator[None]:
        try:
            yield
        except (BrokenWorkflow, Unreachable) as error:
            self.report.problems += error.problems
        except NoTarget as error:
            self._note(key, f"Its connections were not tried. {error.message}")
        except HarkError as error:
            self.report.problems.append(Problem(self._file, key, error.message))

    def files(self) -> None:
        manifest = self._manifest
        self._skills()
        self._functions()
        for position, example in enumerate(manifest.examples):
            if example.folder and not (self._folder / example.folder).is_dir():
                message = f"There is no folder {example.folder}. Create it, or correct the path."
                self._add([(f"examples.{position}.folder", message)])
        self._calls(self._schemas())
        if manifest.procedure is None and self._draft.is_read("procedure"):
            self._note(
                "procedure", "There is none, so a run needs a model. Set HARK_MODELS, or declare steps."
            )
        self._secrets_as_written()

    def connections(self, environment: str, target: str | None, secrets: Secrets) -> None:
        manifest, is_sound = self._manifest, self._draft.is_sound
        sound = manifest.model_copy(
            update={
                "tools": {name: tool for name, tool in manifest.tools.items() if is_sound(f"tools.{name}")},
                "mcp": {name: server for name, server in manifest.mcp.items() if is_sound(f"mcp.{name}")},
            }
        )
        known = len(self.report.problems)
        with closing(
            open_toolbox(self._folder, sound, environment, target, secrets, self.collecting)
        ) as toolbox:
            schemas = {spec.name: spec.parameters for spec in toolbox.specs}
            self._calls(
                schemas, complete=len(manifest.environments) == 1 and known == len(self.report.problems)
            )
            unprobed = []
            for spec in toolbox.specs:
                if (result := toolbox.probe(spec.name, _PROBE_SECONDS)) is not None:
                    self._record(environment, spec.name, result)
                elif (
                    not spec.writes
                    and not spec.parameters.get("required")
                    and spec.name not in manifest.tools
                ):
                    unprobed.append(spec.name)
            # An adapter's only connection is its tools. Any answer but a transient failure shows it is there.
            for name in unprobed[:1]:
                result = toolbox.execute(Call(name), _PROBE_SECONDS)
                answered = result.kind != FailureKind.TRANSIENT
                self._record(environment, name, Result(True, "it answers") if answered else result)

    def _skills(self) -> None:
        for name, environment in self._manifest.environments.items():
            key = f"environments.{name}.skill" if environment.skill else "skill"
            skill = self._manifest.skill_of(name)
            if not (self._draft.is_read(key) and self._draft.is_read(f"environments.{name}")):
                continue
            if isinstance(skill, Pin):
                if not is_cached(skill):
                    self._note(
                        "skill", f"{skill.path} is not downloaded. A model needs it: run `hark workflow pin`."
                    )
            elif is_file(file := skill_file(self._folder / skill)):
                with self.collecting(key):
                    self.report.notes += skill_of(self._folder, self._manifest, name).departures
            else:
                self._add([(key, no_file(file.name))])

    def _functions(self) -> None:
        manifest = self._manifest
        named = manifest.functions()
        named |= {
            f"examples[{n}].stage": each.stage for n, each in enumerate(manifest.examples, 1) if each.stage
        }
        if manifest.demo:
            named |= {"demo.seed": manifest.demo.seed, "demo.keep_alive": manifest.demo.keep_alive}
        for key, reference in named.items():
            with self.collecting(key):
                function = load_function(self._folder, key, reference)
                if (takes := _TAKES.get(key.rpartition(".")[2])) is None:
                    continue
                try:
                    inspect.signature(function).bind(*takes)
                except TypeError:
                    raise broken(
                        self._file, key, f"It takes other parameters. Make them ({', '.join(takes)})."
                    ) from None

    def _schemas(self) -> dict[str, JsonObject]:
        """Those that need no connection."""
        schemas = {}
        for name, table in self._manifest.tools.items():
            with self.collecting(f"tools.{name}"):
                if isinstance(table, PythonTool):
                    schemas[name] = python_tool(
                        self._folder, name, table, Vault(lambda _: None)
                    ).spec.parameters
                elif self._draft.is_sound(f"tools.{name}.parameters"):
                    schemas[name] = table.signature(name).schema
        return schemas

    def _calls(self, schemas: dict[str, JsonObject], complete: bool = False) -> None:
        """Unless the schemas are complete, a tool that they lack may be another environment's."""
        manifest = self._manifest
        if isinstance(procedure := manifest.procedure, ProcedureTable):
            called = [call.tool for step in procedure.steps for call in step.calls]
            # Without an adapter, the manifest's own checks have judged the names.
            complete = complete and any(each.adapter for each in manifest.environments.values())
            elsewhere = [*manifest.tool_names(), REFERENCE_TOOL] if complete else called
            self._add(within("procedure", procedure.call_mistakes({**dict.fromkeys(elsewhere), **schemas})))

    def _secrets_as_written(self) -> None:
        for number, line in enumerate(read_text(self._file).splitlines(), 1):
            if redact(line) != clean(line) and "${" not in line and not _HALF_A_SECRET.search(line):
                self._note(
                    f"line {number}", "This looks like a secret. Name it as ${NAME}, and set it outside."
                )
        for section in ("tools", "mcp"):
            for name, table in getattr(self._manifest, section).items():
                for key, value in table.model_dump(
                    include={"http", "query", "headers", "body", "env"}
                ).items():
                    for half in _HALF_A_SECRET.finditer(" ".join(strings_in(value))):
                        message = f"{half[0]} is sent as it is written. For a secret, write ${{{half[1]}}}."
                        self._note(f"{section}.{name}.{key}", message)

    def _add(self, mistakes: Iterable[Mistake]) -> None:
        self.report.problems += broken_workflow(
            self._file, filter(self._draft.is_independent, mistakes)
        ).problems

    def _record(self, environment: str, tool: str, result: Result) -> None:
        manifest = self._manifest
        if result.ok:
            self.report.reached.append(f"{environment}, {tool}: {result.output}")
            return
        key = f"tools.{tool}" if tool in manifest.tools else f"environments.{environment}"
        cause = f"In {environment}: {' '.join(result.output.split()).rstrip('.')}."
        steps = manifest.procedure.steps if isinstance(manifest.procedure, ProcedureTable) else []
        spare = [call.tool for step in steps if step.optional or step.alternatives for call in step.calls]
        if (
            tool in spare
            and result.kind in (FailureKind.MISSING, FailureKind.DENIED)
            and result.error_code != "address_refused"
        ):
            self._note(key, f"{cause} The procedure can do without it.")
        else:
            fix = _PROBE_FIXES.get(result.kind or "", "Mend the declaration.")
            message = cause if result.error_code == "no_secret" else f"{cause} {fix}"
            self.report.problems.append(Problem(self._file, key, message))

    def _note(self, key: str, message: str) -> None:
        self.report.notes.append(Problem(self._file, key, message))
