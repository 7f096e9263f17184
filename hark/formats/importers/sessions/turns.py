"""What the clients' readers share: a prompt and its calls become the run that the hooks would have made."""

import posixpath
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, Origin, Outcome, Result, Scope
from hark.domain.values import JsonObject
from hark.formats import client_ids, repositories
from hark.formats.advice import WARNING_OPENING
from hark.formats.importers.inference import with_unknown_outcome
from hark.formats.importers.reader import DEFAULT_SCOPE
from hark.formats.remembering import without_remembering
from hark.formats.sanitize import NO_TASK
from hark.redaction import clean


@dataclass(frozen=True)
class Project:
    """The folder in which a session began, and what the session says of its git repository."""

    folder: str | None = None
    branch: str | None = None
    remote: str | None = None


@dataclass
class Turn:
    client: str
    session: str
    id: str
    project: Project
    task: str = ""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    # False: the turn's id is unique by itself, and stays when a resumed session copies it.
    id_needs_session: bool = True
    steps: dict[str, RecordedStep] = field(default_factory=dict)

    @property
    def run_id(self) -> UUID:
        return UUID(client_ids.run_id(self.client, self.session if self.id_needs_session else "", self.id))

    def call(self, tool: str, arguments: JsonObject, cwd: str | None = None) -> Call:
        """`cwd` may be relative to the project's folder."""
        folder = posixpath.join(self.project.folder or "", cwd or "")
        return Call(tool, arguments, _relative_cwd(clean(folder), clean(self.project.folder or "")))

    def add(self, step_id: str, call: Call, result: Result, at: datetime | None) -> None:
        """A later report of a call replaces the earlier one."""
        self.ended_at = at or self.ended_at
        was_denied_by_hark = not result.ok and WARNING_OPENING in result.output[:200]
        arguments = without_remembering(call.tool, call.arguments)
        if arguments is not None and not was_denied_by_hark:
            call = replace(call, arguments=arguments)
            self.steps[step_id] = RecordedStep(call, with_unknown_outcome(result), step_id, at)

    def as_run(self, source: str) -> RecordedRun:
        scope, *aliases = _scopes(self.project)
        return RecordedRun(
            id=self.run_id,
            source=source,
            scope=scope,
            aliases=aliases,
            task=self.task or NO_TASK,
            outcome=Outcome.UNKNOWN,
            steps=list(self.steps.values()),
            name=self.session or None,
            started_at=self.started_at,
            ended_at=self.ended_at,
            partial=True,
            origin=Origin(machine=repositories.machine_name(), conversation=self.session or None),
        )


@lru_cache(maxsize=256)
def _scopes(project: Project) -> list[Scope]:
    """The project's scope, and then its aliases."""
    folder = clean(project.folder or DEFAULT_SCOPE.environment)
    # Any other path is not of this machine, and must not be looked up from the working folder.
    is_local = folder.startswith("/")
    branch, remote = (name and clean(name) for name in (project.branch, project.remote))
    checkout = repositories.main_checkout(folder, branch=branch, remote=remote) if is_local else None
    scope = repositories.shared_scope(checkout or folder, None if is_local else folder)
    return [Scope(**names) for names in (scope, *repositories.aliases_of(scope, checkout))]


@lru_cache(maxsize=1024)
def _relative_cwd(cwd: str, project_folder: str) -> str | None:
    if not (cwd.startswith("/") and project_folder.startswith("/")):
        return None
    return repositories.relative_cwd(cwd, repositories.repository_root(project_folder))
