"""Logs hold customers' words. Unless a run has `show_text`, they stay in the store's evidence."""

from collections.abc import Sequence

from ..cases import suite_of
from ..matrix.store import Columns
from ..values import MODES, ModeName, Run
from .kinds import kind_of

_HOW_TO_SEE = "The details may quote the log, so only toolmatrix report --show-text shows them."


def hides_text(run: Run, suite: str) -> bool:
    quotes_logs = kind_of(run).logged or suite_of(suite).quotes_logs
    return quotes_logs and not run.settings.get("show_text")


def without_quotes(trials: Columns, run: Run) -> Columns:
    """Replace each `reason` that could quote a log, such as an endpoint's echo of the request."""
    hidden = {suite for suite in set(trials["suite"]) if hides_text(run, suite)}
    rows = zip(trials["suite"], trials["outcome"], trials["modes"], trials["reason"], strict=True)
    reasons = [
        _plain_reason(run, outcome, modes, reason) if suite in hidden else reason
        for suite, outcome, modes, reason in rows
    ]
    return trials | {"reason": reasons}


def _plain_reason(run: Run, outcome: str, modes: Sequence[ModeName], reason: str) -> str:
    if not reason or outcome in ("pass", "skip"):
        return reason
    if kind_of(run).logged:  # imports by the first release quoted values in their reasons
        return MODES[modes[0]].meaning if modes and modes[0] in MODES else _HOW_TO_SEE
    # A replay words its own failures without values, but an outage quotes the endpoint.
    return reason if outcome == "fail" else _HOW_TO_SEE
