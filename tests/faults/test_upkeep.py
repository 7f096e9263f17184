"""What the schedule mends after a race."""

import itertools
from dataclasses import replace
from uuid import UUID

from hark.domain.access import Access
from tests.faults.proxy import Proxy
from tests.faults.test_races import erase, teach
from tests.support.clients import Agent, Client


def test_the_schedule_erases_a_quotation_that_was_stored_after_its_source_was_erased(
    own_store, make_instance
):
    with Proxy(own_store.runtime_url) as proxy:
        instance = make_instance(replace(own_store, runtime_url=proxy.url))
        agent = Agent(Client.in_new_workspace(instance))
        access = Access(UUID(agent.api.get("/v1/workspace")["id"]))
        source, _ = teach(agent, "zebrafinch")
        counter = itertools.count()
        proxy.choose = lambda: erase(instance, access, source) if next(counter) == 1 else None
        assert "zebrafinch" in agent.start().opening["brief"]

        instance.services.upkeep.run()

    assert "zebrafinch" not in own_store.everything()
