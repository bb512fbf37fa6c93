import pytest

import toolmatrix as tm
from toolmatrix.cases import make_cases
from toolmatrix.values import DIALECTS


@pytest.mark.slow
def test_a_good_model_passes_valid_call_on_the_mcp_tools_in_every_dialect(corpus, tmp_path):
    models = [f"sim/{dialect}" for dialect in DIALECTS]
    passed = dict.fromkeys(models, 0)
    for path in (corpus / "tools/mcp").glob("*.json"):
        whole = tm.Plan(tools=path, sample="all")
        core = make_cases("core", whole.catalogue, whole.sampled)
        cases = [case for case in core if case.name == "valid_call"]  # the rest would take six times as long
        plan = tm.Plan(tools=path, models=models, cases=cases, repeats=1, out=tmp_path / path.stem)
        for trial in tm.run(plan).trials.itertuples():
            passed[trial.model] += trial.outcome == "pass"
    assert len(passed) == 5 and min(passed.values()) >= 0.98 * 430, passed


def test_the_probes_catch_an_endpoint_that_ignores_its_options(tmp_path):
    models = ["sim/openai-chat", "sim/ignores-tool-choice", "sim/ignores-strict"]
    trials = tm.run(tm.Plan(models=models, suites=["incompatibility"], repeats=1, out=tmp_path)).trials
    failed = trials.query("outcome != 'pass'")
    assert {model: set(failed.case[failed.model == model]) for model in models} == {
        "sim/openai-chat": set(),
        "sim/ignores-tool-choice": {"required_choice", "none_choice", "allowed_subset", "parallel_off"},
        "sim/ignores-strict": {"strict_schema"},
    }
