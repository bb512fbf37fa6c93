"""The threads that an async write hands its work to. Cancelling the write does not stop them."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

POLL_SECONDS = 0.05

_of_write: ContextVar["Threads | None"] = ContextVar("threads_of_write", default=None)


class Threads:
    """Those of one write."""

    def __init__(self) -> None:
        self.work: set[Future[None]] = set()

    @property
    def at_work(self) -> bool:
        return not all(work.done() for work in self.work.copy())

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Take note of the threads that the running task starts, and its child tasks too."""
        loop: Any = asyncio.get_running_loop()
        if not isinstance(loop.run_in_executor, _RunInExecutor):
            loop.run_in_executor = _RunInExecutor(loop.run_in_executor)
        hook, token = loop.run_in_executor, _of_write.set(self)
        hook.writes += 1
        try:
            yield
        finally:
            _of_write.reset(token)
            hook.writes -= 1
            if not hook.writes:
                loop.run_in_executor = hook.original

    def cancel_afterwards(self, task: asyncio.Task[Any], was_at_work: bool = False) -> None:
        """Cancel the write's task once no thread is at work, and it has had time to return their result."""
        at_work = self.at_work
        if not task.done() and (at_work or was_at_work):
            task.get_loop().call_later(POLL_SECONDS, self.cancel_afterwards, task, at_work)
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
        threads = _of_write.get()
        if threads is None or not isinstance(executor, ThreadPoolExecutor | None):
            return self.original(executor, func, *args)
        work: Future[None] = Future()

        def run() -> Any:
            if not work.set_running_or_notify_cancel():
                return None
            try:
                return func(*args)
            finally:
                work.set_result(None)

        future = self.original(executor, run)
        future.add_done_callback(lambda _: work.cancel())  # which only calls off work that has not begun
        threads.work.add(work)
        work.add_done_callback(threads.work.discard)
        return future
