"""Run a plan from Python, and get its results."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from .blocking import wait_for
from .matrix import Matrix
from .plan import Plan
from .reading.results import Results, load_results
from .runner import Listener, Runner


def run(plan: Plan | Matrix, *, progress: bool | None = None) -> Results:
    """Store each trial in `plan.out` as it ends. The progress bar shows by default on a terminal."""
    runner = _runner(plan)
    with _progress(runner, progress):
        wait_for(runner.execute())
    return load_results(runner.plan.out, runner.run.id)


async def arun(plan: Plan | Matrix, *, listener: Listener | None = None) -> Results:
    """As `run`. `listener` is told of each trial, and cancelling keeps those that have finished."""
    runner = _runner(plan, listener)
    await runner.execute()
    return await asyncio.to_thread(load_results, runner.plan.out, runner.run.id)


def _runner(plan: Plan | Matrix, listener: Listener | None = None) -> Runner:
    return Runner(plan if isinstance(plan, Matrix) else Matrix(plan), listener)


@contextmanager
def _progress(runner: Runner, shown: bool | None) -> Iterator[None]:
    hidden = not (sys.stderr.isatty() if shown is None else shown)
    with tqdm(total=runner.matrix.total.trials, unit=" trials", disable=hidden, leave=False) as bar:
        runner.listener = lambda trial: bar.update()
        yield
