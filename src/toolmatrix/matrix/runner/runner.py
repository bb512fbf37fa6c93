"""Run a matrix. Each model has a lane of its own, so a slow or limited one never holds back the others."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

from ...cases import REPLAY
from ...cases.handoffs import HANDOFF
from ...config import redactor_for
from ...loop.transport import Transport
from ...simulator import start_shared
from ...values import MODES, Case, Evidence, Row, Run, ToolmatrixError, Trial, is_outage
from ..cells import Matrix
from ..handoff import Handoff
from ..judging import Judgement
from ..replay.play import Replay
from ..resuming import run_to_resume
from ..sampling import Draw, Sampler
from ..store import Store
from ..trial import Job, Play
from .budget import Budget
from .health import FIRST_TRIALS, Health, gives_nothing
from .recorder import Recorder

Listener = Callable[[Trial | None], object]  # None stands for a trial stored before a resume

VARIANTS = 32  # of a generated case, after which its words and values come round again
_PLAYS: dict[str, type[Play]] = {HANDOFF: Handoff, REPLAY: Replay}

_Taken = tuple[Sampler, Draw]


@dataclass(slots=True)
class _Lane:
    """One model's trials."""

    alias: str
    samplers: list[Sampler]
    health: Health
    running: int = 0


class Runner:
    def __init__(self, matrix: Matrix, listener: Listener | None = None) -> None:
        matrix.check()
        self.matrix, self.plan, self.listener = matrix, matrix.plan, listener
        self.run = matrix.describe()
        self._transport = Transport()
        self._health = {alias: Health(model, self._transport) for alias, model in matrix.models.items()}
        self._budget = Budget(matrix)
        self._stopped = ""
        self._cut_short: set[str] = set()  # the aliases that the budget kept from finishing
        self._variants: dict[tuple[int, int], Case] = {}
        # Several candidates may need the same trial of the baseline, which is paid for once.
        self._baseline_trials: dict[str, asyncio.Task[Row | None]] = {}
        self._baseline_room = asyncio.Semaphore(self.plan.concurrency)

    async def execute(self) -> Run:
        """Run to the end. Cancelling it keeps every finished trial."""
        models = self.matrix.models.values()
        if any(model.simulated for model in models):
            start_shared()
        resumed = run_to_resume(self.plan, self.run) if self.plan.resume else None
        with Store(self.plan.out, redactor_for(models, self.plan.settings.redact)) as self._store:
            self._open(resumed)
            try:
                await self._lanes()
            except asyncio.CancelledError:
                self._store.finish(self.run.id, "It was stopped before the end.")
                raise
            finished = [alias for alias in self.matrix.candidates if alias not in self._cut_short]
            settings = self.run.settings | {"finished": finished}
            self.run = replace(self.run, stopped=self._stopped, settings=settings)
            self._store.reopen(self.run)
        return self.run

    def _open(self, resumed: Run | None) -> None:
        if resumed:
            # It is described afresh, so that it is decided under today's policy.
            kept = {name: getattr(resumed, name) for name in ("id", "started", "versions", "other_tokens")}
            self.run = replace(self.run, **kept)
            self._store.reopen(self.run)
            self._budget.recall(resumed)
        else:
            self.run = self._store.begin(self.run)
        self._store.finish(self.run.id, "It has not finished.")  # what a reader sees if we are killed
        self._stored = self._store.finished(self.run.id) if resumed else {}
        self._earlier_errors = self._store.errors(self.run.id) if resumed else {}

    async def _lanes(self) -> None:
        self._group = asyncio.TaskGroup()
        self._recorder = Recorder(self._store, self.run.id, self._group, self._tell)
        try:
            async with aclosing(self._transport), self._group:
                for alias in self.matrix.candidates:
                    self._fill(_Lane(alias, self.matrix.samplers(alias), self._health[alias]))
        except* ToolmatrixError as errors:
            raise errors.exceptions[0] from None
        finally:
            self._recorder.commit()

    def _fill(self, lane: _Lane) -> None:
        """Start as many workers as the lane has room and trials for."""
        while taken := self._take(lane):
            self._group.create_task(self._work(lane, taken))

    def _take(self, lane: _Lane) -> _Taken | None:
        width = self.plan.concurrency if lane.health.proven else min(FIRST_TRIALS, self.plan.concurrency)
        if lane.running >= width or lane.alias in self._cut_short:
            return None
        for sampler in lane.samplers:
            if draw := sampler.take():
                lane.running += 1
                return sampler, draw
        return None

    async def _work(self, lane: _Lane, taken: _Taken | None) -> None:
        """Play one trial after another, for as long as one may start."""
        while taken:
            sampler, draw = taken
            if row := await self._row(draw):
                sampler.give(draw, row)
            else:
                self._cut_short.add(lane.alias)
            if lane.health.down:
                for each in lane.samplers:
                    each.give_up()
            lane.running -= 1
            taken = self._take(lane)
            self._fill(lane)

    async def _row(self, draw: Draw) -> Row | None:
        """Play the trial and store it, unless it is stored already. None if the budget does not allow it."""
        job, tokens = self._job(draw), self.matrix.cost(draw.case).tokens
        if draw.model != self.matrix.baseline or not draw.case.logged:
            return await self._stored_or_played(job, tokens)
        if job.key not in self._baseline_trials:
            self._baseline_trials[job.key] = self._group.create_task(self._on_baseline(job, tokens))
        return await self._baseline_trials[job.key]

    async def _on_baseline(self, job: Job, tokens: int) -> Row | None:
        async with self._baseline_room:
            return await self._stored_or_played(job, tokens)

    def _job(self, draw: Draw) -> Job:
        key, case = draw.key, self._variant(draw.case, draw.repeat % VARIANTS)
        return Job(
            model=self.matrix.models[draw.model],
            case=case,
            case_hash=draw.case.fingerprint,
            tools=self.matrix.offered_in(case),
            repeat=draw.repeat,
            stream=key.stream,
            schemas="converted" if key.schemas == "converted" else "as-written",
            strict=self.plan.strict,
            source=self.matrix.models[key.source] if key.source else None,
            system=self.plan.system_prompt,
        )

    def _variant(self, case: Case, seed: int) -> Case:
        if not seed or not case.vary:
            return case
        if (id(case), seed) not in self._variants:
            self._variants[id(case), seed] = case.vary(seed)
        return self._variants[id(case), seed]

    async def _stored_or_played(self, job: Job, tokens: int) -> Row | None:
        if self._stored and (row := self._stored.get(job.key)):
            self._tell(None)
            await _let_others_run()
            return row
        if not (played := await self._play_when_well(job, tokens)):
            return None
        trial, evidence = played
        if self._earlier_errors and not job.model.simulated:
            self._remember_paying(self._earlier_errors.get(job.key, 0))
        self._recorder.add(trial, evidence)
        if not evidence.exchanges:
            await _let_others_run()
        return Row.of(trial)

    def _remember_paying(self, tokens: int) -> None:
        """Keep count of tokens that no row will show, so that a resume does not get them back."""
        if tokens:
            self.run = replace(self.run, other_tokens=self.run.other_tokens + tokens)
            self._store.update(self.run.id, "other_tokens", self.run.other_tokens)

    async def _play_when_well(self, job: Job, tokens: int) -> tuple[Trial, Evidence] | None:
        involved = [self._health[model.alias] for model in (job.source, job.model) if model]
        for health in involved:
            if health.ailing:
                async with health.turn:
                    await health.pause()
                    if health.ailing:
                        return await self._play(job, tokens, involved)
        return await self._play(job, tokens, involved)

    async def _play(self, job: Job, tokens: int, involved: list[Health]) -> tuple[Trial, Evidence] | None:
        play = _PLAYS.get(job.case.suite, Play)(job, self._transport)
        for health in involved:
            if health.down and not job.case.skip:
                return play.record(health.down)
        if not self._budget.reserve(job, tokens):
            self._stopped = f"The budget of {self.plan.budget:,} tokens ran out."
            return None
        try:
            judgement = await play.run()
        except asyncio.CancelledError:
            self._remember_paying(self._budget.tokens_in(play.loop.exchanges))
            raise
        self._budget.settle(job, tokens, play.loop.exchanges)
        if not play.loop.exchanges:
            return play.record(judgement)
        return await self._checked(play, judgement)

    async def _checked(self, play: Play, judgement: Judgement) -> tuple[Trial, Evidence]:
        """Record a trial, and what it shows about the health of the alias that it ended on."""
        last = play.loop.exchanges[-1]
        health = self._health[last.model]
        if gives_nothing(last) and not is_outage(last) and not judgement.unasked:
            judgement = await health.excuse_refusal() or judgement
        trial, evidence = play.record(judgement)
        # An alias whose streams break does still answer.
        if trial.outcome == "error" and MODES[trial.modes[0]].group != "Completion":
            health.note_error(trial, last.reply, again=self._earlier_errors.get(trial.key) is not None)
        else:
            health.proven = True
        return trial, evidence

    def _tell(self, trial: Trial | None) -> None:
        if self.listener:
            self.listener(trial)


async def _let_others_run() -> None:
    """A long stretch of trials that send nothing would hold up the other lanes, and a request to stop."""
    await asyncio.sleep(0)
