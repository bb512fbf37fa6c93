"""Cross between blocking code and event loops, also where one is already running, as in Jupyter."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, cached_property
from typing import Any, TypeVar

from ..values import ToolmatrixError

T = TypeVar("T")
Cancel = Callable[[asyncio.Task[Any]], object]

_THREAD = "toolmatrix-loop"
_starting = threading.Lock()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the background loop. Ctrl-C cancels it, and lets it clean up first."""
    if threading.current_thread().name == _THREAD:
        work.close()
        raise ToolmatrixError(
            "This blocking call would wait for toolmatrix's own thread: await its async form."
        )
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            ended.set()

    with _starting:
        loop = _background_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    try:
        while not (ended.wait(0.2) or future.done()):  # in short waits, which Windows can interrupt
            pass
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(5)
        raise


def in_thread(work: Callable[[], T], *, daemon: bool) -> Future[T]:
    """Start work in a thread of its own, so that work which hangs uses up no pool. It cannot be cancelled."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(_ordinary(error))

    threading.Thread(target=copy_context().run, args=(run,), daemon=daemon).start()
    return future


class HandlerLoop:
    """An event loop for the async handlers of one `run_loop` call at a time.

    A handler that blocks it holds up neither the requests nor the handlers of other threads.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        """With no `loop`, it starts one in a thread of its own."""
        self._given = loop
        self.lent = False
        self.last_thread: int | None = None
        self._unfinished: set[Future[Any]] = set()

    @property
    def free(self) -> bool:
        return not self.lent and all(future.done() for future in self._unfinished.copy())

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return self._given or _start_loop("toolmatrix-handlers")

    def start(self, work: Coroutine[Any, Any, T]) -> tuple[Future[T], Callable[[Cancel], None]]:
        """Return a future that ends only when the work does, and a function to stop it in a given way."""
        future: Future[T] = Future()
        tasks: list[asyncio.Task[None]] = []  # its one task, once the loop has made it

        async def run() -> None:
            if not future.set_running_or_notify_cancel():
                work.close()
                return
            try:
                future.set_result(await work)
            except BaseException as error:
                future.set_exception(_ordinary(error))

        def stop(cancel: Cancel) -> None:
            if not future.cancel():  # which calls off work that has not begun
                self._loop.call_soon_threadsafe(lambda: cancel(tasks[0]))

        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        self._loop.call_soon_threadsafe(lambda: tasks.append(self._loop.create_task(run())))
        return future, stop


@contextmanager
def borrowed_handler_loop() -> Iterator[HandlerLoop]:
    """Lend a loop, if possible the one that this thread had last: a handler's client may be bound to it."""
    thread = threading.get_ident()
    with _starting:
        every = _handler_loops(os.getpid())
        if not any(loop.free for loop in every):
            every.append(HandlerLoop())
        free = [loop for loop in every if loop.free]
        loop = next((loop for loop in free if loop.last_thread == thread), free[0])
        loop.lent, loop.last_thread = True, thread
    try:
        yield loop
    finally:
        loop.lent = False


def _ordinary(error: BaseException) -> Exception:
    """Wrap an error that would hang a future, or end the event loop that waits for it."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(repr(error))


# These two are kept for each process id, since no thread survives a fork.
@cache
def _handler_loops(pid: int) -> list[HandlerLoop]:
    return []


@cache
def _background_loop(pid: int) -> asyncio.AbstractEventLoop:
    """It lives as long as the process, and so do its connections."""
    loop = _start_loop(_THREAD)

    @atexit.register
    def close_connections() -> None:
        if os.getpid() == pid:
            asyncio.run_coroutine_threadsafe(loop.shutdown_asyncgens(), loop).result(5)

    return loop


def _start_loop(name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop
