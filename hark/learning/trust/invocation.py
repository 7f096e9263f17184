"""One command's words, and what can be told from their places."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from hark.learning.calls.arguments import vocabulary
from hark.learning.trust import catalog
from hark.learning.trust.effects import Act, Effect, Hold

Effects = Iterator[Effect]

_PROGRAM_FOLDERS = re.compile(r"(?!/tmp|/var/tmp|/dev)(?:.*/)?(?:\.?bin|sbin|Scripts|shims)$")
_INSTALLED = re.compile(r"[/~$]|[A-Z]:|.*(?:env\w*|node_modules|vendor|\.tox/\w+)/")
# Options whose value would otherwise be taken for a subcommand, a package or a program.
_VALUED = vocabulary(
    "-C -D -c -f -n -p -r -e -u -w -F -I -L -P --file --filter --prefix --cwd --dir --directory --project "
    "--workspace --namespace --context --profile --region --python --extra --group --env-file --name --env "
    "--user --workdir --requirement --constraint --editable --repo -R --git-dir --work-tree --project-name "
    "--tag --signal"
)


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...]
    # Reads a script that the command hands to a shell.
    read_script: Callable[[str], Effects]
    read_command: "Callable[[Invocation], Effects]"
    # None: it reads what another command prints, or a file.
    stdin: str | None = ""
    depth: int = 0

    @property
    def program(self) -> str:
        """An installed program's usual name; a project's script keeps its path."""
        path = self.words[0].replace("\\", "/")
        folder, name = posixpath.split(path)
        name = re.sub(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$|\.(?:exe|cmd|bat)$", "", name.lower())
        is_installed = _PROGRAM_FOLDERS.match(folder) and _INSTALLED.match(path)
        if folder and not is_installed and name not in ("gradlew", "mvnw", "rails", "artisan", *catalog.HELD):
            return path
        return catalog.SAME_AS.get(name, name)

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def places(self) -> list[int]:
        """Of the words that are no option and no option's value."""
        before = enumerate(zip(self.words, self.arguments, strict=False), 1)
        return [place for place, (last, word) in before if not word.startswith("-") and last not in _VALUED]

    @property
    def operands(self) -> list[str]:
        return [self.words[place] for place in self.places]

    @property
    def plain(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def value_of(self, *options: str) -> str | None:
        pairs = zip(self.arguments, self.arguments[1:], strict=False)
        return next((value for name, value in pairs if name in options), None)

    def running(self, inner: Sequence[str]) -> Effects:
        return self.read_command(replace(self, words=tuple(inner), depth=self.depth + 1))

    def doing(self, kind: Act | Hold) -> Effect:
        return Effect(kind, " ".join((self.program, *self.arguments)))
