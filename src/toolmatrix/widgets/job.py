"""A run in the background, which leaves the kernel free."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from ..loop.blocking import wait_for
from ..matrix.plan import Plan
from ..reading.results import Results, load_results
from ..values import Trial

if TYPE_CHECKING:
    from ..matrix.cells import Matrix
    from ..matrix.runner import Runner

T = TypeVar("T")

REDRAW_SECONDS = 0.4


@dataclass(frozen=True, slots=True)
class Progress:
    done: int = 0
    planned: int = 0  # 0 while the plan is being checked. Following a failure up takes more
    seconds_left: float | None = None
    estimate: str = ""  # of this run, which may not be what is picked


def in_background(work: Callable[[], T]) -> Future[T]:
    """Work on a daemon thread. A pool's thread would keep a kernel alive, and paying, after its shutdown."""
    future = Future[T]()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return future


def matrix_of(plan: Plan) -> "Matrix":
    from ..matrix.cells import Matrix

    return Matrix(plan)


class BackgroundJob:
    def __init__(self) -> None:
        self._stop = Future[None]()
        self._began = 0.0
        self._played: Counter[str] = Counter()  # by model, without those stored before a resume
        self._last_played: dict[str, float] = {}

    def stop(self) -> None:
        self._stop.cancel()

    def play(self, matrix: "Matrix", show: Callable[[Results, Progress], None]) -> Results:
        """Run to the end or until stopped. What `show` gets is read from the store, and so is redacted."""
        from ..matrix.runner import Runner

        runner, out, estimate = Runner(matrix, self._count), matrix.plan.out, matrix.summary()
        self._began, pause = time.monotonic(), REDRAW_SECONDS
        running = in_background(lambda: wait_for(self._execute(runner)))
        try:
            while wait([running], pause).not_done:
                if runner.run.id:
                    start = time.monotonic()
                    results = load_results(out, runner.run.id)
                    show(results, self._progress(matrix, results, estimate))
                    # Drawing a large run must not slow the run, or add to the latencies that it measures.
                    pause = max(REDRAW_SECONDS, 5 * (time.monotonic() - start))
        finally:
            self.stop()  # never go on paying with nobody watching
            running.result()
        return load_results(out, runner.run.id)

    async def _execute(self, runner: "Runner") -> None:
        work = asyncio.create_task(runner.execute())
        await asyncio.sleep(0)  # so that the run is stored, even if Stop came first
        asyncio.wrap_future(self._stop).add_done_callback(lambda _: work.cancel())
        with suppress(asyncio.CancelledError):
            await work

    def _count(self, trial: Trial | None) -> None:
        if trial and trial.outcome != "skip":
            self._last_played[trial.model] = time.monotonic()
            self._played[trial.model] += 1

    def _progress(self, matrix: "Matrix", results: Results, estimate: str) -> Progress:
        """Outages are not done, since a resume plays them again. The slowest model decides when it ends."""
        trials = results.trials
        done = trials["model"][trials["outcome"] != "error"].value_counts()
        left = 0.0
        for alias, played in self._played.copy().items():
            pace = (self._last_played[alias] - self._began) / played
            left = max(left, pace * (matrix.estimates[alias].trials - done.get(alias, 0)))
        return Progress(int(done.sum()), matrix.total.trials, left or None, estimate)
