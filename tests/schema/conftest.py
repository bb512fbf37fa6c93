from dataclasses import replace

import pytest

from toolmatrix.blocking import wait_for
from toolmatrix.config import make_model
from toolmatrix.loading import load_tools
from toolmatrix.simulator import Simulator
from toolmatrix.transport import shared_transport
from toolmatrix.values import Request


@pytest.fixture(scope="package")
def running_simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def simulator(running_simulator):
    yield running_simulator
    running_simulator.script = None


@pytest.fixture(scope="package")
def model_for(running_simulator):
    def model(target):
        dialect = target.removesuffix("-parameters")
        url = running_simulator.url + "/v1"
        made = make_model(target, dialect=dialect, model=f"sim-{dialect}", base_url=url)
        return replace(made, gemini_parameters=target != dialect)

    return model


@pytest.fixture(scope="package")
def rejection(model_for):
    """What the simulator says against tools that are sent to a target, or None if it takes them."""

    async def ask(tools, target):
        request = Request([{"role": "user", "content": "Hello."}], tools)
        exchange = await (await shared_transport()).send(model_for(target), request)
        assert exchange.status in (200, 400), exchange.raw
        return exchange.reply.detail if exchange.status == 400 else None

    return lambda tools, target: wait_for(ask(tools, target))


@pytest.fixture(scope="package")
def catalogues(corpus):
    return {path.stem: tuple(load_tools(path)) for path in sorted((corpus / "tools/mcp").glob("*.json"))}
