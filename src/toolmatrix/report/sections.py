"""Which charts the report has, and in what order."""

from collections.abc import Iterator
from dataclasses import replace

from ..charts.audits import findings_spec, topics_spec
from ..charts.failures import conversion_spec, failure_modes_spec, streaming_spec
from ..charts.handoffs import handoff_spec
from ..charts.matrices import cell_grid, incompatibility_spec
from ..charts.schemas import keywords_spec
from ..charts.theme import Spec
from ..charts.usage import cost_spec, latency_spec, tokens_spec
from ..reading.results import Results
from ..reading.summary import aliases, cells, worst_cases

_MOST_CELLS = 4000  # about 1 MB
_ROWS_ON_A_PAGE = 24
_MOST_MODELS = 30

_ABOUT_CHECKS = "Each tile is one check on one alias. Outages count in no rate."
_ABOUT_TILES = {
    "matrix": "Each tile is one case on one model. A model may lack an ability and still be usable. "
    "Guard checks plant a fault, to see that it is caught. Neither counts in a model's pass rate."
}


def busiest_models(results: Results) -> Results:
    """Logged traffic can name more models than a chart has room for."""
    if len(aliases(results)) <= _MOST_MODELS:
        return results
    kept = set(results.trials["model"].value_counts().index[:_MOST_MODELS])
    run = replace(
        results.run, models={name: fields for name, fields in results.run.models.items() if name in kept}
    )
    return replace(results, trials=results.trials[results.trials["model"].isin(kept)], run=run)


def sections(results: Results) -> Iterator[tuple[str, str, list[Spec]]]:
    """Each section's title, a few words for a newcomer, and its charts."""
    if results.run.kind == "audit":  # the other charts would describe our own stand-in upstream
        yield "What was tested", "Each probe tries one thing on one route, once.", [topics_spec(results)]
        yield "What breaks", "Point at a tile to see what happened.", [findings_spec(results)]
        return
    yield "What was tested", _ABOUT_TILES.get(results.run.kind, _ABOUT_CHECKS), list(_matrix_pages(results))
    if results.trials.empty:
        return
    failures = [failure_modes_spec(results, "model")]
    if 1 < results.trials["provider"].nunique() < results.trials["model"].nunique():
        failures.append(failure_modes_spec(results, "provider"))
    yield (
        "What breaks",
        "Ten ways in which tool calls are known to go wrong, then every failure by its cause.",
        [incompatibility_spec(results), *failures, streaming_spec(results), conversion_spec(results)],
    )
    yield (
        "Failover",
        "Whether a conversation begun on one model can go on with another.",
        [handoff_spec(results), handoff_spec(results, unchanged=True)],
    )
    yield (
        "Schema keywords",
        "Which features of JSON Schema each model takes and keeps to.",
        [keywords_spec(results)],
    )
    usage = [latency_spec(results), tokens_spec(results), cost_spec(results)]
    yield (
        "Time, tokens and cost",
        "Measured on the requests of this run.",
        usage,
    )


def _matrix_pages(results: Results) -> Iterator[Spec]:
    """In pieces that fit a screen or a sheet, each with the models' names above it."""
    table, left_out = worst_cases(cells(results), min(_MOST_CELLS // max(len(aliases(results)), 1), 240))
    pages = table.groupby(["suite", "case"], sort=False).ngroup() // _ROWS_ON_A_PAGE
    count = pages.nunique()
    for number, (_, rows) in enumerate(table.groupby(pages), 1):
        yield cell_grid(results, rows, f"Part {number} of {count}. {left_out}" if count > 1 else left_out)
