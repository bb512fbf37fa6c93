"""SmolLM2 behind real servers. We assert what a server does and how we name it, never a clever answer."""

import json

import papermill
import pytest
from canned import ROOT, TOOLS
from local_servers import configured

import toolmatrix as tm

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    with configured(tmp_path_factory.mktemp("real") / "toolmatrix.yaml", temperature=0) as path:
        yield path


@pytest.fixture(scope="module")
def results(config, corpus):
    folder = config.parent
    listed = json.loads((corpus / "tools/mcp/git.json").read_text(encoding="utf-8"))["tools"]
    few = [
        tool for tool in listed if tool["name"] in ("git_status", "git_commit", "git_checkout")
    ]  # for time
    (folder / "git.json").write_text(json.dumps({"tools": few}), encoding="utf-8")
    parameters = {
        "tools": "git.json",
        "config": config.name,
        "suites": "incompatibility",
        "repeats": 1,
        "concurrency": 1,
    }
    papermill.execute_notebook(
        ROOT / "notebooks/01_matrix.ipynb", folder / "out.ipynb", parameters, cwd=folder, progress_bar=False
    )
    return tm.load_results(folder / "results")


def exchanges(results, provider):
    own = results.trials[results.trials.provider == provider]
    return [exchange for number in own.id for exchange in results.evidence(number).exchanges]


def test_every_route_of_both_servers_is_understood(results):
    trials = results.trials
    assert trials[trials.outcome.isin(["pass", "fail"])].model.nunique() == 6
    assert not trials.simulated.any() and not trials.unsafe.any()
    assert "bad_envelope" not in set(trials.modes.explode())
    # On Responses, llama.cpp passes off a cut call as complete, and then refuses a history that holds it.
    assert all("invalid_json_arguments" in modes for modes in trials.modes if "request_rejected" in modes)


def test_ollama_ignores_tool_choice(results):
    ignoring = results.trials[["tool_choice_ignored" in modes for modes in results.trials.modes]]
    assert {"ollama-chat", "ollama-responses"} <= set(ignoring.model)


def test_llama_cpp_truncates_calls_and_none_of_them_runs(results):
    cut = [
        e for e in exchanges(results, "llama.cpp") if e.reply.failure == "truncated" and e.reply.tool_calls
    ]
    assert cut
    assert not any(exchange.results for exchange in cut)


def test_ollama_and_llama_cpp_take_each_others_histories(config):
    models = ["ollama-chat", "llama.cpp-messages"]
    out = config.parent / "handoff"
    plan = tm.Plan(
        tools=TOOLS[:1], models=models, config=config, suites="handoff", repeats=1, concurrency=1, out=out
    )
    trials = tm.run(plan).trials
    assert set(trials.outcome) <= {"pass", "skip"}
    passed = trials[trials.outcome == "pass"]
    assert {tuple(models), tuple(reversed(models))} <= set(zip(passed.source, passed.model, strict=True))
