"""From a run's trials to go, go with conditions, no-go or undecided."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..cases import REPLAY
from ..loading.files import check
from ..matrix.policy import Policy
from ..matrix.replay.evidence import ReplayEvidence
from ..matrix.stopping import Terms, is_harmful
from ..values import Row, Run, distinct
from . import conditions
from .counting import Counted, count, rows_of
from .coverage import coverage_of
from .findings import Findings, cell_findings, harm_in
from .kinds import kind_of
from .notes import Note, Share, failures_in, unfinished
from .replays import replay_findings, replayed
from .results import Results
from .routes import route_verdict
from .summary import aliases
from .verdicts import Coverage, Decision, Standing, Verdict

Subject = tuple[str, str | None]  # a model, and for a handoff the alias that it took over from


def decide(results: Results) -> Decision:
    """Give a verdict for each model, then one for each failover direction that was tried."""
    run, trials = results.run, results.trials
    complete = not run.stopped and bool(trials["outcome"].isin(["pass", "fail"]).any())
    if kind_of(run).scripted:
        return Decision([route_verdict(model, results) for model in aliases(results)], complete)
    judge = _Judge(run, rows_of(trials))
    verdicts = [judge.verdict(model, source) for model, source in judge.subjects()]
    unusable = {each.model for each in verdicts if each.source is None and each.decision == "no-go"}
    return Decision([_into_no_go(v) if v.source and v.model in unusable else v for v in verdicts], complete)


def _into_no_go(direction: Verdict) -> Verdict:
    """Make a failover direction a no-go, because the model that it leads to is one."""
    own = direction.reason_notes if direction.decision == "no-go" else ()
    return replace(direction, standing="no-go", reason_notes=(Note("target_is_no_go", direction.model), *own))


@dataclass(frozen=True)
class _Evidence:
    """The trials behind one verdict, counted."""

    model: str
    source: str | None
    rows: list[Row]
    cells: list[Counted]
    replays: list[ReplayEvidence]  # one for each way of sending
    coverage: Coverage | None

    @cached_property
    def deciding(self) -> list[Counted]:
        """The cells that are not waived, and have no converted twin."""
        cells = [each for each in self.cells if not (each.twin or each.cell.waiver)]
        if self.source:  # a handoff's probe only shows what a naive client would meet
            return [each for each in cells if not each.cell.ability]
        return cells

    @cached_property
    def failures(self) -> Share:
        rated = [row for each in self.deciding for row in each.rated_rows]
        return failures_in([*rated, *(row for replay in self.replays for row in replay.rows)])


class _Judge:
    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        self._run, self._trials = run, len(rows)
        self._policy = check(Policy, run.policy)
        self._baseline: str | None = run.settings.get("baseline")
        self._sequential = bool(run.settings.get("sequential"))
        self._rows: dict[Subject, list[Row]] = defaultdict(list)
        for row in rows:
            self._rows[row.model, row.source].append(row)
        self._total_cells = run.settings.get("cells") or len({(row.model, row.case) for row in rows})

    def subjects(self) -> list[Subject]:
        run = self._run
        found = set(self._rows)
        if not found or any(source is None for _, source in found):  # handoffs alone say nothing of a model
            found |= {(model, None) for model in run.models}
        if self._baseline not in run.settings.get("candidates", ()):
            found.discard((self._baseline or "", None))
        place = {model: number for number, model in enumerate(run.models)}
        return sorted(found, key=lambda pair: (pair[1] or "", place.get(pair[0], 0), pair[0]))

    def verdict(self, model: str, source: str | None) -> Verdict:
        evidence = self._evidence(model, source)
        parts = [
            self._overall(evidence),
            cell_findings(evidence.deciding, sequential=self._sequential),
            *(replay_findings(replay, self._baseline) for replay in evidence.replays),
        ]
        standing, reasons = self._weigh(parts, evidence)
        limits = distinct(note for part in parts for note in part.conditions)
        failures = evidence.failures
        return Verdict(
            model,
            source,
            standing="go with conditions" if standing == "go" and limits else standing,
            reason_notes=distinct(reasons),
            condition_notes=limits,
            advice_notes=distinct(note for part in parts for note in part.advice),
            coverage=evidence.coverage,
            passed=Share(failures.of - failures.count, failures.of),
            replayed=replayed(evidence.replays, self._baseline) if evidence.replays else None,
        )

    def _evidence(self, model: str, source: str | None) -> _Evidence:
        run, rows = self._run, self._rows[model, source]
        terms = Terms(self._policy, model, self._total_cells, run.settings.get("passes", 1), self._sequential)
        cells = count([row for row in rows if row.suite != REPLAY], terms)
        coverage = None if source or kind_of(run).logged else coverage_of(rows, run)
        return _Evidence(model, source, rows, cells, self._replays(rows, terms), coverage)

    def _weigh(self, parts: list[Findings], evidence: _Evidence) -> tuple[Standing, list[Note]]:
        """Give the standing and its reasons. Anything against comes first, then any doubt."""
        failures = evidence.failures
        against = [note for part in parts for note in part.against]
        doubts = [note for part in parts for note in part.doubts] or list(self._untested(evidence))
        if kind_of(self._run).logged:
            logged: Standing = "logged passes" if failures.of else "logged outages"
            return "logged failures" if failures.count else logged, [*against, Note("log_clears_nobody")]
        if against:
            differing = [note for note in doubts if note.kind in ("unexplained_writes", "differing_step")]
            return "no-go", [*against, *differing]
        if not doubts:
            support = [note for part in parts for note in part.support]
            if not evidence.replays:  # a replay's support has its own counts
                support.insert(0, Note("enough", share=failures))
            return "go", support
        if not failures.of:
            return "unrated", doubts
        return "doubtful" if failures.count else "clean", doubts

    def _replays(self, rows: Sequence[Row], terms: Terms) -> list[ReplayEvidence]:
        """Weigh each way of sending apart. Schemas as written count only when they are the only way."""
        own = _by_way([row for row in rows if row.suite == REPLAY])
        theirs = _by_way(
            [row for row in self._rows.get((self._baseline or "", None), []) if row.suite == REPLAY]
        )
        in_log = self._run.settings.get("log", {}).get("steps", {})
        return [
            ReplayEvidence(found, theirs.get((stream, schemas), []), in_log, terms.policy, terms.total_cells)
            for (stream, schemas), found in sorted(own.items())
            if schemas == "converted" or (stream, "converted") not in own
        ]

    def _overall(self, evidence: _Evidence) -> Findings:
        """Find what does not depend on any rate."""
        rows, cells, coverage = evidence.rows, evidence.cells, evidence.coverage
        waived = {each.cell.key.case for each in cells if each.cell.waiver}
        harmful = [row for row in rows if is_harmful(row) and (row.unsafe or row.case not in waived)]
        excused = [row for row in rows if row.suite != REPLAY and (row.case in waived or not is_harmful(row))]
        lint = [] if evidence.source else self._run.findings.get(evidence.model, [])

        found = Findings()
        found.against += harm_in(harmful)
        if evidence.model not in self._run.settings.get("finished", ()):
            found.doubts += unfinished(self._run, self._trials)
        found.conditions += conditions.unasked_writes(excused)
        found.conditions += conditions.doubtful_writes(rows)
        found.conditions += conditions.conditions(cells, lint, self._policy.require)
        if coverage and coverage.tried:
            found.conditions += conditions.untried(coverage)
        found.conditions += conditions.deviations(rows)
        found.advice += conditions.advice(rows)
        return found

    def _untested(self, evidence: _Evidence) -> Iterator[Note]:
        """Find what keeps a model from a go although nothing failed."""
        cells, replays, coverage = evidence.cells, evidence.replays, evidence.coverage
        probed = {row.ability for each in cells for row in each.rows if row.rated}
        if not (cells or replays):
            yield Note("nothing_rated")
        elif not replays and not any(each.rated_rows or each.cell.waiver for each in cells):
            yield Note("only_probes")
        elif coverage and not coverage.tried:
            yield Note("no_tool_tried")
            yield from conditions.untried(coverage)
        elif coverage and (missing := [name for name in self._policy.require if name not in probed]):
            yield Note("requirement_untested", names=tuple(missing))


def _by_way(rows: Sequence[Row]) -> dict[tuple[bool, str], list[Row]]:
    found: dict[tuple[bool, str], list[Row]] = defaultdict(list)
    for row in rows:
        found[row.stream, row.schemas].append(row)
    return found
