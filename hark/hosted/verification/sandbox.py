"""Runs code that nobody has read, under bubblewrap: no network, no secrets, and none of the user's files."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hark.domain.errors import ToolError
from hark.hosted.tools.commands import execute, relative
from hark.hosted.tools.toolbox import timed_out

_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group"),
)
# What programs need from beside their folder. The rest may hold credentials, as ~/.cargo and ~/.local do.
_PROGRAMS = ("bin", "sbin", "shims")
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include", "pyvenv.cfg", "versions", "version")


@dataclass(frozen=True)
class Sandbox:
    """`copy` is mounted where `root` is, so that an editable install leads to the copy's code."""

    copy: Path
    root: Path
    # Folders of the root, and paths elsewhere, that may be read.
    shared: Sequence[str] = ()
    readable: Sequence[str] = ()

    def run(self, words: Sequence[str], env: Mapping[str, str], seconds: float) -> tuple[int, str]:
        """A program that is not there exits with 127."""
        program = shutil.which("bwrap")
        if program is None:
            raise _no_sandbox("bubblewrap is not installed. It needs Linux: `apt install bubblewrap`.")
        plain = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(Path.home()), "LANG": "C.UTF-8"}
        settings = [word for name, value in env.items() for word in ("--setenv", name, value)]
        line = [program, *_ISOLATION, *self._mounts(words[0]), *settings, "--", "/usr/bin/env", "--", *words]
        code, output = execute(line, self.copy, plain, seconds)
        output = relative(output, self.root)
        if code is None:
            raise timed_out(seconds, output[-2_000:])
        return code, output

    def require(self, seconds: float) -> None:
        code, output = self.run(["true"], {}, seconds)
        if code:
            raise _no_sandbox(f"bubblewrap cannot isolate a process here. {output.strip()}")

    def _mounts(self, program: str) -> Iterator[str]:
        yield from ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", str(Path.home()))
        elsewhere = [
            *_SYSTEM,
            *self._toolchains(program),
            *(str(Path(each).expanduser()) for each in self.readable),
        ]
        mounted: list[Path] = []
        for path in sorted(map(Path, set(elsewhere))):
            if not any(map(path.is_relative_to, mounted)):
                mounted.append(path)
                yield from ("--ro-bind-try", str(path), str(path))
        yield from ("--bind", str(self.copy), str(self.root), "--chdir", str(self.root))
        for name in self.shared:
            yield from ("--ro-bind-try", str(self.root / name), str(self.root / name))

    def _toolchains(self, program: str) -> Iterator[str]:
        folders = [*map(Path, os.get_exec_path()), *(self.root / name / "bin" for name in self.shared)]
        # A virtual environment's interpreter is a link to another installation, as is a program from pipx.
        folders += [(folder / name).resolve().parent for folder in folders for name in ("python3", program)]
        for folder in folders:
            if folder.is_absolute() and folder.name in _PROGRAMS:
                yield from (str(folder.parent / name) for name in (folder.name, *_BESIDE_PROGRAMS))


def _no_sandbox(why: str) -> ToolError:
    message = f"Code cannot be kept from secrets and the network on this machine, so none was run: {why}"
    return ToolError(message, kind="transient", code="no_sandbox")
