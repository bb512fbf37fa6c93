"""What goes with a decision: its headline, the counts, and lint's findings."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..values.wording import counted
from .kinds import kind_of
from .results import Results
from .verdicts import Decision, Verdict

_LEVELS = ("impossible", "loss", "converted")  # the worst first


class LintNote(NamedTuple):
    """One finding of lint, wherever it occurs."""

    message: str
    fix: str
    tools: list[str]
    models: list[str]


def headline(results: Results, decision: Decision) -> str:
    """Sum the verdicts up in one line that claims no more than they do."""
    models = [each for each in decision.verdicts if each.source is None]
    if not any(each.standing not in ("unrated", "logged outages") for each in decision.verdicts):
        return "No decision: no pass rate could be measured"
    if kind_of(results.run).logged:
        passed = int((results.rated["outcome"] == "pass").sum())
        return f"{passed:,} of {counted(len(results.rated), 'logged request')} passed every check"
    if kind_of(results.run).scripted:
        return f"{_some(_cleared(models), len(models), 'route')} passed the gateway audit"
    if models:
        return _on_models(models)
    # A handoff from a model to itself is a control, and no way to fail over.
    directions = [each for each in decision.verdicts if each.source != each.model] or decision.verdicts
    return f"{_some(_cleared(directions), len(directions), 'failover direction')} passed"


def lint_notes(results: Results) -> list[LintNote]:
    """List what conversion found in the tools for the run's models, the worst first."""
    places: dict[tuple[int, str, str], list[tuple[str, str]]] = defaultdict(list)
    for model, findings in results.run.findings.items():
        for each in findings:
            if each["level"] in _LEVELS:
                key = _LEVELS.index(each["level"]), each.get("message", ""), each.get("fix", "")
                places[key].append((each["tool"], model))
    notes = []
    for key in sorted(places, key=lambda key: (key[0], -len(places[key]), key)):
        tools = sorted({tool for tool, _ in places[key] if tool})
        notes.append(LintNote(*key[1:], tools, list(dict.fromkeys(model for _, model in places[key]))))
    return notes


def _on_models(verdicts: Sequence[Verdict]) -> str:
    cleared, total = [each for each in verdicts if each.cleared], len(verdicts)
    if cleared:
        some = _some(len(cleared), total, "model")
        if all(each.coverage and each.coverage.behaviour for each in cleared):
            return f"{some} passed on your own cases or logs"
        return (
            f"{some} {'is' if len(cleared) == 1 else 'are'} compatible with these tools; behaviour not tested"
        )
    if all(each.decision == "no-go" for each in verdicts):
        return "The model is a no-go" if total == 1 else "Every model is a no-go"
    return "The model is not cleared yet" if total == 1 else "No model is cleared yet"


def _cleared(verdicts: Sequence[Verdict]) -> int:
    return sum(each.cleared for each in verdicts)


def _some(number: int, total: int, noun: str) -> str:
    if not number:
        return f"No {noun}"
    if total == 1:
        return f"The {noun}"
    return f"{number} of {total} {noun}s"
