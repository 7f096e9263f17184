"""No agent's request takes a lock that all of a scope's agents need."""

import pytest

from benchmarks.speed.loading import dead_end
from hark.domain.runs import Scope
from hark.memory import service
from hark.memory.derivation import learn
from tests.support.clients import SCOPE

pytestmark = pytest.mark.postgres_only


def test_other_agents_of_a_scope_carry_on_while_a_finish_holds_its_locks(services, access, monkeypatch):
    memory, scope, carried_on = services.memory, Scope(**SCOPE), []

    def failed_run(task):
        run_id = memory.start(access, scope, task)["id"]
        memory.step(access, run_id, *dead_end(0))
        return run_id

    def learn_and_stall(*arguments, **options):
        # Were any of this to wait for the transaction that is open here, it would wait for ever.
        learn(*arguments, **options)
        monkeypatch.undo()
        carried_on.append(memory.check(access, failed_run("Count the invoices"), dead_end(0)[0]))
        unrelated = memory.start(access, scope, "Restart the mail server")["id"]
        carried_on.append(memory.finish(access, unrelated, "succeeded"))

    memory.finish(access, failed_run("Count the invoices"), "failed")
    stalling = failed_run("Count the invoices")
    monkeypatch.setattr(service, "learn", learn_and_stall)
    memory.finish(access, stalling, "failed")
    assert len(carried_on) == 2 and all(carried_on)
