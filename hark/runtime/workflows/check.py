"""Everything that can be learnt about a workflow without running a task."""

import inspect
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hark.domain.errors import HarkError, NotFound
from hark.domain.runs import Call, FailureKind, Result
from hark.domain.values import JsonObject
from hark.domain.workflows import Secrets
from hark.redaction import clean, redact
from hark.runtime.workflows.format import Manifest, Pin
from hark.runtime.workflows.manifest import read_manifest, refusal, require_files
from hark.runtime.workflows.modules import load_function
from hark.runtime.workflows.opening import NoTarget, open_workbench, skill_of
from hark.runtime.workflows.pins import is_cached
from hark.runtime.workflows.problems import MANIFEST, BrokenWorkflow, Problem, broken, is_file, read_text
from hark.runtime.workflows.procedure_format import ProcedureTable
from hark.runtime.workflows.skills import skill_file
from hark.tools.declarations import Declaration
from hark.tools.tables import choices, within
from hark.tools.toolbox import Toolbox

_PROBE_SECONDS = 10
# By the last part of the key that names the function.
_TAKES = {
    "procedure": ["investigation"],
    "adapter": ["target"],
    "stage": ["admin_url"],
    "seed": ["admin_url", "password"],
    "keep_alive": ["target"],
}
_PROBE_MENDS = {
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
) -> Report:
    """`target` goes to `environment`, or to the first one."""
    checking = _Checking(folder)
    with checking.collecting(""):
        manifest = read_manifest(folder)
        checking.files(manifest)
        connect = connect and not checking.report.problems
        if environment is not None and environment not in manifest.environments:
            raise NotFound(
                f"There is no environment {environment}. {choices(environment, manifest.environments)}"
            )
        only = environment or (next(iter(manifest.environments)) if target else None)
        for name in [only] if only else manifest.environments:
            if connect:
                with checking.collecting(f"environments.{name}"):
                    checking.connections(manifest, name, target, secrets)
    report = checking.report
    return Report(list(dict.fromkeys(report.problems)), list(dict.fromkeys(report.notes)), report.reached)


class _Checking:
    def __init__(self, folder: Path) -> None:
        self.report = Report()
        self._folder = folder
        self._file = folder / MANIFEST

    @contextmanager
    def collecting(self, key: str) -> Iterator[None]:
        try:
            yield
        except BrokenWorkflow as error:
            self.report.problems += error.problems
        except NoTarget as error:
            self._note(key, f"Its connections were not tried. {error.message}")
        except HarkError as error:
            self.report.problems.append(Problem(self._file, key, error.message))

    def files(self, manifest: Manifest) -> None:
        with self.collecting(""):
            require_files(self._folder, manifest)
        for name in manifest.environments:
            skill = manifest.skill_of(name)
            if isinstance(skill, Pin) and not is_cached(skill):
                self._note(
                    "skill", f"{skill.path} is not downloaded. A model needs it: run `hark workflow pin`."
                )
            elif isinstance(skill, str) and is_file(skill_file(self._folder / skill)):
                with self.collecting("skill"):
                    self.report.notes += skill_of(self._folder, manifest, name).departures
        self._functions(manifest)
        for position, example in enumerate(manifest.examples, 1):
            if example.folder and not (self._folder / example.folder).is_dir():
                message = f"There is no folder {example.folder}. Create it, or correct the path."
                self.report.problems.append(Problem(self._file, f"examples[{position}].folder", message))
        if isinstance(manifest.procedure, ProcedureTable):
            tools = manifest.tools.items()
            self._calls(
                manifest, {n: tool.signature(n).schema for n, tool in tools if isinstance(tool, Declaration)}
            )
        elif manifest.procedure is None:
            self._note(
                "procedure", "There is none, so a run needs a model. Set HARK_MODELS, or declare steps."
            )
        for number, line in enumerate(read_text(self._file).splitlines(), 1):
            if redact(line) != clean(line) and "${" not in line:
                self._note(
                    f"line {number}", "This looks like a secret. Name it as ${NAME}, and set it outside."
                )

    def connections(self, manifest: Manifest, environment: str, target: str | None, secrets: Secrets) -> None:
        toolbox = open_workbench(self._folder, manifest, environment, target, secrets).tools
        assert isinstance(toolbox, Toolbox)
        with closing(toolbox):
            schemas = {spec.name: spec.parameters for spec in toolbox.specs}
            self._calls(manifest, schemas, complete=len(manifest.environments) == 1)
            unprobed = []
            for spec in toolbox.specs:
                if (result := toolbox.probe(spec.name, _PROBE_SECONDS)) is not None:
                    self._record(manifest, environment, spec.name, result)
                elif (
                    not spec.writes
                    and not spec.parameters.get("required")
                    and spec.name not in manifest.tools
                ):
                    unprobed.append(spec.name)
            # An adapter's only connection is its tools. Any answer but a transient failure shows it is there.
            for name in unprobed[:1]:
                result = toolbox.execute(Call(name), _PROBE_SECONDS)
                self._record(
                    manifest,
                    environment,
                    name,
                    result if result.kind == FailureKind.TRANSIENT else Result(True, "it answers"),
                )

    def _functions(self, manifest: Manifest) -> None:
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

    def _calls(self, manifest: Manifest, schemas: dict[str, JsonObject], complete: bool = False) -> None:
        """Unless the schemas are complete, a tool that they lack may be another environment's."""
        if isinstance(procedure := manifest.procedure, ProcedureTable):
            elsewhere = [
                call.tool
                for step in procedure.steps
                for call in step.calls
                if not complete or call.tool in manifest.tools
            ]
            mistakes = within("procedure", procedure.call_mistakes({**dict.fromkeys(elsewhere), **schemas}))
            self.report.problems += refusal(self._file, mistakes).problems

    def _record(self, manifest: Manifest, environment: str, tool: str, result: Result) -> None:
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
            mend = _PROBE_MENDS.get(result.kind or "", "Mend the declaration.")
            self.report.problems.append(Problem(self._file, key, f"{cause} {mend}"))

    def _note(self, key: str, message: str) -> None:
        self.report.notes.append(Problem(self._file, key, message))
