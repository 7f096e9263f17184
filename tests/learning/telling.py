"""Short ways to tell what a run did."""

from hark.domain.runs import Call, Result, Step
from hark.learning import read_step


def sh(command, **more):
    return Call("bash", {"command": command, **more})


def sql(query, **more):
    return Call("sql", {"query": query, **more})


def call(tool, **arguments):
    return Call(tool, arguments)


def fails(failed, output, **stated):
    return failed, Result(False, output, **stated)


def prints(made, output):
    """The call "worked", as far as its exit status tells."""
    return made, Result(True, output)


def _results(events):
    return [(event, Result(True)) if isinstance(event, Call) else event for event in events]


def steps(*events):
    """A bare call is one that worked."""
    return [
        Step(number, made, result, read_step(made, result).failure)
        for number, (made, result) in enumerate(_results(events), 1)
    ]


class Story:
    """Runs in one scope, told through the memory service."""

    def __init__(self, memory, access, scope):
        self.memory, self.access, self.scope = memory, access, scope

    def _play(self, events):
        run_id = self.memory.start(self.access, self.scope, "Do the job")["id"]
        return run_id, [self.memory.step(self.access, run_id, *event) for event in _results(events)]

    def run(self, *events, times=1):
        for _ in range(times):
            self.memory.finish(self.access, self._play(events)[0], "succeeded")

    def warning(self, checked, after=()):
        return self.memory.check(self.access, self._play(after)[0], checked)

    def recovery(self, event):
        found = self._play([event])[1][0].recovery
        return found and [Call.from_json(advised) for advised in found["calls"]]
