"""The threads that an async write hands its work to. Cancelling the write does not stop them."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

POLL_SECONDS = 0.05

# Those of the running write, and of any that it runs inside.
_of_writes: ContextVar[tuple["Threads", ...]] = ContextVar("threads_of_writes", default=())


class Threads:
    """Those of one write. A process of a pool counts as one too."""

    def __init__(self) -> None:
        self.work: set[Future[Any]] = set()

    @property
    def at_work(self) -> bool:
        return not all(work.done() for work in self.work.copy())

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Take note of the threads that the running task starts, and its child tasks too."""
        loop: Any = asyncio.get_running_loop()
        if not isinstance(loop.run_in_executor, _RunInExecutor):
            loop.run_in_executor = _RunInExecutor(loop.run_in_executor)
        hook, token = loop.run_in_executor, _of_writes.set((*_of_writes.get(), self))
        hook.writes += 1
        try:
            yield
        finally:
            _of_writes.reset(token)
            hook.writes -= 1
            if not hook.writes:
                loop.run_in_executor = hook.original

    def cancel_afterwards(self, task: asyncio.Task[Any]) -> None:
        """Cancel the write's task once its present threads have ended. Later ones do not put that off."""
        present, loop = self.work.copy(), task.get_loop()

        def look() -> None:
            # After the last has ended, the task gets one more interval in which to return its result.
            has_ended = all(work.done() for work in present)
            loop.call_later(POLL_SECONDS, task.cancel if has_ended else look)

        if present:
            look()
        else:
            task.cancel()


class _RunInExecutor:
    """Stands in for a loop's `run_in_executor` while writes run, since asyncio tells nobody of a thread.

    `asyncio.to_thread` comes through here too, and anyio waits for its threads by itself.
    Work that belongs to no write passes unchanged.
    """

    def __init__(self, original: Callable[..., asyncio.Future[Any]]) -> None:
        self.original = original
        self.writes = 0

    def __call__(
        self, executor: Executor | None, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        writes = _of_writes.get()
        if not writes:
            return self.original(executor, func, *args)
        if executor:
            work = executor.submit(func, *args)
            future = asyncio.wrap_future(work)
        else:
            work, future = self._in_default_executor(partial(func, *args))
        for threads in writes:
            threads.work.add(work)
            work.add_done_callback(threads.work.discard)
        return future

    def _in_default_executor(self, func: Callable[[], Any]) -> tuple[Future[Any], asyncio.Future[Any]]:
        """The loop keeps that executor and its futures to itself, so the work reports to one of ours."""
        work: Future[None] = Future()

        def run() -> Any:
            if not work.set_running_or_notify_cancel():
                return None
            try:
                return func()
            finally:
                work.set_result(None)

        future = self.original(None, run)
        future.add_done_callback(lambda _: work.cancel())  # which only calls off work that has not begun
        return work, future
