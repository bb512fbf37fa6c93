"""How pass rates moved: between two runs, and over all the runs in a store."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ..reading.compare import Comparison
from ..reading.rates import wilson
from ..reading.results import Results, load_results
from ..reading.summary import simulated_note, tally
from ..reading.views import ordinary_trials
from ..reading.wording import interval, percent
from ..values.wording import counted
from .bars import RATE_AXIS, Bar, bars
from .grid import label_axis, with_headings
from .theme import BLUE, COLOURS, MUTED, ORANGE, RULE, Spec, empty, figure, frame, label

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_CELLS = 12
MAX_RUNS = 20
_BAND = 0.6  # the height of a model's scale from 0% to 100%, as a part of its row
_AFTER = {"regression": COLOURS["fail"], "improvement": BLUE, "": COLOURS["pass"]}


def changes(comparison: Comparison) -> "Figure":
    """The cells whose pass rate moved most, before and after, and whether chance would explain it."""
    title, cells = "What moved between the two runs", comparison.cells
    shift = cells["passed_after"] / cells["rated_after"] - cells["passed_before"] / cells["rated_before"]
    moved = cells.assign(shift=shift.abs())[shift != 0].sort_values(["p", "shift"], ascending=[True, False])
    if moved.empty:
        why = f"No pass rate moved, in {counted(len(cells), 'comparable cell')}."
        return figure(empty(title, why, comparison.simulated))
    rows = []
    for cell in moved.head(MAX_CELLS).to_dict("records"):
        section, verdict = f"{cell['model']}: {cell['cell']}", f", {cell['change'] or 'could be chance'}"
        rows.append(_bar("before", section, cell["passed_before"], cell["rated_before"], RULE, ""))
        rows.append(
            _bar("after", section, cell["passed_after"], cell["rated_after"], _AFTER[cell["change"]], verdict)
        )
    note = f"Shown: {len(rows) // 2} of {counted(len(cells), 'comparable cell')}, with 95% Wilson intervals."
    return figure(bars(title, rows, RATE_AXIS, note=note, simulated=comparison.simulated))


def _bar(name: str, section: str, passed: int, rated: int, colour: str, verdict: str) -> Bar:
    return Bar(name, passed / rated, f"{passed}/{rated}{verdict}", wilson(passed, rated), colour, section)


def over_time(results: Results) -> "Figure":
    """Each model's pass rate in the latest runs of the store, without probes and planted faults."""
    title, runs = "Pass rate over time", results.runs[-MAX_RUNS:]
    history = [load_results(results.folder, run.id) for run in runs] if results.folder else [results]
    trials = pd.concat([ordinary_trials(past).assign(run=place) for place, past in enumerate(history)])
    trials = trials[trials["outcome"].isin(["pass", "fail"])]
    if trials.empty:
        return figure(empty(title, "No run has a rated trial."))
    ids = trials.groupby(["model", "run"])["model_id"].agg(
        lambda ids: ", ".join(sorted(ids.dropna().unique()))
    )
    points = tally(trials, ["model", "run"]).join(ids, on=["model", "run"])
    models = {str(model): rows for model, rows in points.groupby("model")}

    note = "Each band runs from 0% to 100%, and whiskers are 95% Wilson intervals. An orange diamond marks "
    note += "a change in the model id that answered. Runs may differ in their tools and cases."
    _, names, left = with_headings(list(models), str, lambda _: "")
    size: Spec = {"width": 844 - left, "height": 84 * len(models), "left": left}
    table = [
        [
            str(point.model),
            f"run {history[place].run.id}",
            f"{point.passed}/{point.rated}",
            str(point.model_id),
        ]
        for point, place in zip(points.itertuples(), points["run"], strict=True)
    ]
    layout = frame(title, note=note, simulated=simulated_note(trials), table=table, bottom=48, **size)
    ticks = [
        f"run {run.id}<br>{label(run.started[5:10] if len(runs) > 8 else run.started[:10])}" for run in runs
    ]
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "fillcolor": "#f3f5f7", "line": {"width": 0}}
    layout |= {
        "xaxis": label_axis(ticks) | {"range": [-0.5, len(runs) - 0.5], "tickangle": 0},
        "yaxis": label_axis(names),
        "shapes": [
            band | {"y0": _y(row, 0), "y1": _y(row, 1), "layer": "below"} for row in range(len(models))
        ],
    }
    return figure(
        {"data": [_line(row, points) for row, points in enumerate(models.values())], "layout": layout}
    )


def _y(row: int, rate: Any) -> Any:
    return row + _BAND * (0.5 - rate)  # the axis points down


def _line(row: int, points: pd.DataFrame) -> Spec:
    new_id = (points["model_id"] != points["model_id"].shift().bfill()) & (len(points) > 1)
    return {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": points["run"].tolist(),
        "y": _y(row, points["rate"]).tolist(),
        "text": [f"{passed}/{rated}" for passed, rated in points[["passed", "rated"]].to_numpy()],
        "textposition": "top right",
        "cliponaxis": False,
        "textfont": {"color": MUTED, "size": 11},
        "line": {"color": BLUE},
        "marker": {
            "size": 9,
            "symbol": ["diamond" if new else "circle" for new in new_id],
            "color": [ORANGE if new else BLUE for new in new_id],
        },
        "error_y": {
            "array": (_BAND * (points["rate"] - points["low"])).tolist(),
            "arrayminus": (_BAND * (points["high"] - points["rate"])).tolist(),
            "color": MUTED,
            "thickness": 1,
        },
        "hovertext": [
            f"{label(f'{percent(rate)} ({interval(low, high)})')}<br>{label(model_id)}"
            for rate, low, high, model_id in points[["rate", "low", "high", "model_id"]].to_numpy()
        ],
        "hoverinfo": "text",
    }
