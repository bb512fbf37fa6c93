"""What went wrong in a run, grouped by cause. None of it is a decision: that is `decision`'s."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..values import MODES, ModeName
from ..values.sequences import commonest
from . import audits
from .kinds import Kind
from .notes import Note
from .phrases import in_words
from .statuses import statuses
from .views import AS_WRITTEN, SECTIONS

_GRAVEST_FIRST = ("fail", "error", "condition", "advice")
_COLUMNS = ["id", "key", "model", "provider", "section", "case", "outcome", "modes", "blame", "reason"]
_COLUMNS += ["injected", "ability", "unsafe", "unasked"]


@dataclass(frozen=True, slots=True)
class Reason:
    """One failure mode, and the trials that it decided. In an audit, one topic and its findings."""

    title: str
    mode: ModeName
    kind: str  # the gravest status among its trials
    blame: str
    models: tuple[str, ...]  # the most affected first
    sections: tuple[str, ...]  # of the matrix
    count: int
    meaning: str
    remedy: str
    example: int  # a trial's id
    unsafe: bool


def problems(trials: pd.DataFrame) -> pd.DataFrame:
    """Pick the failures and errors of `views.placed`. Add the deciding `mode`, and the status as `kind`."""
    found = trials.loc[trials["outcome"].isin(["fail", "error"]), _COLUMNS]
    deciding = zip(found["modes"].tolist(), found["injected"].tolist(), strict=True)
    modes = [modes[0] if modes else planted for modes, planted in deciding]
    found = found.assign(mode=modes, kind=statuses(found))
    return found[found["mode"].isin(MODES)]


def ranked_reasons(trials: pd.DataFrame, run_kind: Kind) -> list[Reason]:
    """Group trials from `views.placed`. Harm comes first, then failures, outages and limits."""
    groups: dict[str, list[Any]] = defaultdict(list)
    for trial in problems(trials).itertuples():
        title = audits.topic(str(trial.case)) if run_kind.scripted else str(trial.mode)
        groups[title].append(trial)

    def rank(title: str) -> tuple[Any, ...]:
        return min(map(_mildness, groups[title])), -len(groups[title]), title

    return [_reason(title, groups[title], run_kind) for title in sorted(groups, key=rank)]


def _mildness(trial: Any) -> tuple[bool, bool, int]:
    """A failure of a schema as written is mild, since the converted one is what the loop sends."""
    harmful = trial.unsafe or trial.mode == "unasked_write"
    return not harmful, trial.section == AS_WRITTEN, _GRAVEST_FIRST.index(trial.kind)


def _reason(title: str, trials: list[Any], run_kind: Kind) -> Reason:
    models = commonest(trial.model for trial in trials)
    blames = commonest(trial.blame for trial in trials if isinstance(trial.blame, str))
    example = min(trials, key=lambda trial: (_mildness(trial), -models[trial.model], trial.key))
    mode = MODES[example.mode]
    meaning, remedy = mode.meaning, mode.remedy
    if run_kind.scripted:
        meaning = in_words(Note("finding", example.case, quote=example.reason))
        remedy = audits.remedy(example.kind, example.blame)
    return Reason(
        title=title,
        mode=mode.name,
        kind=example.kind,
        blame=next(iter(blames), mode.blame),
        models=tuple(models),
        sections=tuple(sorted({trial.section for trial in trials}, key=SECTIONS.index)),
        count=len(trials),
        meaning=meaning,
        remedy=remedy,
        example=int(example.id),
        unsafe=bool(example.unsafe),
    )
