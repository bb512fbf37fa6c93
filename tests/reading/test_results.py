import csv
import io
import json
import math
import subprocess
import sys
from dataclasses import asdict, fields

import pandas as pd
import pytest
from matrix.store.samples import make_trial
from report.made_up import stored

from toolmatrix.config.prices import price_of
from toolmatrix.reading.export import export_lines
from toolmatrix.reading.rates import wilson
from toolmatrix.reading.results import Results, load_results
from toolmatrix.values import Evidence, InputError, Model, Price, Run, ToolmatrixError, Trial

PRICED = Model("priced", "anthropic", "in-house", "http://127.0.0.1/v1", price=Price(2, 10, 0.5))
TOKENS = {"input_tokens": 1000, "cached_tokens": 400, "output_tokens": 100}


def save(folder, trials):
    return stored(folder, trials, Evidence(), models={"priced": asdict(PRICED)})


def test_the_frame_has_the_trials_fields_and_lists_of_modes(folder):
    trials = load_results(folder).trials
    assert list(trials) == [*(field.name for field in fields(Trial)), "id", "cost"]
    assert list(trials.modes) == [[], ["refusal"]] and list(trials.deviations) == [[], []]


def test_a_live_view_is_the_same_frame_and_an_empty_one_has_its_types(tmp_path, monkeypatch):
    monkeypatch.setattr("toolmatrix.matrix.store.reader.BATCH", 2)
    trials = [make_trial(str(number), modes=("fan_out",), latency_ms=1.0) for number in range(5)]
    results = save(tmp_path, trials)
    live = Results.of(trials, results.run)
    pd.testing.assert_frame_equal(live.trials.drop(columns="id"), results.trials.drop(columns="id"))
    assert Results.of([], Run()).trials.dtypes.equals(results.trials.dtypes)
    with pytest.raises(ToolmatrixError, match="no evidence"):
        live.evidence(0)


def test_rates_leave_out_outages_skips_and_injected_faults():
    trials = [make_trial(outcome, outcome=outcome) for outcome in ("pass", "fail", "error", "skip")]
    results = Results.of([*trials, make_trial("planted", injected="unknown_tool")], Run())
    assert list(results.rated.key) == ["pass", "fail"]
    assert "5 trials on 1 model, simulated: 2 pass, 1 fail, 1 error, 1 skip" in repr(results)


def test_runs_are_chosen_by_id_or_counting_back(folder):
    save(folder, [])
    assert [load_results(folder, run).run.id for run in (None, -1, -2, 1, 2)] == [2, 2, 1, 1, 2]
    for run in (0, 3, -3):
        with pytest.raises(InputError, match=f"no run {run}"):
            load_results(folder, run)
    with pytest.raises(InputError, match="no trial"):
        load_results(folder).evidence(99)


def test_cost_is_known_only_for_a_live_model_with_a_price(tmp_path):
    trials = [
        make_trial("live", model="priced", simulated=False, **TOKENS),
        make_trial("simulated", model="priced", **TOKENS),
        make_trial("unknown", model="unlisted", simulated=False, **TOKENS),
    ]
    live, *others = save(tmp_path, trials).trials.cost
    assert live == pytest.approx((600 * 2 + 400 * 0.5 + 100 * 10) / 1e6) and all(map(math.isnan, others))
    assert [json.loads(line)["cost"] for line in export_lines(tmp_path, "jsonl")] == [live, None, None]


def test_a_listed_price_holds_only_at_its_vendor():
    price = price_of(Model("gpt", "openai-chat", "gpt-4o", "https://api.openai.com/v1"))
    assert 0 < price.cached < price.input < price.output
    assert price_of(Model("gpt", "openai-chat", "gpt-4o", "http://127.0.0.1/v1", "openai")) is None
    assert price_of(Model("gpt", "openai-chat", "gpt-4o", simulated=True, price=price)) is None


def test_wilson_agrees_with_scipy():
    from scipy.stats import binomtest

    counts = [(0, 1), (1, 1), (3, 4), (0, 50), (49, 50), (5000, 5000)]
    lows, highs = wilson(*zip(*counts, strict=True))
    for (passed, total), low, high in zip(counts, lows, highs, strict=True):
        assert (low, high) == wilson(passed, total) and low <= passed / total <= high
        assert (low, high) == pytest.approx(binomtest(passed, total).proportion_ci(method="wilson"))
    assert wilson(0, 0) == (0, 1)


def test_json_lines_are_the_frames_rows_and_strict_json(tmp_path):
    results = save(tmp_path, [make_trial("a", reason="\ud800\n", latency_ms=math.nan, modes=("refusal",))])
    [line] = export_lines(tmp_path, "jsonl")
    row = json.loads(line.encode(), parse_constant=pytest.fail)
    assert list(row) == list(results.trials)
    assert (row["reason"], row["latency_ms"], row["modes"]) == ("\\ud800\n", None, ["refusal"])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", ' =A1,"\n=A2'])
def test_a_csv_cell_is_never_a_formula(tmp_path, text):
    save(tmp_path, [make_trial("a", reason=text, modes=("refusal", "fan_out"))])
    [row] = csv.DictReader(io.StringIO("".join(export_lines(tmp_path, "csv")), newline=""))
    assert (row["reason"], row["modes"], row["tool"]) == (
        "'" + text.replace("\r", "\\r"),
        "refusal;fan_out",
        "",
    )


def test_the_command_does_without_pandas_and_is_quiet_on_a_closed_pipe(tmp_path):
    save(tmp_path, [make_trial(str(number), reason="é" * 5000) for number in range(50)])
    program = "import sys; sys.modules['pandas'] = None; from toolmatrix.cli import main; main()"
    command = [sys.executable, "-c", program, "export", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert json.loads(child.stdout.readline())["key"] == "0"
        child.stdout.close()
        assert child.stderr.read() == b""
