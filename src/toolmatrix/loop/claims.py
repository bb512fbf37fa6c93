"""A write from the moment that it may run until its outcome is in the ledger."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from ..values import InputError, NothingHappened
from .blocking import in_thread
from .ledger import Ledger
from .ledger_rows import Write
from .threads import POLL_SECONDS, Threads

T = TypeVar("T")

_ORIGIN = "_origin"

alerts = logging.getLogger("toolmatrix.alert")


@dataclass(frozen=True, slots=True)
class Claim:
    """The right to run a write. Whoever gets one must `end` it."""

    ledger: Ledger
    write: Write
    threads: Threads = field(default_factory=Threads)

    def end(self, outcome: str | BaseException, told: str = "") -> None:
        """Record the text of the handler's result, or what it raised and what the model was `told`."""
        try:
            if wrote_nothing(self.write.tool, outcome):
                self.ledger.release(self.write)
            elif isinstance(outcome, str):
                self.ledger.record(self.write, "done", outcome)
            elif self.threads.at_work:
                in_thread(lambda: self._end_after_threads(told), daemon=True)
                alert(self.write)
            else:
                self.ledger.record(self.write, "unknown", told)
                alert(self.write)
        except InputError:
            alert(self.write)
            raise

    def _end_after_threads(self, told: str) -> None:
        """Stay claimed meanwhile, so that no other write overlaps this one and nobody settles it."""
        while self.threads.at_work:
            time.sleep(POLL_SECONDS)
        self.ledger.record(self.write, "unknown", told)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Mark the handler's context, so that a write which it makes itself does not wait for this one."""
        token = ENCLOSING.set((*ENCLOSING.get(), self))
        try:
            yield
        finally:
            ENCLOSING.reset(token)


ENCLOSING: ContextVar[tuple[Claim, ...]] = ContextVar("enclosing_writes", default=())


def mark_origin(tool: str, error: BaseException) -> None:
    """Note which write a NothingHappened speaks of, before it passes through a write that called that one."""
    if isinstance(error, NothingHappened):
        vars(error).setdefault(_ORIGIN, tool)


def wrote_nothing(tool: str, outcome: str | BaseException) -> bool:
    """Tell whether this write said that nothing happened. One that it called cannot speak for it."""
    return isinstance(outcome, NothingHappened) and vars(outcome).get(_ORIGIN, tool) == tool


async def off_the_loop(
    ledger: Ledger, work: Callable[[], T], if_cancelled: Callable[[Future[T]], None] | None = None
) -> T:
    """Do work on a ledger without blocking the event loop. Once begun it is finished, even if we are not."""
    if ledger.path is None:
        return work()
    future = in_thread(work, daemon=False)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        if if_cancelled:
            future.add_done_callback(if_cancelled)
        raise


def alert(write: Write) -> None:
    alerts.error(
        "A write to %s may or may not have happened, and will not run again until you settle key %s.",
        write.tool,
        write.key,
        extra={"operation": write.operation, "tool": write.tool, "key": write.key},
    )
