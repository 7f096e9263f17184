from dataclasses import replace

import pytest

from hark.api.app import Api
from tests.faults.load import two_workspaces
from tests.faults.proxy import Proxy


@pytest.fixture
def lanes(services):
    return two_workspaces(services.keys)


@pytest.fixture
def proxy(store):
    with Proxy(store.runtime_url) as opened:
        yield opened


@pytest.fixture
def behind_proxy(make_instance, proxy, store):
    """`behind_proxy(HARK_SETTING="value")` gives an API whose runtime connections go through `proxy`."""

    def make(**settings) -> Api:
        return make_instance(replace(store, runtime_url=proxy.url), **settings).api

    return make
