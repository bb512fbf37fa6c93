"""How a command that made results ends: the decision, the matrix, the files and the exit code."""

from collections.abc import Iterator
from pathlib import Path

from ..loading.writing import write_file
from ..reading.decision import decide
from ..reading.results import Results
from ..reading.running_costs import running_costs
from ..reading.summary import matrix_text, reasons_text
from ..reading.views import is_about_keywords
from ..report import write_report
from ..report.ci import junit_xml, markdown_summary
from .terminal import note, say


def conclude(results: Results, *, gate: bool, junit: Path | None = None, summary: Path | None = None) -> int:
    decision = decide(results)
    costs = [running_costs(results, each.model) for each in decision.verdicts if each.replayed]
    parts = [decision, *costs, matrix_text(results), "\n".join(_conversion(results)), reasons_text(results)]
    say("\n\n".join(str(part) for part in parts if part))
    if (results.trials["outcome"] == "error").any():
        note("--resume tries the unrated trials again.")
    note(f"\nThe trials are in {results.folder}, and the report is {write_report(results)}")
    for path, render in ((junit, junit_xml), (summary, markdown_summary)):
        if path:
            write_file(path, render(results))
    if results.run.stopped:
        note(f"{results.run.stopped} Go on with --resume, and a higher --budget if it ran out.")
    return decision.exit_status(gate=gate)


def _conversion(results: Results) -> Iterator[str]:
    """Sum up what conversion gains, where schemas were sent in both forms."""
    if results.run.settings.get("schemas") != "both":
        return
    rated = results.rated[~is_about_keywords(results.rated)]
    passed = (rated["outcome"] == "pass").groupby([rated["model"], rated["schemas"]], observed=True)
    for model in results.run.models:
        scores = [f"{each.sum()} of {len(each)} {form}" for (alias, form), each in passed if alias == model]
        if scores:
            yield f"{model} passed {' and '.join(scores)}."
