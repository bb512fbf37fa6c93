"""report.html: one file that opens offline."""

import base64
import hashlib
import json
import uuid
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from ..charts.failures import conversion_spec, failure_modes_spec, streaming_spec
from ..charts.matrices import cell_grid, incompatibility_spec
from ..charts.schemas import keywords_spec
from ..charts.theme import CONFIG, Spec
from ..charts.usage import cost_spec, latency_spec, tokens_spec
from ..reading.results import Results
from ..reading.summary import aliases, cells, ranked_reasons, simulated_note, worst_cases
from ..values import InputError
from .markup import STYLE, render
from .overview import overview
from .transcript import transcript

FILE_NAME = "report.html"

# plotly.js takes 4.7 MB. These keep the whole under 8, however large the run.
_MOST_CELLS = 4000
_ROOM_FOR_EXAMPLES = 1_500_000
_ROWS_ON_A_PAGE = 24

_ABOUT_CHECKS = "Each tile is one check on one alias. Outages count in no rate."
_ABOUT_TILES = {
    "matrix": "Each tile is one case on one model. A model may lack an ability and still be usable. "
    "Guard checks plant a fault, to see that it is caught. Neither counts in a model's pass rate."
}


def write_report(results: Results, path: str | Path | None = None) -> Path:
    """Write the report, by default into the results folder. A reader never sees half a file."""
    if path is None and results.folder is None:
        raise InputError("These results have no folder, so say where to write the report.")
    target = Path(path).expanduser() if path else Path(results.folder or "") / FILE_NAME
    page = _page(results)
    draft = target.parent / f".report-{uuid.uuid4().hex}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(page.encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write the report to {target}: {error.strerror}.") from None
    return target


def _page(results: Results) -> str:
    parts = [(title, words, [s for s in specs if s["data"]]) for title, words, specs in _parts(results)]
    specs = [spec for _, _, drawn in parts for spec in drawn]
    found = ranked_reasons(results.trials) if results.folder else []
    room = _ROOM_FOR_EXAMPLES // max(len(found), 5)
    scripts = [
        (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
        (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8"),
    ]
    return render(
        "page.html",
        style=Markup(STYLE),
        simulated=simulated_note(results.trials),
        overview=overview(results, linked=bool(found)),
        parts=[part for part in parts if part[2]],
        examples=[(reason, transcript(results, reason.example, room)) for reason in found],
        models=list(_models(results)),
        # Nothing in the data can close its script element, or open a comment in it.
        data=Markup(
            json.dumps({"config": CONFIG, "charts": specs}, separators=(",", ":")).replace("<", "\\u003c")
        ),
        scripts=[Markup(script) for script in scripts],
        hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _parts(results: Results) -> Iterator[tuple[str, str, list[Spec]]]:
    """Each section's title, a few words for a newcomer, and its charts."""
    yield "What was tested", _ABOUT_TILES.get(results.run.kind, _ABOUT_CHECKS), list(_matrix_pages(results))
    if results.trials.empty:
        return
    failures = [failure_modes_spec(results, "model")]
    if 1 < results.trials["provider"].nunique() < results.trials["model"].nunique():
        failures.append(failure_modes_spec(results, "provider"))
    if results.run.kind == "audit":  # the rest would describe our own stand-in upstream
        yield "What breaks", "What was lost or changed on the way through the gateway.", failures
        return
    yield (
        "What breaks",
        "Ten ways in which tool calls are known to go wrong, then every failure by its cause.",
        [incompatibility_spec(results), *failures, streaming_spec(results), conversion_spec(results)],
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


def _models(results: Results) -> Iterator[list[str]]:
    """For each alias: its provider, its API, the id asked for and the ids that answered."""
    columns = ["provider", "dialect", "model_id", "simulated"]
    seen = results.trials[["model", *columns]].drop_duplicates().fillna("").to_dict("records")
    for alias in aliases(results):
        own = [row for row in seen if row["model"] == alias]
        provider, dialect, answered = (
            ", ".join(sorted({row[name] for row in own} - {""})) for name in columns[:3]
        )
        evidence = "simulated" if any(row["simulated"] for row in own) else "live" if own else "none"
        yield [
            alias,
            provider,
            dialect,
            results.run.models.get(alias, {}).get("model", ""),
            answered,
            evidence,
        ]
