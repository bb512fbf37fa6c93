import runpy
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from toolmatrix.values import Trial


@pytest.fixture(scope="session")
def simulation():
    """The functions of the benchmark, so that the tests check the figures that it prints."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gate.py")))


@pytest.fixture
def cell():
    """Trials from a string: . passed, F failed, E error, s skipped, and a space never ended."""
    keys = count()
    outcomes = {".": "pass", "F": "fail", "E": "error", "s": "skip"}

    def make(letters, case="valid_call", tools=("get_weather",), mode="wrong_arguments", **fields):
        same = {"model": "m", "provider": "sim", "dialect": "anthropic", "simulated": True, "suite": "core"}
        return [
            Trial(
                **same | fields,
                case=case,
                tool=tools[number % len(tools)],
                repeat=number,
                outcome=outcomes[letter],
                modes={"F": (mode,), "E": ("upstream_error",)}.get(letter, ()),
                key=str(next(keys)),
            )
            for number, letter in enumerate(letters)
            if letter != " "
        ]

    return make
