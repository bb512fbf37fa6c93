"""The verdict on one route through an audited gateway. One loss is enough, and no policy applies."""

from typing import Literal

import pandas as pd

from . import audits
from .notes import Note, Share, unfinished
from .results import Results
from .statuses import statuses
from .verdicts import Standing, Verdict


def route_verdict(model: str, results: Results) -> Verdict:
    run, probes = results.run, results.trials[results.trials["model"] == model]
    status = statuses(probes)
    lost = _notes("finding", probes[status == "fail"])
    limits = _notes("limit", probes[status == "condition"])
    unrated = probes[status == "error"]
    if run.stopped:  # the note on the stop already says what the last probe met
        unrated = unrated[~_ended_the_audit(unrated)]
    doubts = [*unfinished(run, len(results.trials)), *_notes("finding", unrated)]

    intact = int((status == "pass").sum())
    standing: Standing = "go with conditions" if limits else "go"
    if lost:
        standing = "no-go"
    elif doubts or not intact:
        standing = "clean" if intact else "unrated"
    reasons = (Note("probes", quote=audits.counts(probes)), *lost, *doubts)
    return Verdict(model, None, standing, reasons, tuple(limits), passed=Share(intact, intact + len(lost)))


def _ended_the_audit(unrated: pd.DataFrame) -> "pd.Series[bool]":
    """Tell which probes did not reach the simulator, as `audit.probe.Stop` records it.

    That is a route's first probe, or a later one that is unreachable although the network is not to blame.
    """
    unreachable = unrated["modes"].map(lambda modes: "unreachable" in modes).astype(bool)
    return (unrated["case"] == "reaches_upstream") | (unreachable & (unrated["blame"] == "endpoint"))


def _notes(kind: Literal["finding", "limit"], probes: pd.DataFrame) -> list[Note]:
    ordered = probes.sort_values("case")
    return [Note(kind, case, quote=why) for case, why in zip(ordered["case"], ordered["reason"], strict=True)]
