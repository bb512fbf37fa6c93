"""Run a matrix. Each model has a lane of its own, so a slow or limited one never holds back the others."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace

from .config import secrets_of
from .handoff import Handoff
from .judging import Verdict
from .matrix import BYTES_PER_TOKEN, Matrix
from .redaction import Redactor
from .sequential import CellKey, Sampler
from .simulator import start_shared
from .store import Store
from .transport import Transport
from .trial import Job, Play
from .values import MODES, Case, Evidence, Model, Outcome, Run, ToolmatrixError, Trial

FIRST_TRIALS = 2  # at once, until the alias has answered: one that is down should cost a few requests
ERRORS_IN_A_ROW = 4  # with no answer in between, before an alias that has worked is given up

Draw = tuple[CellKey, Case, int]
Listener = Callable[[Trial | None], object]  # None stands for a trial stored before a resume


class Runner:
    def __init__(self, matrix: Matrix, listener: Listener | None = None) -> None:
        matrix.check()
        self.matrix, self.plan, self.listener = matrix, matrix.plan, listener
        self.run = matrix.describe()
        self._transport = Transport()
        self._down: dict[str, Verdict] = {}
        self._errors: Counter[tuple[str, int]] = Counter()
        self._tokens = 0  # spent on live models, or set aside for trials under way
        self._stopped = ""

    async def execute(self) -> Run:
        """Cancelling it keeps every finished trial."""
        models = self.matrix.models.values()
        if any(model.simulated for model in models):
            start_shared()
        with Store(self.plan.out, Redactor(secrets_of(models), self.plan.settings.redact)) as self._store:
            resumed = self._store.resume(self.run.fingerprint) if self.plan.resume else None
            self.run = resumed or self._store.begin(self.run)
            self._store.finish(self.run.id, "It has not finished.")  # what a reader sees if we are killed
            self._stored = self._store.finished(self.run.id) if resumed else {}
            try:
                await self._lanes()
            except asyncio.CancelledError:
                self._store.finish(self.run.id, "It was stopped before the end.")
                raise
            self._store.finish(self.run.id, self._stopped)
        return replace(self.run, stopped=self._stopped)

    async def _lanes(self) -> None:
        try:
            async with aclosing(self._transport), asyncio.TaskGroup() as group:
                for model in self.matrix.models.values():
                    group.create_task(self._lane(model, group))
        except* ToolmatrixError as errors:
            raise errors.exceptions[0] from None

    async def _lane(self, model: Model, group: asyncio.TaskGroup) -> None:
        for key, cases in self.matrix.cells.items():
            for case in filter(lambda case: case.skip, cases):
                for repeat in range(self.plan.fixed_repeats or 1):
                    await self._outcome(model, (key, case, repeat))
        sampler = self._sampler(model)
        proven = self._transport.pacer(model).proven
        changed = asyncio.Event()
        running = 0

        async def play(draw: Draw) -> None:
            nonlocal running
            if outcome := await self._outcome(model, draw):
                sampler.give(*draw, *outcome)
            running -= 1
            changed.set()

        watch = group.create_task(proven.wait())
        watch.add_done_callback(lambda _: changed.set())
        while True:
            width = self.plan.concurrency if proven.is_set() else min(FIRST_TRIALS, self.plan.concurrency)
            stopped = self._stopped and not model.simulated
            if running < width and not stopped and (draw := sampler.take()):
                running += 1
                group.create_task(play(draw))
            elif running:
                changed.clear()
                await changed.wait()
            else:
                watch.cancel()
                return

    def _sampler(self, model: Model) -> "Sampler | FixedSampler":
        cells = {key: [case for case in cases if not case.skip] for key, cases in self.matrix.cells.items()}
        if repeats := self.plan.fixed_repeats:
            return FixedSampler(cells, repeats)
        return Sampler(cells, self.matrix.policy, model=model.alias, total_cells=self.matrix.total_cells)

    async def _outcome(self, model: Model, draw: Draw) -> tuple[Outcome, Sequence[str]] | None:
        """Play the trial and store it, unless it is stored already. None if the budget does not allow it."""
        (_, _, stream, schemas, source), case, repeat = draw
        job = Job(
            model=model,
            case=case,
            tools=case.tools or self.plan.catalogue,
            repeat=repeat,
            stream=stream,
            schemas="converted" if schemas == "converted" else "as-written",
            strict=self.plan.strict,
            source=self.matrix.models[source] if source else None,
        )
        if self._stored and (stored := self._stored.get(job.key)):
            self._tell(None)
            return stored.outcome, stored.modes
        if not (played := await self._play(job)):
            return None
        trial, evidence = played
        self._store.add(self.run.id, trial, evidence)
        self._tell(trial)
        return trial.outcome, trial.modes

    async def _play(self, job: Job) -> tuple[Trial, Evidence] | None:
        play = (Handoff if job.source else Play)(job, self._transport)
        involved = [model for model in (job.source, job.model) if model]
        down = next((self._down[model.alias] for model in involved if model.alias in self._down), None)
        if down and not job.case.skip:
            return play.record(down)
        paying = next((model for model in involved if not model.simulated), None)
        expected = self.matrix.cost(paying, job.case).tokens if paying else 0
        if expected and isinstance(self.plan.budget, int) and self._tokens + expected > self.plan.budget:
            self._stopped = f"The budget of {self.plan.budget:,} tokens ran out."
            return None
        self._tokens += expected
        trial, evidence = await play.run()
        self._tokens += self._spent(evidence) - expected
        if trial.outcome == "error":
            self._note_error(trial, evidence)
        return trial, evidence

    def _spent(self, evidence: Evidence) -> int:
        tokens = 0
        for exchange in evidence.exchanges:
            if self.matrix.models[exchange.model].simulated or exchange.status != 200:
                continue
            usage = exchange.reply.usage
            reported = usage.input_tokens + usage.output_tokens if usage else 0
            tokens += reported or int((len(exchange.tools) + len(str(exchange.body))) / BYTES_PER_TOKEN)
        return tokens

    def _note_error(self, trial: Trial, evidence: Evidence) -> None:
        last = evidence.exchanges[-1]
        if MODES[trial.modes[0]].group == "Completion":  # it answers, and only its streams break
            return
        answers = self._transport.pacer(self.matrix.models[last.model]).answers
        self._errors[last.model, answers] += 1
        if self._errors[last.model, answers] >= (ERRORS_IN_A_ROW if answers else FIRST_TRIALS):
            reason = f"Not sent, because {last.model} had stopped answering: {trial.reason}"
            self._down[last.model] = Verdict("error", trial.modes[:1], trial.blame, reason)

    def _tell(self, trial: Trial | None) -> None:
        if self.listener:
            self.listener(trial)


class FixedSampler:
    """Every case the same number of times, a round at a time, so that a run cut short is still even."""

    def __init__(self, cells: dict[CellKey, list[Case]], repeats: int) -> None:
        self._draws: Iterator[Draw] = (
            (key, case, repeat) for repeat in range(repeats) for key, cases in cells.items() for case in cases
        )

    def take(self) -> Draw | None:
        return next(self._draws, None)

    def give(self, key: CellKey, case: Case, repeat: int, outcome: Outcome, modes: Sequence[str]) -> None:
        """Outcomes change nothing here."""
