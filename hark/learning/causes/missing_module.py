"""Code imports something that its interpreter cannot find."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="a module was not found",
    about=(Facet.ENTRY, Facet.IMPORT),
    local=True,
    general=True,
    missing="module",
    patterns=(
        r"(?:no module named|cannot find (?:module|package)|cannot load such file --) NAME",
        r"there is no package called NAME",
    ),
    examples={
        "ModuleNotFoundError: No module named 'yaml'": "yaml",
        "Error: Cannot find module 'left-pad'": "left-pad",
    },
)
