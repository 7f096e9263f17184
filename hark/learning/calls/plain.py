"""A call of any other tool, known only by its name and its arguments."""

import re
from functools import cached_property

from hark.learning.calls.arguments import vocabulary, words
from hark.learning.calls.reading import Activity, Reading

PATH_ARGUMENT = re.compile(r"(?i)(?:path|file|file_?name|directory)$")
_READS = vocabulary("list search glob grep ls stat info get read find view show describe lookup fetch")
_WRITES = vocabulary(
    "write edit update create set put add save modify patch insert send post move rename merge upload "
    "publish deploy submit approve book pay refund return exchange transfer delete remove cancel replace"
)
_PLANS = vocabulary("think todo todos plan")


class PlainCall(Reading):
    @property
    def own_name(self) -> str:
        """Without the name of an MCP server."""
        return self.call.tool.rpartition("/")[2].rpartition("__")[2]

    @cached_property
    def verbs(self) -> list[str]:
        """An editor's {"command": "view"} says more than its name does."""
        chosen = self.call.arguments.get("command")
        return words(chosen if isinstance(chosen, str) else self.own_name)

    @cached_property
    def activity(self) -> Activity:
        if not _PLANS.isdisjoint(self.verbs):
            return Activity.LOOKS
        # The first verb decides: get_order_update reads, and update_list writes.
        verb = next((verb for verb in self.verbs if verb in _WRITES or verb in _READS), None)
        return Activity.RUNS if verb is None else Activity.WRITES if verb in _WRITES else Activity.LOOKS

    @property
    def paths(self) -> list[str]:
        return [leaf.value for leaf in self.targets if PATH_ARGUMENT.search(leaf.name)]
