"""A program run from an argument list, never through a shell."""

import os
import re
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.hosted.tools.arguments import invalid
from hark.hosted.tools.cancellation import current_cancellation
from hark.hosted.tools.declarations import Parameterised, Site
from hark.hosted.tools.folding import fold
from hark.hosted.tools.paths import confined
from hark.hosted.tools.tables import Identifier, Mistake, Regex
from hark.hosted.tools.templates import arguments_in, as_text, fill, secrets_in, strings_in
from hark.hosted.tools.toolbox import timed_out

# Hark's own environment holds keys, so a program inherits only these.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE")
_INTERPRETER = re.compile(r"(ba|da|z|k|fi|a)?sh|python[\d.]*|perl|ruby|node|psql")
_TAKES_CODE = re.compile(r"-[A-Za-z]*[ceE]|--eval|--command")
_OPTION = re.compile(r"^(?:[\w-]+=|-\w|@)")
_KEPT_BYTES = 256_000


class CommandTool(Parameterised):
    command: list[str] = Field(min_length=1, description='a list such as ["git", "log", "--", "{path}"]')
    env: dict[Identifier, str] = Field({}, description='a table such as { TOKEN = "${API_TOKEN}" }')
    ok_exit_codes: list[int] = Field([0], description="a list of the exit codes that mean success")
    ok_output: Regex | None = Field(None, description="a regular expression for output that means success")
    fold: list[Regex] = Field([], description="a list of regular expressions for output that repeats")

    def mistakes(self) -> Iterator[Mistake]:
        uses = {"command": self.command, "env": strings_in(self.env)}
        yield from self.parameter_mistakes(
            {key: [name for text in texts for name in arguments_in(text)] for key, texts in uses.items()}
        )
        if any(map(secrets_in, self.command)):
            yield "command", "Every user of a machine can read a command line. Pass the secret in env."
        if self._free(self.command[0]):
            yield "command", "An argument would choose the program. Name it, or give the parameter an enum."
        if len(self.command) == 1 and " " in self.command[0] and "/" not in self.command[0]:
            yield "command", 'No shell splits this. Give each word its own item, as in ["ls", "-l"].'
        if any(self._free(word) for word in _code_in(self.command)):
            yield "command", 'An argument would become code. Pass it as a later item, and read it as "$1".'

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> str:
        root = site.root
        words = [self._word(word, arguments, site) for word in self.command if _is_given(word, arguments)]
        env = {name: text for name, text in self.env.items() if _is_given(text, arguments)}
        code, output = execute(words, root, environment(env, arguments, site), seconds)
        output = self.folded(relative(output, root))
        if code is None:
            raise timed_out(seconds, output)
        if self.succeeded(code, output):
            return f"{output.rstrip()}\n[exit code {code}]".lstrip() if code else output
        # A signal is usually the machine's doing, such as running out of memory.
        kind = "transient" if code < 0 else None
        raise ToolError(output.strip() or f"{words[0]} exited with code {code}", kind=kind, exit_code=code)

    def succeeded(self, code: int, output: str) -> bool:
        return code in self.ok_exit_codes or bool(self.ok_output and re.search(self.ok_output, output, re.M))

    def folded(self, output: str) -> str:
        for pattern in self.fold:
            output = fold(pattern, output)
        return output

    def probe(self, site: Site, seconds: float) -> str:
        program, root = self.command[0], site.root
        path = environment({k: v for k, v in self.env.items() if not arguments_in(v)}, {}, site).get("PATH")
        if arguments_in(program):
            return "an argument chooses the program"
        if not shutil.which(root / program if "/" in program else program, path=path):
            raise _not_found(program)
        return f"{program} is installed"

    def _free(self, word: str) -> list[str]:
        known = (name for name in arguments_in(word) if name in self.parameters)
        return [name for name in known if self.parameters[name].is_free_text]

    def _word(self, template: str, arguments: JsonObject, site: Site) -> str:
        word = fill(template, lambda name: as_text(arguments[name]), site.secret)
        chosen = [name for name in arguments_in(template) if self.parameters[name].enum is None]
        if not chosen:
            return word
        if "\0" in word:
            raise invalid(f"{chosen[0]} cannot hold a NUL.")
        fixed = template[: template.index(f"{{{chosen[0]}}}")]
        # "@file" and "+cmd" are options to many programs too.
        if word.startswith(("-", "@", "+")) and not fixed.startswith(("-", "@", "+")):
            raise invalid(f"{chosen[0]} cannot start with {word[0]}, which would make it an option.")
        if fixed in ("-", "--") and self._free(template):
            raise invalid(f"{chosen[0]} would choose an option. Give the parameter an enum.")
        names = [name for name in self._free(template) if self.parameters[name].type != "text"]
        for name in names:
            if self.parameters[name].type == "string" and "/" in arguments[name]:
                raise invalid(f"{name} is one name, and cannot hold a slash.")
        if names:
            # The program may open it as a file, so it must stay inside the folder that the author wrote.
            lead = fill(fixed, lambda name: as_text(arguments[name]), site.secret)
            path = _OPTION.sub("", lead, count=1)
            folder = path[: path.rfind("/") + 1]
            confined(site.root / folder, word[len(lead) - len(path) + len(folder) :])
        return word


