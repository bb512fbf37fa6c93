"""The first screen: the decision, the main reasons, and what to change. It derives no decision of its own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from markupsafe import Markup

from ..reading.decision import decide
from ..reading.kinds import kind_of
from ..reading.problems import Reason
from ..reading.results import Results
from ..reading.summary import reasons, simulated_note
from ..reading.telling import headline, lint_notes
from ..reading.verdicts import STANDINGS, Decision, Look, Standing, Verdict
from ..values import Run
from ..values.wording import counted, listed
from .markup import STYLE, render
from .replays import Switch, switch_of

_BLAMES = {
    "schema": "the tool's schema",
    "model": "the model",
    "endpoint": "the provider or gateway",
    "loop": "the calling code",
    "network": "the network",
}


class _Group(NamedTuple):
    look: Look
    scope: str
    verdicts: list[Verdict]


def summary_html(results: Results) -> str:
    """Show the decision and its three main reasons, as HTML that brings its own style."""
    decision = decide(results)
    return STYLE + str(overview(results, decision, switches_in(results, decision), reasons(results, None)))


def switches_in(results: Results, decision: Decision) -> list[Switch]:
    return [switch_of(results, each, each.replayed) for each in decision.verdicts if each.replayed]


def overview(
    results: Results, decision: Decision, switches: list[Switch], found: list[Reason], *, linked: bool = False
) -> Markup:
    """Render the first screen. `linked` leads each reason and difference to its place further down."""
    run, verdicts = results.run, decision.verdicts
    judged = {each.model for each in verdicts}
    if unjudged := set(results.trials["model"].unique()) - judged:  # the baseline is not what is to change
        trials = results.trials[~results.trials["model"].isin(unjudged)]
        found = reasons(replace(results, trials=trials), None)
    return render(
        "overview.html",
        headline=headline(results, decision),
        facts=_facts(results),
        simulated=simulated_note(results.trials),
        stopped=run.stopped,
        kind=kind_of(run),
        switches=switches,
        alone=len(verdicts) == len(switches) == 1,
        groups=_grouped(each for each in verdicts if not (each.source or each.replayed)),
        directions=_grouped(each for each in verdicts if each.source not in (None, each.model)),
        controls=_grouped(each for each in verdicts if each.source == each.model),
        reasons=found,
        lint=lint_notes(results),
        rated=len(results.rated),
        blames=_BLAMES,
        looks=STANDINGS,
        linked=linked,
    )


def _grouped(verdicts: Iterable[Verdict]) -> list[_Group]:
    """Put verdicts with the same standing and scope under one heading."""
    alike: dict[tuple[Standing, str], list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        alike[verdict.standing, verdict.scope].append(verdict)
    order = sorted(alike, key=lambda key: list(STANDINGS).index(key[0]))
    return [_Group(STANDINGS[standing], scope, alike[standing, scope]) for standing, scope in order]


def _facts(results: Results) -> list[str]:
    run = results.run
    facts = [_date(run), _evidence(results), str(results), _tools(run)]
    facts += [f"{name} {version}" for name, version in run.versions.items()]
    return [fact for fact in facts if fact]


def _evidence(results: Results) -> str:
    """Name the source of the trials. Their count says by itself if they are simulated."""
    kind = kind_of(results.run)
    simulated = results.trials["simulated"].any() and not kind.scripted
    return "" if simulated or results.trials.empty else kind.evidence


def _date(run: Run) -> str:
    if not run.started:
        return ""
    moment = datetime.fromisoformat(run.started)
    return f"{moment.day} {moment:%B %Y, %H:%M} UTC"


def _tools(run: Run) -> str:
    if run.sampled and len(run.sampled) < len(run.tools):
        return f"{counted(len(run.tools), 'tool')}, with cases for {listed(run.sampled, 5)}"
    return f"{counted(len(run.tools), 'tool')}: {listed(list(run.tools))}" if run.tools else ""
