"""What a call does, as far as its tool's name or its commands tell."""

from hark.learning import shell
from hark.learning.calls.arguments import vocabulary, words
from hark.learning.reading import Facet, Reading, own_name

_SEARCHES = frozenset({"list", "search", "glob", "grep", "ls", "stat", "info"})
_READS = _SEARCHES | {"get", "read", "find", "view", "show", "describe", "lookup"}
_CHANGES = vocabulary(
    "write edit update create set put add save modify patch insert send post move rename merge upload "
    "publish deploy submit approve book pay refund return exchange transfer"
)
_PLANS = frozenset({"think", "todo", "plan"})


def searches(reading: Reading) -> bool:
    if reading.commands:
        return next((command.name for command in reading.commands if command.name != "cd"), "") in (
            "ls",
            "find",
        )
    if reading.statement:
        return reading.statement.is_lookup
    return not _SEARCHES.isdisjoint(_verbs(reading))


def only_looks(reading: Reading) -> bool:
    if reading.commands:
        # Activating an environment in order to look at it is still looking.
        *first, last = reading.commands
        return last.only_looks and all(one.only_looks or (one.prepares and not one.installs) for one in first)
    if reading.statement:
        return reading.statement.verb == "select" or reading.statement.is_lookup
    return not _READS.isdisjoint(_verbs(reading)) and not edits(reading)


def edits(reading: Reading) -> bool:
    if reading.commands:
        return any(command.edits for command in reading.commands)
    return not _CHANGES.isdisjoint(_verbs(reading))


def does_something(reading: Reading) -> bool:
    """Not a note to self, whose only arguments are prose."""
    is_prose = any(isinstance(leaf.value, str) for leaf in reading.leaves) and not reading.targets
    return bool(reading.text_name) or (not is_prose and _PLANS.isdisjoint(_verbs(reading)))


def aims(reading: Reading) -> set[str]:
    """The files, tables and ids that the call is aimed at."""
    names = [] if reading.text_name else [leaf.value for leaf in reading.targets]
    names += [word for command in reading.commands for word in command.operands]
    names += [feature.names[0] for feature in reading.features if feature.facet is Facet.TABLE]
    return set(names)


def way_of(reading: Reading) -> str:
    """Equal for calls that go about a job in the same way, whatever they are aimed at."""
    if reading.statement:
        return " ".join([reading.statement.verb, *sorted(table for _, table in reading.statement.tables)])[
            :200
        ]
    working: list[shell.Command] = [command for command in reading.commands if not command.only_looks]
    manner = working[-1].entry if working else sorted(reading.shape)
    return " ".join([reading.call.tool, *manner])[:200]


def _verbs(reading: Reading) -> list[str]:
    return words(own_name(reading.call.tool))
