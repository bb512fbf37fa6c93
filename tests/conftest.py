import json
import os
import runpy
import shlex
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from matrix.store.samples import make_trial

from toolmatrix.cli import main
from toolmatrix.config import make_model
from toolmatrix.loading import load_tools
from toolmatrix.loop import outages
from toolmatrix.loop.blocking import wait_for
from toolmatrix.loop.transport import shared_transport
from toolmatrix.matrix.store import Store
from toolmatrix.simulator import Simulator
from toolmatrix.values import Evidence, Request, Run, Trial

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

PROVIDERS = (
    "OPENAI",
    "ANTHROPIC",
    "GEMINI",
    "GOOGLE",
    "AZURE",
    "AWS",
    "GCE",
    "CLOUDSDK",
    "OPENROUTER",
    "MISTRAL",
    "DEEPSEEK",
    "OLLAMA",
)

# Cleared on import, so that kernels and other child processes start without them too.
for name in list(os.environ):
    if name.upper().startswith(tuple(f"{provider}_" for provider in PROVIDERS)) or name.upper().endswith(
        "_PROXY"
    ):
        del os.environ[name]


@pytest.fixture(scope="session")
def corpus():
    """The folder of recorded traffic and third-party tools, which is not part of this repository."""
    folder = os.environ.get("TOOLMATRIX_CORPUS")
    if not folder:
        pytest.skip("TOOLMATRIX_CORPUS is not set")
    assert Path(folder).is_dir(), f"TOOLMATRIX_CORPUS names a missing folder: {folder}"
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def no_model_is_down():
    """A new server may get the port of one that an earlier test took down."""
    outages.OF_PROCESS.forget()


@pytest.fixture
def canned():
    """Starts servers with canned answers, and stops them after the test."""
    from canned import Canned

    servers = []
    yield lambda *answers: servers.append(Canned(*answers)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def simulation():
    """The functions of the benchmark, so that the tests check the figures that it prints."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "gate.py")))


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
                repeat=number // len(tools),
                requests=1,
                outcome=outcomes[letter],
                modes={"F": (mode,), "E": ("upstream_error",)}.get(letter, ()),
                key=str(next(keys)),
            )
            for number, letter in enumerate(letters)
            if letter != " "
        ]

    return make


@pytest.fixture
def folder(tmp_path):
    """A finished store whose one run has two trials."""
    with Store(tmp_path / "results") as store:
        run = store.begin(Run(fingerprint="plan"))
        store.add(run.id, make_trial("a"), Evidence())
        store.add(run.id, make_trial("b", outcome="fail", modes=("refusal",)), Evidence())
        store.finish(run.id)
    return store.folder


@pytest.fixture(scope="session")
def running_simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def sim(running_simulator):
    running_simulator.requests.clear()
    yield running_simulator
    running_simulator.script = None


@pytest.fixture(scope="session")
def model_for(running_simulator):
    def model(target):
        dialect = target.removesuffix("-parameters")
        url = running_simulator.url + "/v1"
        made = make_model(target, dialect=dialect, model=f"sim-{dialect}", base_url=url)
        return replace(made, gemini_parameters=target != dialect)

    return model


@pytest.fixture(scope="session")
def rejection(model_for):
    """What the simulator says against tools that are sent to a target, or None if it takes them."""

    async def ask(tools, target):
        request = Request([{"role": "user", "content": "Hello."}], tools)
        exchange = await (await shared_transport()).send(model_for(target), request)
        assert exchange.status in (200, 400), exchange.raw
        return exchange.reply.detail if exchange.status == 400 else None

    return lambda tools, target: wait_for(ask(tools, target))


@pytest.fixture(scope="session")
def catalogues(corpus):
    return {path.stem: tuple(load_tools(path)) for path in sorted((corpus / "tools/mcp").glob("*.json"))}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and give its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or JSON data under a name, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
