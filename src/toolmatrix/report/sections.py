"""Which charts the report has, and in what order."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .. import charts
from ..charts.matrices import cell_grid
from ..charts.schemas import keywords
from ..charts.theme import Spec
from ..reading.kinds import kind_of
from ..reading.results import Results
from ..reading.summary import aliases, cells, worst_cases

_MOST_CELLS = 4000  # about 1 MB
_MOST_ROWS = 240
_ROWS_ON_A_PAGE = 24
_MOST_MODELS = 30
_MODELS_IN_ONE_CHART = 9
_MODELS_IN_A_PART = 5  # when there are more than that, so that their names can be read on paper

_ABOUT_TILES = (
    "Each tile is one tool or case on one model, and every trial is in the second chart. A model may lack an "
    "ability and still be usable. Guard checks plant a fault, to see that it is caught."
)


class Section(NamedTuple):
    title: str
    about: str  # a few words for a newcomer
    specs: list[Spec]


def busiest_models(results: Results) -> Results:
    """Keep the models with the most trials, since logged traffic can name more than a page has room for."""
    if len(aliases(results)) <= _MOST_MODELS:
        return results
    return _only(results, set(results.trials["model"].value_counts().index[:_MOST_MODELS]))


def sections(results: Results) -> list[Section]:
    """Give the sections that have something to draw."""
    if results.trials.empty:
        return []
    found = _of_an_audit(results) if kind_of(results.run).scripted else _of_models(results)
    drawn = [each._replace(specs=[spec for spec in each.specs if spec["data"]]) for each in found]
    return [each for each in drawn if each.specs]


def _of_an_audit(results: Results) -> Iterator[Section]:
    """Give an audit's two sections. The other charts would only describe our simulated upstream."""
    parts = _parts(results)
    about = "Each probe tries one thing on one route, once."
    yield Section("What was tested", about, [*map(charts.matrix.spec, parts)])
    yield Section(
        "What breaks", "Point at a tile to see what happened.", [*map(charts.failure_modes.spec, parts)]
    )


def _of_models(results: Results) -> Iterator[Section]:
    parts, trials = _parts(results), results.trials

    def in_parts(*drawings: Callable[[Results], Spec]) -> list[Spec]:
        return [draw(part) for draw in drawings for part in parts]

    most_rows = min(_MOST_CELLS // len(aliases(results)), _MOST_ROWS)
    pages = [page for part in parts for page in _matrix_pages(part, most_rows)]
    tools = in_parts(partial(charts.tools.spec, most=_ROWS_ON_A_PAGE))
    yield Section("What was tested", _ABOUT_TILES, [*tools, *pages])

    failures = in_parts(charts.incompatibility.spec, partial(charts.failure_modes.spec, by="model"))
    if 1 < trials["provider"].nunique() < trials["model"].nunique():
        failures.append(charts.failure_modes.spec(results, "provider"))
    if trials["stream"].nunique() > 1:
        failures.append(charts.streaming.spec(results))
    if trials["schemas"].nunique() > 1:
        failures.append(charts.conversion.spec(results))
    about = "Ten ways in which tool calls are known to go wrong, then every failure by its cause."
    yield Section("What breaks", about, failures)

    handoffs = in_parts(charts.handoff.spec, partial(charts.handoff.spec, unchanged=True))
    yield Section("Failover", "Whether a conversation begun on one model can go on with another.", handoffs)
    about = "Which features of JSON Schema each model takes and keeps to."
    yield Section("Schema keywords", about, in_parts(keywords.spec))
    usage = [chart.spec(results) for chart in (charts.latency, charts.tokens, charts.cost)]
    yield Section("Time, tokens and cost", "Measured on all the requests of this run.", usage)


def _parts(results: Results) -> list[Results]:
    """Split the models into groups of about one size."""
    names = aliases(results)
    if len(names) <= _MODELS_IN_ONE_CHART:
        return [results]
    size = math.ceil(len(names) / math.ceil(len(names) / _MODELS_IN_A_PART))
    return [_only(results, names[start : start + size]) for start in range(0, len(names), size)]


def _only(results: Results, kept: Collection[str]) -> Results:
    models = {name: fields for name, fields in results.run.models.items() if name in kept}
    trials = results.trials[results.trials["model"].isin(kept)]
    return replace(results, trials=trials, run=replace(results.run, models=models))


def _matrix_pages(results: Results, most_rows: int) -> Iterator[Spec]:
    """Cut the matrix into pieces that fit a screen or a sheet, each with the models' names above it."""
    table, left_out = worst_cases(cells(results), most_rows)
    pages = table.groupby(["suite", "case"], sort=False).ngroup() // _ROWS_ON_A_PAGE
    count = pages.nunique()
    for number, (_, rows) in enumerate(table.groupby(pages), 1):
        yield cell_grid(results, rows, f"Part {number} of {count}. {left_out}" if count > 1 else left_out)
