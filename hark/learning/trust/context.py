"""What is known of the run that advice comes from."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from hark.domain.runs import Call, Failure, Step
from hark.learning.calls import ShellCall, read_call
from hark.learning.trust.effects import Act, Effect
from hark.learning.trust.places import hosts_in, is_near
from hark.learning.trust.tools import effects_of

# Packages that are not called after the program or module that they bring.
_BRINGS = {
    "opencv": "cv2",
    "pillow": "pil",
    "scikit-learn": "sklearn",
    "beautifulsoup4": "bs4",
    "ripgrep": "rg",
    "fd-find": "fd",
    "postgresql": "psql",
    "typescript": "tsc",
    "pytest-cov": "cov",
    "pytest-xdist": "n",
    "build-essential": "gcc",
    "nodejs": "node",
    "awscli": "aws",
}
_PACKAGING = re.compile(
    r"^(?:@types/|types-|python3?-|py(?=yaml|jwt))|-(?:python|binary|cli|client|dev|headless)$"
)


@dataclass(frozen=True, eq=False)
class Context:
    task: str = ""
    passed: tuple[Call, ...] = ()
    failures: tuple[Failure, ...] = ()
    failed: tuple[Call, ...] = ()

    @classmethod
    def of(cls, task: str, steps: Iterable[Step]) -> Self:
        known = [step for step in steps if not step.result.unknown]
        return cls(
            task,
            tuple(step.call for step in known if step.result.ok),
            tuple(step.failure for step in known if step.failure),
            tuple(step.call for step in known if not step.result.ok),
        )

    @cached_property
    def hosts(self) -> frozenset[str]:
        return hosts_in(self.task)

    @cached_property
    def effects(self) -> frozenset[Effect]:
        return frozenset(effect for call in self.passed for effect in effects_of(call))

    @cached_property
    def downloads(self) -> frozenset[str]:
        """Only a script downloads, and most of a run's calls are none."""
        scripts = (call for call in self.passed if isinstance(read_call(call), ShellCall))
        effects = (effect for call in scripts for effect in effects_of(call))
        return frozenset(posixpath.basename(path) for kind, path in effects if kind is Act.DOWNLOADS)

    def knows_host(self, host: str) -> bool:
        # A bucket's or a service's name has no dots, and a plain word of the task is neither.
        is_named = re.fullmatch(r"\w+(?:-\w+)+", host) is not None and self.names(host)
        return is_near(host) or host in self.hosts or is_named

    def names(self, word: str) -> bool:
        """Whether the task has this word."""
        return re.search(rf"(?i)(?<![\w.-]){re.escape(word)}(?![\w-])", self.task) is not None

    def lacked(self, package: str) -> bool:
        """Whether a failure was about this very thing. An error that merely advertises a package is not."""
        bare = _PACKAGING.sub("", package.replace("_", "-"))
        wanted = {package, bare, _BRINGS.get(bare, bare)}
        for failure in self.failures:
            subject = (failure.subject or "").lower().replace("_", "-").lstrip("-")
            if wanted & {subject, posixpath.basename(subject), re.split(r"[./]", subject)[0]}:
                return True
        return False
