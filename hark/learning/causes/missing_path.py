"""A file or a folder is not there."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="the path does not exist",
    about=(Facet.SCRIPT, Facet.PATH, Facet.TARGET),
    missing="path",
    patterns=(
        r"NAME: cannot open shared object file",
        r"(?:cannot|can't|could not) (?:open|access|stat|read|remove|find)(?= (?:file|directory|path) \S"
        r"|\s['\"`/.])"
        r"(?: file| directory| path)? NAME",
        r"no such file or directory(?::|, \w+) (?=\S*[/.'\"])NAME",
        r"(?<!\S)NAME(?:: (?:stat|open))?: no such file(?: or directory)?",
        r"\b(?:file|directory|path) ABSENT: NAME",
        r"\b(?:file|directory|path) NAME ABSENT",
        r"no such file|\bENOENT\b|\b(?:file|directory|path) ABSENT",
    ),
    codes=r"ENOENT",
    examples={
        "libgsl.so.25: cannot open shared object file: No such file or directory": "libgsl.so.25",
        "ENOENT: no such file or directory, open '/srv/503.txt'": "/srv/503.txt",
        "stat: gone.json: stat: No such file or directory": "gone.json",
    },
)
