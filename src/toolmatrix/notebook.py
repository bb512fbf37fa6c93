"""What the notebooks share: a plan from their parameters, one exchange to read, and the last word."""

import asyncio
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from IPython.display import display

from .cases import make_cases, sample_tools
from .matrix.plan import OPTIONS, Plan
from .matrix.resuming import own_plan
from .reading.decision import decide
from .reading.results import Results
from .reading.summary import matrix_text
from .report import trial_html, write_report
from .report.page import FILE_NAME
from .values import ToolmatrixError
from .values.text import visible
from .widgets import Workbench
from .widgets.kernel import attended
from .widgets.memory import Memory
from .widgets.one_off import play_once
from .widgets.own_plans import is_in

BLOCKING_SECONDS = 3.0  # the longest that a cell may block the Stop button during a paid run

_panel: Workbench | None = None  # one for each kernel, so that a run never loses its Stop button


class StillRunning(ToolmatrixError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [str(self)]


def parameters(variables: Mapping[str, Any]) -> SimpleNamespace:
    """Read the variables that are named like run options. papermill hands `false` and `none` over as text."""
    given = {name: variables[name] for name in OPTIONS if name in variables}
    for name, value in given.items():
        blank = isinstance(value, str) and value.lower() == "none" and not OPTIONS[name].unlimited
        given[name] = OPTIONS[name].tidy(name, None if blank else value)
    return SimpleNamespace(**given)


def make_plan(variables: Mapping[str, Any]) -> Plan:
    """Make a plan from a notebook's parameters.

    Unlike on the command line, a toolmatrix.yaml that merely lies in the folder never picks the models.
    """
    plan = own_plan(Plan(**vars(parameters(variables))))
    return plan if plan.models or plan.config else plan.but(models="sim")


def workbench(plan: Plan) -> Workbench:
    """Open the panel. For the same parameters it keeps its picks, through Run All and through a restart."""
    global _panel
    if not _panel:
        _panel = Workbench(plan, Memory() if attended() else None)
    elif _panel.given != plan:
        _panel.reset(plan)
    return _panel


async def results_when_done(panel: Workbench) -> Results:
    """Give results for what is picked. While a cell awaits them, the kernel still answers the panel's clicks.

    A batch always measures afresh. By hand, a plan that has been run is not paid for again.
    """
    if not attended():
        return results_of(panel)
    panel.ensure_started(_announce)
    try:
        while panel.progress:
            await asyncio.sleep(0.1)
    except (asyncio.CancelledError, KeyboardInterrupt):
        panel.stop()
        raise
    return panel.wait()


def results_of(panel: Workbench) -> Results:
    """Wait for results, as `results_when_done` does, but without `await`.

    No click is answered meanwhile, not even Stop. So a long paid run raises, and goes on in the panel.
    """
    from .api import run  # imported late, so that the panel opens before the HTTP client has loaded

    if not attended():
        panel.results = results = run(panel.plan)
        return results
    panel.ensure_started(_announce)
    deadline = time.monotonic() + BLOCKING_SECONDS
    while panel.progress and not all(model.simulated for model in panel.plan.aliases):
        if time.monotonic() > deadline:
            raise StillRunning("The run goes on in the panel. When it has ended, run this cell again.")
        time.sleep(0.1)
    return panel.wait()


def show_html(html: str, text: str) -> None:
    """Show HTML. `text` stands in for it where there is no browser."""
    display({"text/html": html, "text/plain": text}, raw=True)  # type: ignore[no-untyped-call]


def show_trial(results: Results, trial_id: int, *, show_text: bool = False) -> None:
    """Show a transcript. A logged conversation is quoted only with `show_text`, here or in the run."""
    show_html(trial_html(results, trial_id, show_text=show_text), "<one exchange>")


def show_one_exchange(plan: Plan) -> None:
    """Play one ordinary case on a simulated model, which costs nothing, and show its transcript."""
    cases = make_cases("core", plan.catalogue, sample_tools(plan.catalogue, 1))
    case = next((case for case in cases if case.expect and not case.skip), cases[0])
    with TemporaryDirectory() as folder:
        results = play_once(plan.but(models="sim/openai-chat"), case, folder)
        show_trial(results, results.trials["id"].iloc[0])


def print_decision(results: Results) -> None:
    print(visible(f"{decide(results)}\n\n{matrix_text(results)}"))


def conclude(results: Results, plan: Plan) -> None:
    """Fail, and papermill with it, where `toolmatrix run` would not exit with 0.

    A run writes its own report. One is written here only if the plan's folder has none.
    """
    if is_in(results, plan.out) and not (Path(plan.out).expanduser() / FILE_NAME).exists():
        write_report(results)
    decision = decide(results)
    if decision.exit_status(gate=plan.gate) == 0:
        return
    if plan.gate:
        raise ToolmatrixError(f"The gate did not pass: {decision.outcome}.\n{decision}")
    if not results.run.stopped:
        raise ToolmatrixError("Every trial was an outage or a skip, so nothing was measured.")
    if not attended():
        raise ToolmatrixError(f"{results.run.stopped} Go on with `-p resume true`.")


def _announce(estimate: str) -> None:
    print(visible(estimate), file=sys.stderr, flush=True)
