"""Where each client keeps its hooks, which events Hark takes, and what its user must trust."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from hark.client.connecting.hook_commands import hook_command, is_ours, only_if_matching
from hark.client.connecting.settings_files import Json, read_settings, remove_file, write_file, write_settings
from hark.client.hooks.clients.claude_code import NEVER_RAN
from hark.domain.errors import BadInput, HarkError

# A backstop: the hook keeps to a shorter limit of its own.
_TIMEOUT_SECONDS = 15
_PLUGIN_HEADING = "// Written by `hark connect opencode`, which replaces or removes it.\n"


@dataclass(frozen=True)
class Setup(ABC):
    client: str
    title: str
    # From the project's root. The first is for everyone, and a second for this user alone.
    paths: Sequence[str]
    trust: str
    project_variable: str | None

    @abstractmethod
    def connect(self, project: Path, path: Path, options: Sequence[str]) -> bool:
        """False if it was connected so already."""

    @abstractmethod
    def disconnect(self, path: Path) -> bool:
        """False if it was not connected."""

    @abstractmethod
    def is_connected(self, path: Path) -> bool: ...


@dataclass(frozen=True)
class HooksInSettings(Setup):
    events: str
    # A warning before a call can stop it only as a denial, so only with --block is it asked for.
    before_call: str
    filters: Mapping[str, str] = field(default_factory=dict)
    timeout: int = _TIMEOUT_SECONDS
    comments: bool = False

    def connect(self, project: Path, path: Path, options: Sequence[str]) -> bool:
        settings = read_settings(path, comments=self.comments)
        command = hook_command(self.client, options, project, self.project_variable)
        hooks = dict(_without_hooks(settings).get("hooks", {}))
        for event in [*self.events.split(), *[self.before_call] * ("--block" in options)]:
            line = only_if_matching(self.filters[event], command) if event in self.filters else command
            group: Json = {"matcher": "*"} if "ToolUse" in event or event.endswith("Tool") else {}
            group["hooks"] = [{"type": "command", "command": line, "timeout": self.timeout}]
            hooks[event] = [*hooks.get(event, []), group]
        return _save(path, settings, settings | {"hooks": hooks})

    def disconnect(self, path: Path) -> bool:
        settings = read_settings(path, comments=self.comments)
        return _save(path, settings, _without_hooks(settings))

    def is_connected(self, path: Path) -> bool:
        with suppress(HarkError):
            settings = read_settings(path, comments=self.comments)
            return _without_hooks(settings) != settings
        return False


@dataclass(frozen=True)
class OpenCodePlugin(Setup):
    """OpenCode takes every export in its plugins folder for a plugin, so the client lies beside that."""

    def connect(self, project: Path, path: Path, options: Sequence[str]) -> bool:
        command = hook_command(self.client, options, project, self.project_variable)
        sources = files("hark.client") / "typescript"
        plugin = (sources / "opencode.ts").read_text("utf-8").replace('"./hark.ts"', '"../hark/hark.ts"')
        texts = {
            self._client_beside(path): _PLUGIN_HEADING + (sources / "hark.ts").read_text("utf-8"),
            path: _PLUGIN_HEADING + plugin.replace('"hark hook opencode"', json.dumps(command)),
        }
        for target in texts:
            if target.exists() and not self.is_connected(target):
                raise BadInput(f"{target} was left as it is, since Hark did not write it. Rename it first.")
        changed = {t: text for t, text in texts.items() if not t.exists() or t.read_text("utf-8") != text}
        for target, text in changed.items():
            write_file(target, text)
        return bool(changed)

    def disconnect(self, path: Path) -> bool:
        ours = [target for target in (path, self._client_beside(path)) if self.is_connected(target)]
        for target in ours:
            remove_file(target)
        with suppress(OSError):
            path.parents[1].rmdir()
        return bool(ours)

    def is_connected(self, path: Path) -> bool:
        with suppress(OSError, ValueError):
            return path.read_text("utf-8-sig").startswith(_PLUGIN_HEADING)
        return False

    @staticmethod
    def _client_beside(plugin: Path) -> Path:
        return plugin.parents[1] / "hark" / "hark.ts"


_ALL = (
    HooksInSettings(
        "claude-code",
        "Claude Code",
        (".claude/settings.json", ".claude/settings.local.json"),
        "Claude Code runs the hooks once you trust this folder.",
        "CLAUDE_PROJECT_DIR",
        events="SessionStart UserPromptSubmit SubagentStart PostToolUse PostToolUseFailure PostToolBatch "
        "Stop SessionEnd",
        before_call="PreToolUse",
        filters={"PostToolBatch": '"tool_response": ?"(' + "|".join(NEVER_RAN).replace("'", ".") + ")"},
    ),
    HooksInSettings(
        "codex",
        "Codex",
        (".codex/hooks.json",),
        "Codex skips hooks, in silence, until you trust this project and approve them with /hooks.",
        None,
        events="SessionStart UserPromptSubmit PostToolUse SubagentStop Stop SessionEnd",
        before_call="PreToolUse",
    ),
    HooksInSettings(
        "gemini-cli",
        "Gemini CLI",
        (".gemini/settings.json",),
        "Gemini CLI runs the hooks once you trust this folder.",
        "GEMINI_PROJECT_DIR",
        events="SessionStart BeforeAgent AfterTool AfterAgent SessionEnd",
        before_call="BeforeTool",
        timeout=_TIMEOUT_SECONDS * 1000,
        comments=True,
    ),
    OpenCodePlugin(
        "opencode",
        "OpenCode",
        (".opencode/plugins/hark.ts",),
        "OpenCode runs a project's plugins without asking, for anyone who opens the project.",
        "OPENCODE_PROJECT_DIR",
    ),
)
SETUPS: dict[str, Setup] = {setup.client: setup for setup in _ALL}


def _save(path: Path, before: Json, after: Json) -> bool:
    if after != before:
        write_settings(path, after)
    return after != before


def _without_hooks(settings: Json) -> Json:
    """What held nothing but Hark's hooks goes with them."""
    before = settings.get("hooks", {})
    hooks = {}
    for event, groups in before.items():
        kept = [rest for group in groups if (rest := _without_ours(group)) is not None]
        if kept or not groups:
            hooks[event] = kept
    if hooks == before:
        return settings
    return settings | {"hooks": hooks} if hooks else {k: v for k, v in settings.items() if k != "hooks"}


def _without_ours(group: Any) -> Any:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(hooks, list) or not hooks:
        return group
    others = [h for h in hooks if not (isinstance(h, dict) and is_ours(str(h.get("command"))))]
    return group | {"hooks": others} if others else None
