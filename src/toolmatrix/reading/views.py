"""Where each trial is shown: in which cell of the matrix, and under which tool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ..cases import SUITES, suite_of
from ..cases.abilities import UNCHANGED_HISTORY
from .results import Results

CELL = ["suite", "case", "model"]
STEP = ["conversation", "step", "repeat", "stream", "schemas"]  # one replayed step, sent in one way
NO_TOOL = "(no tool)"

CALLS = "Tool calls"
ABILITIES = "Abilities"
GUARDS = "Guard checks"
AS_WRITTEN = "Schemas as written"
HANDOFFS = "Failing over"
NAIVE_HANDOFFS = "With the history unchanged"


def _own_sections(evidence: str) -> Iterator[str]:
    return (suite.section for suite in SUITES.values() if suite.section and suite.evidence == evidence)


# In the order in which they are shown.
SECTIONS = (
    *_own_sections("behaviour"),
    CALLS,
    ABILITIES,
    GUARDS,
    *_own_sections("wire"),
    AS_WRITTEN,
    HANDOFFS,
    NAIVE_HANDOFFS,
)


class _Key(NamedTuple):
    suite: str
    case: str
    source: str
    ability: str
    injected: str
    twin: bool  # sent as written, beside a converted one


def placed(results: Results) -> pd.DataFrame:
    """Give every trial a `section` of the matrix, and in `case` the name of its row.

    That is the case's own name, except for a handoff, and for a schema as written beside a converted one.
    """
    trials = results.trials
    facts = trials[["suite", "case", "source", "ability", "injected"]].assign(twin=_is_twin(results))
    # Many trials share these facts, so each distinct set of them is placed once.
    groups = facts.groupby(list(facts), dropna=False, sort=False).ngroup()
    distinct = facts[~groups.duplicated()].fillna("")
    keys = list(map(_Key, *(distinct[name].tolist() for name in _Key._fields)))
    # A whole row is a probe, or a guard check, if any of its trials is one.
    usual = {(key.suite, key.case): ABILITIES for key in keys if key.ability}
    usual |= {(key.suite, key.case): GUARDS for key in keys if key.injected}
    places = [_place(key, usual.get((key.suite, key.case), CALLS)) for key in keys]
    table = pd.DataFrame(places, groups.unique(), columns=["section", "case"], dtype="str")
    table = table.loc[groups].set_axis(trials.index)
    return trials.assign(
        section=table["section"],
        case=table["case"],
        # A handoff plants a rejected call only to get it into the history, which makes it no guard check.
        injected=trials["injected"].where(trials["source"].isna()),
    )


def cell_trials(results: Results, suite: str, case: str, model: str) -> pd.DataFrame:
    """Find the trials behind one cell of the matrix."""
    return results.trials[(placed(results)[CELL] == [suite, case, model]).all(axis="columns")]


def ordinary_trials(results: Results) -> pd.DataFrame:
    """Leave out probes, planted faults, handoffs, and schemas as written beside converted ones."""
    trials = results.trials
    apart = trials[["injected", "ability", "source"]].notna().any(axis="columns") | _is_twin(results)
    return trials[~apart & ~is_about_keywords(trials)]


def is_about_keywords(trials: pd.DataFrame) -> "pd.Series[bool]":
    """Tell which trials test a feature of JSON Schema, and so say nothing about the user's tools."""
    return trials["suite"].isin([name for name, suite in SUITES.items() if suite.tests_keywords])


def under_tools(results: Results) -> pd.DataFrame:
    """Give the ordinary trials, each with the `tool` that it says most about."""
    trials = ordinary_trials(results)
    columns = trials["unasked"].tolist(), trials["tool"].fillna("").tolist(), trials["asked"].tolist()
    tools = list(map(_main_tool, *columns))
    return trials.assign(tool=pd.Series(tools, trials.index, dtype="str"))


def tool_trials(results: Results, tool: str, model: str) -> pd.DataFrame:
    """Find the trials behind one cell of the view by tool."""
    trials = under_tools(results)
    return results.trials.loc[trials.index[(trials["tool"] == tool) & (trials["model"] == model)]]


def same_step(results: Results, trial_id: int) -> pd.DataFrame:
    """Find every model's trial on the step that this trial replayed."""
    trials = results.trials
    return trials.merge(trials.loc[trials["id"] == trial_id, STEP])


def _main_tool(unasked: Sequence[str], tool: str, asked: Sequence[str]) -> str:
    if unasked:
        return unasked[0]
    return tool or (asked[0] if asked else NO_TOOL)


def _place(key: _Key, usual_section: str) -> tuple[str, str]:
    """Name a trial's section and row."""
    if key.source and key.ability == UNCHANGED_HISTORY:
        section, row = NAIVE_HANDOFFS, f"from {key.source}, unchanged"
    elif key.source:
        section, row = HANDOFFS, f"from {key.source}"
    else:
        section, row = suite_of(key.suite).section or usual_section, key.case
    return (AS_WRITTEN, f"{row}, as written") if key.twin else (section, row)


def _is_twin(results: Results) -> "pd.Series[bool]":
    trials = results.trials
    both = results.run.settings.get("schemas") == "both"
    return (trials["schemas"] == "as-written") & ~is_about_keywords(trials) & both
