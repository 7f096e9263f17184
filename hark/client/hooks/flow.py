"""What a client's events mean for a run: one flow for all of them."""

import os

from hark.client.destination import Destination
from hark.client.hooks.presence import checked_brief, is_there
from hark.client.hooks.records import Health, Session
from hark.client.outbox import Outbox, timeout_setting
from hark.domain import limits
from hark.formats import advice, client_ids, repositories
from hark.formats.remembering import without_remembering
from hark.formats.sanitize import (
    call_body,
    present,
    sanitized_name,
    sanitized_task,
    sanitized_text,
    step_body,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.client.hooks.events import Event, Json

# ruff: noqa: PTH118

_INSIST = (
    "If you have reason to expect it to work now, make the same call again: it will not be stopped twice."
)
# How long an event may spend on what earlier ones left in the spool. At a stop, nobody is waiting.
_CATCH_UP_SECONDS = {"prompt": 0.5, "after call": 0.2, "stop": 1.0}
# Claude Code gives this event 1.5 s.
_SESSION_END_SECONDS = 1.0


class Options:
    def __init__(self, client: str) -> None:
        self.client = client
        self.block = self.contents = False
        self.environment = ""


class Answer:
    def __init__(self, text: str = "", *, denies: bool = False) -> None:
        self.text, self.denies = text, denies


class Hook:
    def __init__(self, event: "Event", options: Options, health: Health) -> None:
        self._event, self._options, self._health = event, options, health
        self._session = Session(event.thread)
        self._troubled = False
        timeout = timeout_setting()
        if event.kind == "end":
            timeout = min(timeout, _SESSION_END_SECONDS)
        self._outbox = Outbox(Destination(), timeout, self._on_trouble)
        # A slow server may delay a turn's beginning and end, but not each of its calls.
        if event.kind in ("before call", "after call"):
            self._outbox.resting_until = health.resting_until(self._outbox.destination.name)

    def answer(self) -> Answer:
        event = self._event
        handle = {
            "session start": self._on_session_start,
            "compaction": self._on_compaction,
            "prompt": self._on_prompt,
            "subagent": self._brief_again,
            "before call": self._before_call,
            "after call": self._after_call,
            "stop": self._finish_current,
            "end": self._finish_current,
        }[event.kind]
        answer = handle() or Answer()
        if event.kind in _CATCH_UP_SECONDS and not self._troubled:
            self._outbox.catch_up(_CATCH_UP_SECONDS[event.kind])
        if self._outbox.delivered:
            self._health.note_recorded()
            if not self._troubled:
                self._health.forget_trouble()
        return answer if answer.denies else self._deliverable(answer)

    def _deliverable(self, answer: Answer) -> Answer:
        """What the client would not show now waits for the next call's result."""
        if not self._event.can_tell:
            if answer.text:
                self._session.postpone(answer.text)
            return Answer()
        if self._event.kind == "after call":
            return Answer("\n\n".join(filter(None, (self._session.take_postponed(), answer.text))))
        return answer

    def _on_session_start(self) -> None:
        """After a reboot, this has the local server up by the time that the first prompt is typed."""
        from hark.client.launching import revive_server

        self._session.forget_old_sessions()
        self._session.write("project", self._event.cwd)
        self._note_fired()
        if not self._outbox.destination.url:
            revive_server(self._outbox.destination.home)

    def _on_compaction(self) -> Answer | None:
        """In the middle of a run the brief is given again now, and otherwise with the next prompt."""
        self._session.renew_conversation()
        return self._brief_again() if self._session.open_run() else None

    def _on_prompt(self) -> Answer | None:
        event = self._event
        turn = self._counted(event.text) if event.counted else event.turn
        run_id = self._id_of(turn or os.urandom(16).hex())
        self._session.write("cwd", event.cwd, event.agent)
        # What arrives in the middle of a turn, such as a background command's end, is no new task.
        if self._session.has("started", run_id):
            return None
        # An interrupted turn has no stop.
        self._finish_current()
        return self._brief_in(self._start(run_id, event.text, named=bool(event.turn)))

    def _brief_again(self) -> Answer | None:
        """For an agent that has not read the run's brief: a subagent, or one whose context was compacted."""
        self._session.write("cwd", self._event.cwd, self._event.agent)
        question = self._session.read("question")
        return self._brief_in(self._outbox.ask("/v1/recall", question, "brief")) if question else None

    def _before_call(self) -> Answer | None:
        event, run_id = self._event, self._run_id()
        arguments = without_remembering(event.call.tool, event.call.arguments)
        if arguments is None:
            return None
        folder = os.path.join(event.cwd, event.call.folder)
        call = call_body(
            event.call.tool, arguments, contents=self._options.contents, cwd=self._relative(folder)
        )
        verdict = self._outbox.ask(f"/v1/runs/{run_id}/check", call, "verdict", run_id)
        if not verdict or verdict["verdict"] != "avoid":
            return None
        lesson = verdict["lesson"]
        if is_there(lesson.get("missing"), folder, arguments):
            return None
        # A subagent has not read what another was told.
        if not self._session.mark("told", run_id, event.agent, lesson["id"]):
            return None
        text = advice.warning_text(lesson)
        if self._options.block and lesson.get("may_block") is True:
            return Answer(f"{text}\n{_INSIST}", denies=True)
        return Answer(text)

    def _after_call(self) -> Answer | None:
        event, run_id = self._event, self._run_id()
        call, result, contents = event.call, event.result, self._options.contents
        folder = self._folder_of_call()
        arguments = without_remembering(call.tool, call.arguments)
        if arguments != call.arguments:
            from hark.client.hooks.facts import state_undelivered

            result.output = state_undelivered(self._outbox, self._session, run_id, result.output)
        # A failure can be reported twice: alone, and with its batch.
        if arguments is None or (call.id and not result.ok and not self._is_first("failed", call.id)):
            return None
        step_id = self._counted([call.tool, call.arguments], run_id) if event.counted else call.id
        self._session.keep_output(result.output)
        step = step_body(
            step_id or os.urandom(16).hex(),
            call.tool,
            arguments,
            result.ok is not False,
            "" if result.only_quotes and result.ok is not False and not contents else result.output,
            contents=contents,
            cwd=self._relative(folder),
            unknown=result.ok is None,
            exit_code=result.exit_code,
            duration_ms=result.duration_ms,
        )
        recorded = self._outbox.send(run_id, "step", step) or {}
        if not recorded.get("ask"):
            return Answer(advice.step_text(recorded, ""))
        from hark.client.hooks.facts import how_to_answer

        self._session.claim(repositories.repository_root(event.cwd))
        return Answer(advice.step_text(recorded, how_to_answer()))

    def _finish_current(self) -> None:
        if not (run_id := self._session.open_run()):
            return
        # The last message often quotes files. A stop does not say whether the task was done.
        summary = self._event.text if self._options.contents and self._event.kind == "stop" else ""
        body = present(outcome="unknown", summary=sanitized_text(summary, limits.SUMMARY_CHARACTERS) or None)
        self._outbox.send(run_id, "finish", body)
        self._session.close_run(run_id)

    def _run_id(self) -> str:
        """The run of this event's prompt, which is started here if the hooks did not see the prompt."""
        current, named = self._session.current()
        if current and not (self._event.turn and named):
            return current
        run_id = self._id_of(self._event.turn)
        if run_id != current and not self._session.has("started", run_id):
            self._finish_current()
            # The server takes the brief as told, so the agent must get it.
            if (brief := self._brief_in(self._start(run_id, "", named=True))) and brief.text:
                self._session.postpone(brief.text)
        return run_id

    def _start(self, run_id: str, task: str, *, named: bool) -> "Json | None":
        from hark.client.hooks.revision import revision_of

        event, session, root = self._event, self._session, self._root()
        repositories.note_repository(root)
        self._note_fired()
        environment = self._options.environment
        scope = repositories.shared_scope(root, environment)
        scope["environment"] = sanitized_name(scope["environment"])
        aliases = repositories.aliases_of(scope, None if environment else repositories.main_checkout(root))
        question = {
            "scope": scope,
            "aliases": [alias | {"environment": sanitized_name(alias["environment"])} for alias in aliases],
            "machine": repositories.machine_name(),
            "task": sanitized_task(task),
        }
        context = f"{event.compacted} {session.read('conversation')}"
        body = present(
            id=run_id,
            revision=revision_of(root),
            conversation=client_ids.run_id(self._options.client, event.thread, context),
            parent_run_id=Session(event.parent_thread).open_run() if event.parent_thread else None,
        )
        opening = self._outbox.send(run_id, "start", body | question)
        if opening is None:
            # When the start arrives, the server will take its brief as told.
            session.renew_conversation()
        # A run in a holdout gets no brief by any way, and only its opening says whether it is in one.
        session.write("question", question if opening and not opening.get("held_out") else None)
        session.begin_run(run_id, named)
        if not event.parent_thread:
            session.claim(root)
        return opening

    def _brief_in(self, opening: "Json | None") -> Answer | None:
        if not opening or not isinstance(opening["brief"], str):
            return None
        return Answer(checked_brief(opening, self._root())[: 2 * limits.BRIEF_CHARACTERS])

    def _note_fired(self) -> None:
        """The hooks are in the folder that the client was started in, or in the repository around it."""
        project = os.path.realpath(self._project())
        for folder in {project, repositories.repository_root(project)}:
            self._health.note_fired(self._options.client, folder)

    def _project(self) -> str:
        event = self._event
        return event.project or Session(event.parent_thread or event.thread).read("project") or event.cwd

    def _root(self) -> str:
        """The project's repository, or the worktree of it that the agent is in, wherever else it wanders."""
        project, here = (repositories.repository_root(path) for path in (self._project(), self._event.cwd))
        if here == project or not os.path.lexists(f"{project}/.git"):
            return here
        return here if repositories.main_checkout(here) == repositories.main_checkout(project) else project

    def _relative(self, folder: str) -> str:
        return repositories.relative_cwd(folder, self._root())

    def _folder_of_call(self) -> str:
        event = self._event
        if not event.cwd_follows_shell:
            return os.path.join(event.cwd, event.call.folder)
        before: str | None = self._session.read("cwd", event.agent)
        if before == event.cwd:
            return before
        self._session.write("cwd", event.cwd, event.agent)
        command = str(event.call.arguments.get("command"))
        moved_itself = any(word in command for word in ("cd", "pushd", "popd", "Set-Location"))
        return before if before and moved_itself else event.cwd

    def _id_of(self, turn: str) -> str:
        return client_ids.run_id(self._options.client, self._event.session, turn)

    def _counted(self, subject: object, within: str = "") -> str:
        earlier = 0
        while not self._is_first("counted", within, counted := client_ids.counted_id(subject, earlier)):
            earlier += 1
        return counted

    def _is_first(self, *fact: str) -> bool:
        """Also when nothing can be remembered, as on a full disk."""
        return self._session.mark(*fact) or not self._session.has(*fact)

    def _on_trouble(self, error: Exception) -> None:
        self._troubled = True
        self._health.note_trouble(error, self._outbox.destination.name, self._outbox.resting_until)
