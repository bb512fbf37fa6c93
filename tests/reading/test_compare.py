import pytest
from report.made_up import stored
from scipy.stats import fisher_exact
from typer.testing import CliRunner

from toolmatrix.charts import drift
from toolmatrix.cli import app
from toolmatrix.reading.compare import compare, load_pair
from toolmatrix.reading.results import Results
from toolmatrix.values import InputError, Run

PERFECT, HALF = "." * 20, ".F" * 10


def between(before, after, tools=({}, {})):
    return compare(Results.of(before, Run(tools=tools[0])), Results.of(after, Run(tools=tools[1])))


def stored_runs(folder, *runs):
    for trials in runs:
        stored(folder, trials)
    return str(folder)


@pytest.mark.parametrize(
    ("before", "after", "change", "code"),
    [
        (PERFECT, HALF, "regression", 1),
        (HALF, PERFECT, "improvement", 0),
        (PERFECT, PERFECT + "FF", "", 0),
        (PERFECT, PERFECT + "E" * 20, "", 0),
    ],
)
def test_only_a_drop_beyond_chance_is_a_regression(cell, before, after, change, code):
    found = between(cell(before), cell(after))
    assert (found.cells["change"].tolist(), found.exit_code) == ([change], code)


def test_the_p_value_is_fishers_corrected_for_the_cells_that_could_have_changed(cell):
    def others():
        probe = {"ability": "strict"}  # which keeps them out of the pooled cell
        return cell(HALF, "b", **probe) + cell(HALF, "c", **probe) + cell(PERFECT, "d", **probe)

    [p] = between(cell(PERFECT) + others(), cell(HALF) + others()).regressions["p"]
    assert p == pytest.approx(3 * fisher_exact([[20, 0], [10, 10]], alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("sequential", "code"), [((False, False), 1), ((True, False), 0), ((False, True), 0)]
)
def test_a_run_that_stopped_early_needs_stronger_evidence(cell, sequential, code):
    before, after = (Run(settings={"sequential": each}) for each in sequential)
    found = compare(Results.of(cell("." * 14), before), Results.of(cell("." * 10 + "F" * 4), after))
    assert 0.04 < found.cells["p"].item() < 0.05
    assert found.exit_code == code


def test_an_edited_case_is_set_aside_and_an_edited_tool_is_still_compared(cell):
    own = {"suite": "cases"}
    before = (
        cell(PERFECT, tool_hash="1") + cell(PERFECT, "lyon", [None], case_hash="1", **own) + cell(".", "old")
    )
    after = cell("F" * 20, tool_hash="2") + cell("F" * 20, "lyon", [None], case_hash="2", **own)
    found = between(before, after, ({"get_weather": "1"}, {"get_weather": "2", "new": "1"}))
    assert found.not_comparable[["cell", "tool", "why"]].to_numpy().tolist() == [
        ["cases/lyon", "", "the case changed"],
        ["core/old", "get_weather", "only in the baseline"],
    ]
    assert (found.regressions["cell"].tolist(), found.exit_code) == (["core/valid_call"], 1)
    assert "get_weather needs a new version" in str(found)


def test_a_drop_spread_over_thin_cells_is_found_by_pooling_them(cell):
    def cases(letters):
        return [trial for number in range(20) for trial in cell(letters, f"case_{number}", suite="cases")]

    assert between(cases("..."), cases("..F")).regressions["cell"].tolist() == ["all ordinary cases"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("...", "FFF"), ("...", "..."), ("...", "EEE")],
    ids=["a steep fall", "no power", "an outage"],
)
def test_what_could_hide_a_regression_leads_and_is_undecided(cell, before, after):
    steady = cell(PERFECT, model="other")
    found = between(steady + cell(before), steady + cell(after))
    assert found.exit_code == 3 and str(found).startswith("Undecided")


def test_an_outage_or_nothing_in_common_is_undecided(cell):
    assert between(cell(PERFECT) + cell(".", "b"), cell("EEE") + cell(".", "b")).exit_code == 3
    for before, after in [(cell(PERFECT), cell(PERFECT, model="other")), ([], cell(".")), ([], [])]:
        found = between(before, after)
        assert (found.exit_code, str(found).splitlines()[0]) == (3, "Undecided: nothing could be compared.")


def test_new_modes_model_ids_and_latency_are_reported(cell):
    before = cell(PERFECT + "F", model_id="v1", latency_ms=100.0, input_tokens=50)
    after = cell(PERFECT + "FE", model_id="v2", latency_ms=250.0, input_tokens=70)
    after += cell("F", mode="truncated", model_id="v2", latency_ms=250.0, input_tokens=70)
    found = between(before, after)
    assert found.new_modes.to_numpy().tolist() == [["m", "truncated", 1]]
    assert found.model_ids == {"m": (["v1"], ["v2"])}
    assert "m: 100 → 250 ms, 50 → 70 tokens" in str(found)
    assert "simulated" in str(found)


def test_the_command_compares_two_stores_or_the_last_two_runs_of_one(cell, tmp_path):
    good = stored_runs(tmp_path / "good", cell(PERFECT))
    worse = stored_runs(tmp_path / "worse", cell(HALF), cell(PERFECT), cell(HALF))
    for folders, code in [((good, worse), 1), ((worse, worse), 1), ((worse, good), 0)]:
        result = CliRunner().invoke(app, ["compare", *folders])
        assert result.exit_code == code
        assert ("regression: m, core/valid_call: 20/20 → 10/20" in result.stdout) == (code == 1)
    with pytest.raises(InputError, match="only one run"):
        load_pair(good, good)


def test_the_charts_show_the_regression_and_the_new_model_id(cell, tmp_path):
    runs = [
        cell(letters, model="<b>m", model_id=id)
        for letters, id in [(PERFECT, "1"), (PERFECT, "1"), (HALF, "2")]
    ]
    folder = stored_runs(tmp_path, *runs)
    before, after = load_pair(folder, folder)
    assert drift.changes(compare(before, after)).data[1].text[1].strip() == "10/20, regression"
    assert drift.changes(compare(before, before)).data == ()
    figure = drift.over_time(after)
    assert figure.data[0].text == ("20/20", "20/20", "10/20")
    assert figure.data[0].marker.symbol == ("circle", "circle", "diamond")
    assert "<b>" not in figure.layout.yaxis.ticktext[0]
