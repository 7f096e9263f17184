"""Python and JavaScript source: which files hold it, and which modules it cannot run without."""

import re
from typing import NamedTuple

from hark.learning.calls.arguments import short_hash

_MOST_LOADS = 16
_MOST_FILES = 8
_LONGEST = 16_000
_SUFFIXES = (".py", ".js", ".mjs", ".cjs")
_FILE = re.compile(r"(?<![\w.-])[\w.-]{1,100}\.(?:py|[mc]?js)\b")
# Only at the margin: an indented import may be guarded, or never reached.
_IMPORT = re.compile(r"(?m)(?:^|; ?)(?:from (\w[\w.]{0,80}) import|import ([\w.]{1,80}))")
_REQUIRE = re.compile(
    r"(?m)(?:^|; ?)(?:import (?:[\w{}*, ]{1,200} from )?|(?:(?:const|let|var) [\w{}:, ]{1,200}= ?)?require\()"
    r"['\"]([\w@][\w@/.-]{0,80})['\"]"
)
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))(?:#|//).*")
_NAME_LIST = re.compile(r"\b(\w{1,40}) ?= ?\[([\w.'\",\s]{1,1000})\]")
_QUOTED_NAME = re.compile(r"['\"]([a-z_][\w.]{1,80})['\"]")
# From here on, the code finds its modules in places of its own.
_OWN_SEARCH_PATH = re.compile(r"\bsys\.path\b")


class Load(NamedTuple):
    module: str
    # The list that names it for a framework to import, as in `plugins = ["audit"]`.
    listed_in: str = ""

    @property
    def key(self) -> str:
        return short_hash(*self)


def loads_of(code: str) -> tuple[Load, ...]:
    code = _OWN_SEARCH_PATH.split(code[:_LONGEST], maxsplit=1)[0]
    code = _COMMENT.sub("", code)
    imported = _REQUIRE.findall(code) or [module or other for module, other in _IMPORT.findall(code)]
    listed = (
        Load(name, variable)
        for variable, items in _NAME_LIST.findall(code)
        for name in _QUOTED_NAME.findall(items)
    )
    return tuple(dict.fromkeys((*map(Load, imported), *listed)))[:_MOST_LOADS]


def is_source(path: str) -> bool:
    return path.endswith(_SUFFIXES)


def files_named(text: str) -> list[str]:
    """Without their folders."""
    return list(dict.fromkeys(_FILE.findall(text[:_LONGEST])))[:_MOST_FILES]


def as_module(name: str) -> str:
    """One name for a module, whether it is a file or a folder."""
    return f"{name}.py"


def packages_around(path: str) -> list[str]:
    """The modules that a file's folders may be: writing shop/cart.py makes shop."""
    return [as_module(folder) for folder in path.split("/")[-3:-1]]
