"""The workflows found in some folders. Files are read when asked for, so an edit needs no restart."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hark.domain.errors import NotFound
from hark.domain.workflows import DemoPlan, Secrets, Workbench, WorkflowSummary
from hark.hosted.workflows.modules import load_function
from hark.hosted.workflows.problems import MANIFEST, BrokenWorkflow, is_file, read_text

if TYPE_CHECKING:
    from hark.hosted.workflows.format import Manifest


class WorkflowCatalog:
    """Each folder is a workflow or holds workflows. Of two with one name, the later is used."""

    def __init__(self, folders: Sequence[Path], secrets: Secrets) -> None:
        self._folders = tuple(folders)
        self._secrets = secrets

    def folders(self) -> dict[str, Path]:
        """Each workflow's name and folder."""
        return {_name(folder): folder for place in self._folders for folder in _workflows_in(place)}

    def summaries(self) -> Sequence[WorkflowSummary]:
        return [_summary(name, folder, self._secrets) for name, folder in self.folders().items()]

    def resolve(self, workflow: str, environment: str | None) -> tuple[str, str]:
        return workflow, _environment(_manifest(self.folder(workflow)), environment)

    def open(self, workflow: str, environment: str, target: str | None = None) -> Workbench:
        from hark.hosted.workflows.opening import open_workbench

        folder = self.folder(workflow)
        manifest = _manifest(folder)
        return open_workbench(folder, manifest, _environment(manifest, environment), target, self._secrets)

    def demo(self) -> DemoPlan | None:
        for folder in self.folders().values():
            with suppress(BrokenWorkflow):
                if plan := _demo(folder, _manifest(folder)):
                    return plan
        return None

    def folder(self, workflow: str) -> Path:
        folders = self.folders()
        if workflow not in folders:
            known = f"Choose from: {', '.join(folders)}." if folders else "Add its folder to HARK_WORKFLOWS."
            raise NotFound(f"There is no workflow {workflow[:80]!r}. {known}")
        return folders[workflow]


def locate(reference: str, folders: Sequence[Path]) -> tuple[str, list[Path]]:
    """For the command line: a name or a path, as a workflow's name and the folders of a catalog that has it.

    A bare word is an installed workflow's name before it is a folder.
    """
    if reference in WorkflowCatalog(folders, lambda _: None).folders():
        return reference, list(folders)
    path = Path(os.path.expanduser(reference))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    folder = path.parent if path.name == MANIFEST else path
    if _is_workflow(folder):
        return _name(folder.resolve()), [*folders, folder.resolve()]
    if os.sep in reference or os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a long name)
        raise NotFound(f"There is no {MANIFEST} in {folder}. Start one with `hark workflow new {folder}`.")
    return reference, list(folders)


def _is_workflow(folder: Path) -> bool:
    return is_file(folder / MANIFEST)


def _workflows_in(place: Path) -> Iterator[Path]:
    with suppress(OSError):
        for folder in [place] if _is_workflow(place) else sorted(place.iterdir()):
            if _is_workflow(folder):
                yield folder.resolve()


def _name(folder: Path) -> str:
    """The declared name, even of a workflow that is broken; failing that, the folder's."""
    import tomllib

    try:
        text = read_text(folder / MANIFEST)
    except BrokenWorkflow:
        return folder.name
    try:
        name = tomllib.loads(text).get("name")
    except (ValueError, RecursionError):
        name = next(iter(re.findall(r'(?m)^name\s*=\s*"([\w.-]+)"', text.partition("\n[")[0])), None)
    return name if isinstance(name, str) and re.fullmatch(r"[\w.-]{1,64}", name) else folder.name


def _manifest(folder: Path) -> Manifest:
    from hark.hosted.workflows.manifest import read_manifest

    return read_manifest(folder)


def _environment(manifest: Manifest, name: str | None) -> str:
    if name is None:
        return next(iter(manifest.environments))
    if name not in manifest.environments:
        known = ", ".join(manifest.environments)
        raise NotFound(
            f"The workflow {manifest.name} has no environment {name[:80]!r}. Choose from: {known}."
        )
    return name


def _summary(name: str, folder: Path, secrets: Secrets) -> WorkflowSummary:
    from hark.hosted.workflows.manifest import require_files
    from hark.hosted.workflows.targets import unset_targets

    try:
        manifest = _manifest(folder)
        require_files(folder, manifest)
    except BrokenWorkflow as error:
        return WorkflowSummary(name, "", (), problem=error.message)
    tools = {name: tool.description or "" for name, tool in manifest.tools.items()}
    for label, server in manifest.mcp.items():
        tools |= {server.local_name(tool): f"From the MCP server {label}." for tool in server.tools}
    shown = [example.task for example in manifest.examples] or manifest.tasks[:3]
    tasks = [*manifest.tasks, *(example.taught_by for example in manifest.examples if example.taught_by)]
    missing = {
        each: unset for each in manifest.environments if (unset := unset_targets(manifest, each, secrets))
    }
    return WorkflowSummary(
        name,
        manifest.description,
        list(manifest.environments),
        shown,
        tools,
        None,
        missing,
        [task for task in tasks if task not in shown],
    )


def _demo(folder: Path, manifest: Manifest) -> DemoPlan | None:
    if (demo := manifest.demo) is None:
        return None
    return DemoPlan(
        workflow=manifest.name,
        environment=demo.environment,
        target_secret=manifest.environments[demo.environment].target or "",
        task=demo.task,
        related_task=demo.related_task,
        unrelated_task=demo.unrelated_task,
        seed=lambda url, password: load_function(folder, "demo.seed", demo.seed)(url, password),
        keep_alive=lambda url: load_function(folder, "demo.keep_alive", demo.keep_alive)(url),
    )
