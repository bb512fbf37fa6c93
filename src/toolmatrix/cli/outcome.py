"""How a command that made results ends: the decision, the matrix, the files and the exit code."""

from pathlib import Path

from ..reading.decision import decide
from ..reading.results import Results
from ..reading.summary import matrix_text
from ..report import write_report
from ..report.ci import junit_xml, markdown_summary
from ..values import InputError
from .terminal import note, say


def conclude(results: Results, *, gate: bool, junit: Path | None = None, summary: Path | None = None) -> int:
    decision = decide(results)
    say(f"{decision}\n\n{matrix_text(results)}")
    for path, render in ((junit, junit_xml), (summary, markdown_summary)):
        if path:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(render(results), encoding="utf-8")
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    note(f"\nThe trials are in {results.folder}, and the report is {write_report(results)}")
    if results.run.stopped:
        note(f"{results.run.stopped} Go on with --resume.")
    if gate:
        return decision.exit_code
    outcomes = set(results.trials["outcome"]) - {"skip"}
    return 3 if outcomes == {"error"} or results.run.stopped else 0
