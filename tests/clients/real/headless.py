"""How each real client is started: headless, in a scratch home, with a dummy key and a scripted model."""

import json
import os
import shutil
import subprocess
import sysconfig

from tests.clients.real.model import ScriptedModel
from tests.clients.real.offline import run_offline

HARK = sysconfig.get_path("scripts") + "/hark"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class Client:
    def __init__(self, programs, project, gateway):
        self.programs, self.project, self.gateway = programs, project, gateway
        self.home, self.scratch = project.parent / f"home-{self.name}", project.parent / f"tmp-{self.name}"
        (self.scratch / "bin").mkdir(parents=True)
        (self.scratch / "bin" / "node").symlink_to(shutil.which("node"))
        self.home.mkdir()
        # The names under which `hark mcp` is configured as a server.
        self.servers = ()

    def connect(self, *options):
        subprocess.run(
            ["hark", "connect", self.name, *options], cwd=self.project, check=True, capture_output=True
        )
        return self

    def work(self, prompt, *turns, others=None, options=()):
        """Gives what the model heard. A turn is a command, a call, or a function that gives either."""
        scripts = {prompt: turns, **(others or {})}
        with ScriptedModel({prompt: map(self._call, turns) for prompt, turns in scripts.items()}) as model:
            command, own = self.prepare(model.url)
            # Hark is not on this PATH, as it is not on many users'.
            environ = {"HOME": self.home, "TMPDIR": self.scratch, "PATH": f"{self.scratch}/bin:/usr/bin:/bin"}
            environ |= {name: value for name, value in os.environ.items() if name.startswith("HARK_")}
            code, printed = run_offline(
                [self.programs / command[0], *command[1:], prompt, *options],
                [model, self.gateway],
                cwd=self.project,
                environ=environ | {"SHELL": "/bin/bash"} | own,
            )
        assert code == 0, printed
        assert not any(model.scripts.values()), printed
        self.heard = model.heard
        return model.heard[prompt]

    def _servers(self, configuration):
        return dict.fromkeys(self.servers, configuration)

    def _call(self, turn):
        if callable(turn):
            return lambda heard: self._call(turn(heard))
        return self.shell(turn) if isinstance(turn, str) else turn


class ClaudeCode(Client):
    name = "claude-code"
    history = ".claude/projects"
    mcp_tool = "mcp__{}__{}"

    def shell(self, command, folder=None):
        return "Bash", {"command": f"cd {folder} && {command}" if folder else command}

    def prepare(self, url):
        allowed = [
            "--permission-mode",
            "default",
            "--allowedTools",
            "Bash,Read,Edit,Agent,mcp__hark,mcp__other",
        ]
        servers = json.dumps({"mcpServers": self._servers({"command": HARK, "args": ["mcp"]})})
        environ = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        return ["claude", *allowed, "--mcp-config", servers, "-p"], environ | {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"
        }


class Codex(Client):
    name = "codex"
    history = ".codex/sessions"
    mcp_tool = "mcp__{}.{}"
    # Stands in for the user's approval with /hooks.
    trusted = True

    def shell(self, command, folder="."):
        return "exec_command", {
            "cmd": command,
            "workdir": str(self.project / folder),
            "yield_time_ms": 30_000,
        }

    def prepare(self, url):
        server = f"""command = "{HARK}"
            args = ["mcp"]
            required = true
            startup_timeout_sec = 200
            default_tools_approval_mode = "approve"
            env_vars = ["HARK_HOME", "HARK_URL", "HARK_API_KEY"]
            """
        write(
            self.home / ".codex" / "config.toml",
            f"""model = "gpt-5.5"
            model_provider = "scripted"
            analytics.enabled = false
            projects.{json.dumps(str(self.project))}.trust_level = "trusted"
            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "OPENAI_API_KEY"
            """
            + "".join(f"[mcp_servers.{name}]\n{server}" for name in self.servers),
        )
        trust = ["--dangerously-bypass-hook-trust"] * self.trusted
        return ["codex", "exec", "--sandbox", "workspace-write", *trust], {"OPENAI_API_KEY": "dummy"}


class GeminiCli(Client):
    name = "gemini-cli"
    history = ".gemini/tmp"
    mcp_tool = "mcp_{}_{}"

    def shell(self, command, folder="."):
        return "run_shell_command", {"command": command, "dir_path": folder}

    def prepare(self, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "mcpServers": self._servers(
                {"command": HARK, "args": ["mcp"], "env": {"HARK_API_KEY": "$HARK_API_KEY"}}
            ),
        }
        write(self.home / ".gemini" / "settings.json", settings)
        write(self.home / ".gemini" / "trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        environ = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
        return ["gemini", "--model", "gemini-2.5-flash", "--yolo", "-p"], environ


class OpenCode(Client):
    name = "opencode"
    history = ".local/share/opencode"
    mcp_tool = "{}_{}"

    def shell(self, command, folder="."):
        return "bash", {"command": command, "workdir": folder, "description": "Run it"}

    def prepare(self, url):
        provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}}
        settings = {"model": "anthropic/claude-sonnet-4-5", "autoupdate": False, "provider": provider}
        settings["mcp"] = self._servers({"type": "local", "command": [HARK, "mcp"], "timeout": 200_000})
        write(self.home / ".config" / "opencode" / "opencode.json", settings)
        offline = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
        return ["opencode", "run"], offline | {"npm_config_offline": "true"}


CLIENTS = {client.name: client for client in (ClaudeCode, Codex, GeminiCli, OpenCode)}
