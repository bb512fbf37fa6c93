from contextlib import ExitStack

import pytest
from gateway_client import Client

from toolmatrix.config import Config, make_model
from toolmatrix.gateway import Gateway
from toolmatrix.simulator import Simulator
from toolmatrix.values import DIALECTS


@pytest.fixture(scope="package")
def shared_simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def sim(shared_simulator):
    shared_simulator.script = None
    shared_simulator.requests.clear()
    return shared_simulator


@pytest.fixture
def serve(sim):
    """Starts a gateway. Unless `models` is given, it has one alias for each dialect, named after it."""

    def start(models=None, *, fields=None, **sections):
        models = models or [
            make_model(name, dialect=name, model=f"sim-{name}", base_url=f"{sim.url}/v1", **fields or {})
            for name in DIALECTS
        ]
        gateway = stack.enter_context(Gateway(Config({model.alias: model for model in models}, **sections)))
        return Client(gateway)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def client(serve):
    return serve()
