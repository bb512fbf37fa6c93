from contextlib import ExitStack

import pytest
from gateway_client import Client

from toolmatrix.config import Config, make_model
from toolmatrix.gateway import Gateway
from toolmatrix.simulator import Simulator
from toolmatrix.values import DIALECTS


@pytest.fixture(scope="module")
def shared_simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def sim(shared_simulator):
    shared_simulator.script = None
    shared_simulator.requests.clear()
    return shared_simulator


def start(stack, sim, models=None, *, fields=None, **sections):
    """Unless `models` is given, the gateway has one alias for each dialect, named after it."""
    models = models or [
        make_model(name, dialect=name, model=f"sim-{name}", base_url=f"{sim.url}/v1", **fields or {})
        for name in DIALECTS
    ]
    config, log = Config({model.alias: model for model in models}, **sections), []
    return Client(stack.enter_context(Gateway(config, log=log.append)), log)


@pytest.fixture
def serve(sim):
    """Starts gateways for this test alone."""
    with ExitStack() as stack:
        yield lambda *models, **options: start(stack, sim, *models, **options)


@pytest.fixture(scope="module")
def shared_client(shared_simulator):
    with ExitStack() as stack:
        yield start(stack, shared_simulator)


@pytest.fixture
def client(shared_client, sim):
    shared_client.log.clear()
    return shared_client
