"""Where a coding agent works: its repository, its machine, and the scope that all agents there share.

Hooks, `hark mcp` and imported transcripts use these same rules. Hooks load this: keep its imports light.
"""

import hashlib
import os
from contextlib import suppress

from hark.discovery import hark_home, read_record, write_record
from hark.redaction import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

# Plain strings for paths: importing pathlib would slow every hook.
# ruff: noqa: PTH110, PTH112, PTH118, PTH120, PTH123, PTH208

SHARED_SKILL = "coding-agent"
SHARED_WORKFLOW = "coding"

# These all mean "whatever agent works here": today's, earlier hooks', and that of `hark mcp` with options.
_GENERAL_ROLES = ((SHARED_SKILL, SHARED_WORKFLOW), ("claude-code", "coding"), ("agent", "default"))
_NAME_CHARACTERS = 200
_MOST_NEIGHBOURS = 500
# Nearly every repository has one of these, so they tell none apart.
_USUAL_BRANCHES = ("main", "master", "develop", "trunk", "HEAD")


def shared_scope(
    cwd: str, environment: str | None = None, *, branch: str | None = None, remote: str | None = None
) -> dict[str, str]:
    """The environment is the one given, else an accepted project file's, else the repository on this machine.

    A transcript's git `branch` and `remote` URL help to find the repository of a worktree that is gone.
    """
    if not environment:
        checkout = main_checkout(cwd, branch=branch, remote=remote)
        environment = accepted_environment(checkout) or local_environment(checkout)
    return {"skill": SHARED_SKILL, "workflow": SHARED_WORKFLOW, "environment": environment}


def aliases_of(scope: "Mapping[str, str]", checkout: str | None = None) -> list[dict[str, str]]:
    """The other scopes whose memory, notes, holdouts and policies apply to a run in `scope`.

    Give the `checkout` unless the environment was an option: what it learned before a team named it stays.
    """
    if (scope["skill"], scope["workflow"]) not in _GENERAL_ROLES:
        return []
    environments = dict.fromkeys([scope["environment"], *([local_environment(checkout)] if checkout else [])])
    related = [
        {"skill": skill, "workflow": workflow, "environment": environment}
        for environment in environments
        for skill, workflow in _GENERAL_ROLES
    ]
    return [alias for alias in related if alias != scope]


def local_environment(checkout: str) -> str:
    name = clean(f"{_host()}:{checkout}")
    if len(name) <= _NAME_CHARACTERS:
        return name
    return f"{name[:60]}~{_digest(name)[:12]}~{name[-(_NAME_CHARACTERS - 74) :]}"


def machine_name() -> str:
    """CI gives each job a new host name, and two jobs are not two machines that agree."""
    return "ci" if os.environ.get("CI", "").lower() in ("true", "1") else _host()


def relative_cwd(cwd: str, root: str | None = None) -> str:
    """`.` or `web` inside the repository at `root`, which by default is the one around `cwd`; else whole."""
    folder, root = os.path.realpath(cwd), os.path.realpath(root or repository_root(cwd))
    inside = folder == root or folder.startswith(root.rstrip("/") + "/")
    return os.path.relpath(folder, root) if inside else folder


def repository_root(cwd: str) -> str:
    """The checkout or worktree around `cwd`, or that folder itself when it is in none."""
    start = os.path.realpath(cwd)
    for folder in _upwards(start):
        if os.path.lexists(f"{folder}/.git") or (not os.path.isdir(folder) and _record(folder)):
            return folder
        # Claude Code's own worktrees lie inside the repository, and may have been removed.
        if os.path.dirname(folder).endswith("/.claude/worktrees"):
            return folder
    return start


def main_checkout(cwd: str, *, branch: str | None = None, remote: str | None = None) -> str:
    """A worktree lasts for one task, so what is learned in it belongs to the repository that it is of."""
    root = repository_root(cwd)
    if os.path.lexists(f"{root}/.git"):
        return _pointed_at(root) or root
    if os.path.dirname(root).endswith("/.claude/worktrees"):
        return main_checkout(root.rpartition("/.claude/worktrees/")[0])
    if os.path.isdir(root):
        return root
    return _record(root).get("checkout") or _former_checkout(root, branch, remote) or root


def note_repository(cwd: str) -> None:
    """Remembers which repository this folder is of, for the day that it has been removed."""
    root = repository_root(cwd)
    checkout = main_checkout(root)
    for folder in {root, checkout}:
        if os.path.lexists(f"{folder}/.git") and (known := _record(folder)).get("checkout") != checkout:
            write_record(_records(), _digest(folder), known | {"checkout": checkout})


def accepted_environment(checkout: str) -> str | None:
    """Read from HARK_HOME and never from the repository, which must not choose its own scope."""
    return _record(checkout).get("environment")


def accept_environment(checkout: str, environment: str | None) -> None:
    write_record(_records(), _digest(checkout), {"checkout": checkout, "environment": environment})


def _pointed_at(root: str) -> str | None:
    try:
        with open(f"{root}/.git", errors="replace") as pointer:
            folder = pointer.readline(4096).removeprefix("gitdir:").strip()
        shared, found, name = os.path.realpath(os.path.join(root, folder)).rpartition("/worktrees/")
    except (OSError, ValueError):
        return None
    return shared.removesuffix("/.git") if folder and found and "/" not in name else None


def _former_checkout(gone: str, branch: str | None, remote: str | None) -> str | None:
    """The one repository, nearby or known to Hark, that lists this worktree or has its remote or branch."""
    above = next(folder for folder in _upwards(gone) if os.path.isdir(folder))
    nearby = (f"{folder}/{name}" for folder in (above, os.path.dirname(above)) for name in _listed(folder))
    known = (read_record(_records(), name).get("checkout", "") for name in _listed(_records()))
    checkouts = {os.path.realpath(c) for c in (*nearby, *known) if c and os.path.isdir(f"{c}/.git")}
    for matching in (
        [c for c in checkouts if _lists_worktree(f"{c}/.git", gone)],
        [c for c in checkouts if remote and f"url = {remote}\n" in _text(f"{c}/.git/config")],
        [c for c in checkouts if branch and _has_branch(f"{c}/.git", branch)],
    ):
        if len(matching) == 1:
            return matching[0]
    return None


def _lists_worktree(git: str, folder: str) -> bool:
    listed = (_text(f"{git}/worktrees/{name}/gitdir").strip() for name in _listed(f"{git}/worktrees"))
    return any(path and f"{folder}/".startswith(path.removesuffix(".git")) for path in listed)


def _has_branch(git: str, branch: str) -> bool:
    """Or had it: the log still names a branch that was merged and deleted."""
    return branch not in _USUAL_BRANCHES and (
        any(os.path.exists(f"{git}/refs/{kind}/{branch}") for kind in ("heads", "remotes/origin"))
        or f"refs/heads/{branch}\n" in _text(f"{git}/packed-refs")
        or f"\tmerge {branch}:" in _text(f"{git}/logs/HEAD")
    )


def _upwards(folder: str) -> "Iterator[str]":
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def _records() -> str:
    return os.path.join(hark_home(), "repositories")


def _record(folder: str) -> dict[str, str]:
    return read_record(_records(), _digest(folder))


def _listed(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))[:_MOST_NEIGHBOURS]
    return []


def _text(path: str) -> str:
    with suppress(OSError, ValueError), open(path, errors="replace") as file:
        return file.read()
    return ""


def _host() -> str:
    return os.uname().nodename.split(".")[0]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
