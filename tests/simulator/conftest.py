import pytest

from toolmatrix.simulator import Simulator


@pytest.fixture(scope="package")
def running():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def sim(running):
    running.script = None
    running.requests.clear()
    return running
