"""report.html: one file that opens offline."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
from markupsafe import Markup

from ..charts.theme import CONFIG, Spec
from ..loading.writing import write_file
from ..reading.decision import decide
from ..reading.results import Results, with_text
from ..reading.summary import aliases, reasons, simulated_note
from ..values import InputError
from .markup import STYLE, render
from .overview import overview, switches_in
from .replays import ON_THE_FIRST_SCREEN
from .sections import busiest_models, sections
from .steps import step
from .transcript import transcript

FILE_NAME = "report.html"

_ROOM_FOR_EXAMPLES = 1_500_000  # characters; with plotly.js and the charts, the page stays under 8 MB
_MOST_STEPS = 12  # of all candidates together
_LETTERS_IN_A_STEP = 1500  # of each text


def write_report(results: Results, path: str | Path | None = None, *, show_text: bool = False) -> Path:
    """Write the report, by default into the results folder. A reader never sees half a file.

    Logged conversations are quoted only with `show_text`, given here or to the run.
    """
    if path is None and results.folder is None:
        raise InputError("These results have no folder, so say where to write the report.")
    target = Path(path).expanduser() if path else Path(results.folder or "") / FILE_NAME
    write_file(target, _page(with_text(results) if show_text else results))
    return target


def _page(results: Results) -> bytes:
    decision, found = decide(results), reasons(results, None)
    switches = switches_in(results, decision)
    charted = busiest_models(results)
    parts = sections(charted)
    examples, steps = [], []
    if results.folder:  # which holds the evidence
        room = _ROOM_FOR_EXAMPLES // max(len(found), 5)
        examples = [(reason, transcript(results, reason.example, room)) for reason in found]
        most = max(_MOST_STEPS // max(len(switches), 1), ON_THE_FIRST_SCREEN)
        ids = [trial_id for switch in switches for trial_id in switch.differing_ids[:most]]
        steps = [(trial_id, step(results, trial_id, _LETTERS_IN_A_STEP)) for trial_id in ids]
    scripts, hashes = _scripts()
    start = render(
        "page.html",
        style=Markup(STYLE),
        simulated=simulated_note(results.trials),
        overview=overview(results, decision, switches, found, linked=bool(results.folder)),
        steps=steps,
        differing=sum(len(switch.differing_ids) for switch in switches),
        parts=parts,
        uncharted=len(aliases(results)) - len(aliases(charted)),
        examples=examples,
        models=list(_models(results)),
        data=_data([spec for part in parts for spec in part.specs]),
        hashes=hashes,
    )
    return start.encode() + scripts + b"\n</body>\n</html>\n"


@cache
def _scripts() -> tuple[bytes, list[str]]:
    """Give the page's script elements, and the hashes that allow them. Bytes spare copies of 5 MB."""
    paths = files("plotly") / "package_data" / "plotly.min.js", files(__package__) / "templates" / "page.js"
    # A browser hashes a script after it has made its line ends uniform.
    scripts = [path.read_bytes().replace(b"\r\n", b"\n") for path in paths]
    hashes = [base64.b64encode(hashlib.sha256(script).digest()).decode() for script in scripts]
    return b"".join(b"<script>%s</script>" % script for script in scripts), hashes


def _data(specs: list[Spec]) -> Markup:
    for spec in specs:
        del spec["layout"]["meta"]  # it is for clicks and for notebooks
    text = orjson.dumps({"config": CONFIG, "charts": specs}, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return Markup(text.replace("<", "\\u003c"))  # so nothing can close its element, or open a comment in it


def _models(results: Results) -> Iterator[list[str]]:
    """For each alias: its provider, its API, the id asked for and the ids that answered."""
    columns = ["model", "provider", "dialect", "model_id", "simulated"]
    seen = results.trials[columns].drop_duplicates().fillna("").to_dict("records")
    for alias in aliases(results):
        own = [row for row in seen if row["model"] == alias]
        evidence = "none"
        if own:
            evidence = "simulated" if any(row["simulated"] for row in own) else "live"
        asked = results.run.models.get(alias, {}).get("model", "")
        yield [alias, _all(own, "provider"), _all(own, "dialect"), asked, _all(own, "model_id"), evidence]


def _all(rows: list[dict[Any, Any]], column: str) -> str:
    return ", ".join(sorted({row[column] for row in rows if row[column]}))