def environment(declared: Mapping[str, str], arguments: JsonObject, site: Site) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    filled = {
        name: fill(text, lambda key: as_text(arguments[key]), site.secret) for name, text in declared.items()
    }
    return inherited | filled


def _code_in(command: Sequence[str]) -> Iterator[str]:
    """The words that a well-known interpreter would run, as after `sh -c`."""
    interpreted = False
    for before, word in pairwise(command):
        if interpreted and _TAKES_CODE.fullmatch(before):
            yield word
        # After `python -m`, the options are the module's.
        interpreted = before != "-m" and (interpreted or bool(_INTERPRETER.fullmatch(Path(before).name)))


def _is_given(template: str, arguments: JsonObject) -> bool:
    return all(arguments[name] is not None for name in arguments_in(template))


def _not_found(program: str) -> ToolError:
    return ToolError(f"{program}: command not found", kind="missing", exit_code=127)


def relative(output: str, root: Path) -> str:
    """Paths as the file tools take them, and the same in every checkout."""
    if root == root.parent:
        return output
    return re.sub(
        rf"(?<![\w.-]){re.escape(str(root))}(?:(/)|(?![\w.-]))", lambda m: "" if m[1] else ".", output
    )


def execute(
    words: Sequence[str], root: Path, env: Mapping[str, str], seconds: float
) -> tuple[int | None, str]:
    """The exit code, or None after a timeout, and both streams as one text. Nothing is left running."""
    try:
        process = subprocess.Popen(
            words,
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (FileNotFoundError, NotADirectoryError):
        raise _not_found(words[0]) from None
    except PermissionError:
        raise ToolError(f"{words[0]}: Permission denied", kind="denied", exit_code=126) from None

    def end() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    with process, current_cancellation().stopping(end):
        try:
            output = _drain(process, time.monotonic() + seconds)
            return process.poll(), output
        finally:
            end()


def _drain(process: "subprocess.Popen[bytes]", deadline: float) -> str:
    """Keeps the head and the tail. Stops when the program does, since a child may hold the pipe open."""
    assert process.stdout is not None
    kept, dropped = bytearray(), 0
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (left := deadline - time.monotonic()) > 0:
            ended = process.poll() is not None
            if not selector.select(0 if ended else min(left, 0.1)):
                if ended:
                    break
            elif chunk := os.read(process.stdout.fileno(), 65_536):
                kept += chunk
                if (excess := len(kept) - 2 * _KEPT_BYTES) > 0:
                    del kept[_KEPT_BYTES : _KEPT_BYTES + excess]
                    dropped += excess
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(left)
                break
    if dropped:
        kept[_KEPT_BYTES:_KEPT_BYTES] = f"\n[... {dropped} bytes left out ...]\n".encode()
    return kept.decode(errors="replace")
