"""Where each client keeps its sessions, and what else it keeps beside them."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path


@dataclass(frozen=True)
class _Layout:
    title: str
    # The client's own folder lies in the one that this variable names, or else in the user's home.
    variable: str
    within_variable: str
    within_home: str
    sessions: tuple[str, ...]


_LAYOUTS = (
    _Layout("Claude Code", "CLAUDE_CONFIG_DIR", "", ".claude", ("projects",)),
    _Layout("Codex", "CODEX_HOME", "", ".codex", ("archived_sessions", "sessions")),
    _Layout("Gemini CLI", "GEMINI_CLI_HOME", ".gemini", ".gemini", ("tmp/*/chats",)),
    _Layout("OpenCode", "XDG_DATA_HOME", "opencode", ".local/share/opencode", ("opencode*.db",)),
)
_SIDE_FILES = (
    *("*/.DS_Store", "*/Thumbs.db", "*/._*"),
    *("*.meta.json", "*/tool-results/*", "*/memory/*.md", "*/session-memory/*", "*/sessions-index.json"),
    *("*/.project_root", "*/logs.json", "*/shell_history", "*/background-processes/*", "*/tool-outputs/*"),
    *("*.db-wal", "*.db-shm"),
)


def client_folders() -> dict[str, Path]:
    """The own folder of each client that has one on this machine, by the client's name."""
    return {layout.title: _folder(layout) for layout in _LAYOUTS if _folder(layout).is_dir()}


def session_places(folder: Path) -> list[Path] | None:
    """Where the sessions are, if this is a client's own folder. The rest, with its logins, is not opened."""
    for layout in _LAYOUTS:
        is_own = folder.absolute() == _folder(layout)
        if is_own or folder.name == Path(layout.within_home).name:
            places = [place for pattern in layout.sessions for place in sorted(folder.glob(pattern))]
            if places or is_own:
                return places
    return None


def is_side_file(file: Path) -> bool:
    """For a file in which no run was recognised: whether a client or the system is known to leave it."""
    path = str(file.absolute())
    # Sessions are JSON lines, so any other file in a client's own folder is none.
    is_among_sessions = any(f"/{layout.within_home}/" in path for layout in _LAYOUTS)
    return (is_among_sessions and file.suffix != ".jsonl") or any(fnmatchcase(path, p) for p in _SIDE_FILES)


def _folder(layout: _Layout) -> Path:
    if named := os.environ.get(layout.variable):
        return Path(named, layout.within_variable).expanduser().absolute()
    return Path.home() / layout.within_home
