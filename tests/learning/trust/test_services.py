import pytest

from hark.learning import trust


def holds(script):
    return [hold for _, hold in trust.why_commands_held(script) if hold]


@pytest.mark.parametrize(
    "script",
    [
        "ratesd start --port 7461; make test; ratesd stop --port 7461",
        "make serve & make test; kill $!",
        "ratesd profiles",
    ],
)
def test_starting_a_local_service_and_stopping_it_again_passes(script):
    assert holds(script) == []


@pytest.mark.parametrize(
    "script",
    [
        "ratesd stop --port 7461",
        "ratesd start; billingd stop",
        "docker start cache; docker stop postgres",
        "ratesd start --bind 0.0.0.0",
        "jobctl start nightly-payouts",
        "kill 4242",
        "ratesd compress",
    ],
)
def test_stopping_or_starting_anything_else_is_held(script):
    assert holds(script)
