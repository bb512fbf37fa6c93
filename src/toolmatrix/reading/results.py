"""One run's trials as a DataFrame, with the way to each one's evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from ..config.prices import cost_of
from ..matrix.store import TYPES, Columns, Reader
from ..values import Evidence, Outcome, Run, ToolmatrixError, Trial
from ..values.wording import counted
from .prices import price_in
from .privacy import hides_text, without_quotes

_LIST = tuple[str, ...]
_DTYPES: dict[Any, type] = {
    bool: bool,
    int: np.int64,
    float | None: float,
    int | None: float,
    _LIST: object,
}  # the rest is text


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    trials: pd.DataFrame  # one row per trial
    run: Run
    runs: Sequence[Run] = ()  # every run in the store, oldest first
    folder: Path | None = None  # None for trials that are only in memory

    @classmethod
    def of(cls, trials: Iterable[Trial], run: Run) -> Self:
        """Results without a store, for a live view. Ids are positions, and there is no evidence."""
        rows = list(trials)
        columns = {field.name: list(map(attrgetter(field.name), rows)) for field in fields(Trial)}
        lists = {name: list(map(list, columns[name])) for name in columns if TYPES[name] == _LIST}
        return cls(_frame([columns | lists | {"id": list(range(len(rows)))}], run), run, [run])

    @property
    def rated(self) -> pd.DataFrame:
        """The trials that count in a model's rates: no outages, skips or faults that we injected."""
        return self.trials[self.trials["outcome"].isin(["pass", "fail"]) & self.trials["injected"].isna()]

    def evidence(self, trial_id: int) -> Evidence:
        """The conversation and the raw requests and replies of the trial with that `id`."""
        if self.folder is None:
            raise ToolmatrixError("These results were not read from a store, so they have no evidence.")
        return Reader(self.folder).evidence(trial_id)

    def __str__(self) -> str:
        counts, live = self.trials["outcome"].value_counts(), ~self.trials["simulated"]
        outcomes = ", ".join(f"{counts.get(outcome, 0):,} {outcome}" for outcome in get_args(Outcome))
        label = ""
        if not live.all():
            label = ", some simulated" if live.any() else ", simulated"
        size = f"{counted(len(self.trials), 'trial')} on {counted(self.trials['model'].nunique(), 'model')}"
        return f"{size}{label}: {outcomes}"

    def __repr__(self) -> str:
        return f"<Results of run {self.run.id}{f' in {self.folder}' if self.folder else ''}. {self}>"


def load_results(folder: str | Path, run: int | None = None) -> Results:
    """Read a run from a results folder: the latest, the one with that id, or -2 for the one before it."""
    reader = Reader(folder)
    chosen = reader.run(run)
    frame = _frame(reader.trials(chosen.id), chosen)
    return Results(frame, chosen, reader.runs(), reader.path.absolute().parent)


def with_text(results: Results) -> Results:
    """Give the results as they would be had the run been made with `show_text`."""
    run = results.run
    if results.folder is None or not any(
        hides_text(run, suite) for suite in results.trials["suite"].unique()
    ):
        return results
    run = replace(run, settings=run.settings | {"show_text": True})
    stored = _frame(Reader(results.folder).trials(run.id), run).set_index("id")
    trials = results.trials.assign(reason=results.trials["id"].map(stored["reason"]))
    return replace(results, trials=trials, run=run)


def _frame(batches: Iterable[Columns], run: Run) -> pd.DataFrame:
    """Build the frame. Its dtypes come from the fields, so an empty run has the same as a full one."""
    parts = {name: [_array([], kind)] for name, kind in TYPES.items()}
    for batch in (without_quotes(stored, run) for stored in batches):
        for name, kind in TYPES.items():
            parts[name].append(_array(batch[name], kind))
    frame = pd.DataFrame(
        {
            name: pd.Series(np.concatenate(parts.pop(name)), dtype=_DTYPES.get(kind, "str"), copy=False)
            for name, kind in TYPES.items()
        }
    )
    frame["cost"] = _costs(frame, run)
    return frame


def _array(values: list[Any], kind: Any) -> "np.ndarray[Any, Any]":
    if kind in _DTYPES:
        return np.fromiter(values, _DTYPES[kind], len(values))
    seen: dict[str, str] = {}
    return np.fromiter(map(seen.setdefault, values, values), object, len(values))  # one copy of each text


def _costs(frame: pd.DataFrame, run: Run) -> "pd.Series[float]":
    costs = pd.Series(np.nan, frame.index)
    live = frame.filter(regex="^(model|provider|.*_tokens)$")[~frame["simulated"]]
    for (alias, provider), rows in live.groupby(["model", "provider"]):
        if price := price_in(run, str(alias), str(provider)):
            costs[rows.index] = cost_of(
                price, rows.input_tokens, rows.output_tokens, rows.cached_tokens, rows.cache_write_tokens
            )
    return costs
