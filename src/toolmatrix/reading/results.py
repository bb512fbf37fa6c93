"""One run's trials as a DataFrame, with the way to each one's evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from ..store import Reader
from ..values import Evidence, Outcome, Run, ToolmatrixError, Trial
from .prices import cost_of, price_in
from .wording import counted

_TYPES = {field.name: field.type for field in fields(Trial)} | {"id": int}
_NUMBERS: dict[Any, type] = {bool: bool, int: np.int64, float | None: float}


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    trials: pd.DataFrame  # one row per trial
    run: Run
    runs: Sequence[Run] = ()  # every run in the store, oldest first
    folder: Path | None = None  # None for trials that are only in memory

    @classmethod
    def of(cls, trials: Iterable[Trial], run: Run) -> Self:
        """Results without a store, for a live view. Ids are positions, and there is no evidence."""
        values = attrgetter(*(field.name for field in fields(Trial)))
        rows = [(*values(trial), position) for position, trial in enumerate(trials)]
        return cls(_frame([rows], run), run, [run])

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
        label = "" if live.all() else ", some simulated" if live.any() else ", simulated"
        size = f"{counted(len(self.trials), 'trial')} on {counted(self.trials['model'].nunique(), 'model')}"
        return f"{size}{label}: {outcomes}"

    def __repr__(self) -> str:
        return f"<Results of run {self.run.id}{f' in {self.folder}' if self.folder else ''}. {self}>"


def load_results(folder: str | Path, run: int | None = None) -> Results:
    """Read a run from a results folder: the latest, the one with that id, or -2 for the one before it."""
    reader = Reader(folder)
    chosen = reader.run(run)
    values = itemgetter(*_TYPES)
    batches = (list(map(values, batch)) for batch in reader.trials(chosen.id))
    return Results(_frame(batches, chosen), chosen, reader.runs(), reader.path.absolute().parent)


def _frame(batches: Iterable[Sequence[tuple[Any, ...]]], run: Run) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in _TYPES}
    seen: dict[Any, Any] = {}
    for rows in filter(None, batches):
        for name, values in zip(_TYPES, zip(*rows, strict=True), strict=True):
            if _TYPES[name] in _NUMBERS:
                columns[name] += values
            elif _TYPES[name] == tuple[str, ...]:
                columns[name] += map(list, values)
            else:
                columns[name] += map(seen.setdefault, values, values)  # one copy of each text
    frame = pd.DataFrame({name: _column(values, _TYPES[name]) for name, values in columns.items()})
    frame["cost"] = _costs(frame, run)
    return frame


def _column(values: list[Any], kind: Any) -> "pd.Series[Any]":
    """Typed by the field and not by its values, so an empty run has the same dtypes as a full one."""
    if kind not in _NUMBERS:
        return pd.Series(values, dtype=object if kind == tuple[str, ...] else "str")
    try:
        return pd.Series(np.array(values, dtype=_NUMBERS[kind]))
    except OverflowError:  # an endpoint can report any number of tokens
        return pd.Series(values, dtype=float)


def _costs(frame: pd.DataFrame, run: Run) -> "pd.Series[float]":
    costs = pd.Series(np.nan, frame.index)
    for (alias, provider), rows in frame[~frame["simulated"]].groupby(["model", "provider"]):
        if price := price_in(run, str(alias), str(provider)):
            costs[rows.index] = cost_of(price, rows.input_tokens, rows.output_tokens, rows.cached_tokens)
    return costs
