"""What every kind of call can tell about itself."""

from abc import ABC, abstractmethod
from enum import IntEnum
from functools import cached_property
from itertools import islice

from hark.domain.runs import Call
from hark.learning.calls.arguments import INCIDENTAL, Leaf, is_name, leaves

_MOST_LEAVES = 200


class Activity(IntEnum):
    """What a call or a command does. A script does the greatest of what its commands do."""

    PREPARES = 1  # changes folder, sets a variable, activates an environment
    LOOKS = 2
    INSTALLS = 3
    WRITES = 4
    RUNS = 5  # a program or tool whose effect is not known
    BUILDS = 6  # builds, tests, lints or formats


class Reading(ABC):
    """`text_name` is the argument that holds the script, statement or URL, if there is one."""

    def __init__(self, call: Call, text_name: str = "") -> None:
        self.call = call
        self.text_name = text_name

    @property
    @abstractmethod
    def activity(self) -> Activity: ...

    @property
    def only_looks(self) -> bool:
        return self.activity is Activity.LOOKS

    @property
    def family(self) -> str:
        """Calls of one family teach one another."""
        return self.call.tool

    @cached_property
    def text(self) -> str:
        return str(self.call.arguments[self.text_name]) if self.text_name else ""

    def with_text(self, text: str) -> Call:
        """The call with another script, statement or URL, in the form that its tool takes."""
        return Call(self.call.tool, {**self.call.arguments, self.text_name: text}, self.call.cwd)

    @cached_property
    def leaves(self) -> list[Leaf]:
        """The scalar arguments, other than the text."""
        found = islice(leaves(self.call.arguments), _MOST_LEAVES)
        return [leaf for leaf in found if leaf.path[0] != self.text_name]

    @cached_property
    def targets(self) -> list[Leaf]:
        """The arguments that name something."""
        return [leaf for leaf in self.leaves if is_name(leaf.value) and not INCIDENTAL.match(leaf.name)]

    @cached_property
    def context(self) -> str:
        """The database, the host: whatever else says where a script or a statement runs."""
        return repr([tuple(leaf) for leaf in self.targets if len(leaf.path) == 1])
