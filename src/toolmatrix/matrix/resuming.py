"""A run keeps its own plan, so that it can be resumed without the flags or picks that began it.

Tools are kept whole, since a stored run must never start an MCP server or import a module. Models are kept
by name and looked up again, since a store from elsewhere must not say where a key is sent.
"""

from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from ..config.redaction import MARK
from ..values import Case, InputError, Json, Model, Run, Tool
from ..values.wording import listed
from .plan import DEFAULTS, OPTIONS, Plan
from .store import Reader, revive

# Three of the keys of `Run.parts`. They are stored, and shown where a plan has changed.
TOOLS, SUITES, CASES = "the tools", "the suites", "the cases"

_NOT_KEPT = ("out", "resume", "run_id")
_CASE_FIELDS = [each.name for each in fields(Case) if each.compare]


def snapshot(plan: Plan) -> Json:
    """Write the plan as JSON data."""
    kept = {
        name: _plain(getattr(plan, name)) for name in OPTIONS if name not in (*_NOT_KEPT, "tools", "cases")
    }
    kept["models"] = [model.alias for model in plan.aliases]
    kept["tools"] = [asdict(tool) for tool in plan.catalogue] if plan.tools else []
    if isinstance(plan.cases, str | Path):
        kept["cases"] = str(plan.cases)
    else:
        kept["cases"] = [{name: getattr(case, name) for name in _CASE_FIELDS} for case in plan.own_cases]
    return kept


def plan_of(run: Run, out: str | Path, known: Iterable[Model] = ()) -> Plan:
    """Give the plan that resumes a stored run. `known` adds models that no config holds."""
    if not run.plan:
        raise InputError(f"Run {run.id} in {out} was stored without its plan, so it cannot be resumed.")
    by_alias = {model.alias: model for model in known}
    given = {name: value for name, value in run.plan.items() if name in OPTIONS and name not in _NOT_KEPT}
    given["tools"] = [revive(Tool, tool) for tool in given["tools"]]
    given["models"] = [by_alias.get(alias, alias) for alias in given["models"]]
    given["baseline"] = by_alias.get(given["baseline"], given["baseline"])
    if isinstance(given["cases"], list):
        given["cases"] = [revive(Case, case) for case in given["cases"]]
    return Plan(**given, out=out, resume=True, run_id=run.id)


def stored_runs(out: str | Path) -> list[Run]:
    """List a folder's matrix runs, oldest first."""
    reader = Reader(out)
    return [run for run in reader.runs() if run.kind == "matrix"] if reader.path.exists() else []


def own_plan(plan: Plan) -> Plan:
    """Where a plan says nothing but "resume", take the stored run's. Any other stays as it is."""
    if plan.run_id and not plan.resume:
        raise InputError("run_id says which run to resume, so turn resume on as well.")
    changed = {name: getattr(plan, name) for name in OPTIONS if getattr(plan, name) != DEFAULTS[name]}
    if not plan.resume or any(OPTIONS[name].changes_trials for name in changed.keys() - {"config"}):
        return plan
    runs = _eligible(plan)
    return plan_of(_likeliest(runs), plan.out).but(**changed) if runs else plan


def run_to_resume(plan: Plan, described: Run) -> Run | None:
    """Find the stored run of this very plan. None if the folder has no run at all."""
    runs = _eligible(plan)
    if same := [run for run in runs if run.fingerprint == described.fingerprint]:
        return _likeliest(same)
    if not runs:
        return None
    run = _likeliest(runs)
    if MARK in repr([plan.catalogue, plan.own_cases]):
        raise InputError(
            f"Cannot resume run {run.id} in {plan.out} from its stored plan: text that looked like a secret "
            "was removed from its tools or cases. Resume it with the options that it began with."
        )
    raise InputError(
        f"Cannot resume run {run.id} in {plan.out}: the plan changed since it began, in "
        f"{_changes(run, described)}. Give what it began with, or start a new run."
    )


def _eligible(plan: Plan) -> list[Run]:
    runs = [run for run in stored_runs(plan.out) if plan.run_id in (None, run.id)]
    if plan.run_id and not runs:
        raise InputError(f"{plan.out} has no run {plan.run_id} that could be resumed.")
    return runs


def _likeliest(runs: list[Run]) -> Run:
    """Pick the latest unfinished run, or else the latest, whose outages can be tried again."""
    return max(runs, key=lambda run: (bool(run.stopped), run.id))


def _changes(before: Run, now: Run) -> str:
    if not before.parts:
        return "the version of toolmatrix"
    changed = [name for name, value in now.parts.items() if before.parts.get(name, value) != value]
    if TOOLS in changed or SUITES in changed:  # generated cases follow from these
        changed = [name for name in changed if name != CASES]
    return listed(changed, 6)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, Model):
        return value.alias
    return str(value) if isinstance(value, Path) else value
