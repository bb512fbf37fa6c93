"""Cancel an async write without losing sight of a thread that it started, since a thread cannot be stopped.

asyncio has no public way to ask what a task waits for. Should the fields that are read here go away, a write
is cancelled at once, and a test says so.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextvars import Context
from typing import Any, TypeVar

from .claims import ENCLOSING, Claim

T = TypeVar("T")

POLL_SECONDS = 0.05

_ASYNCIO_BRIDGE = "_chain_future."  # behind to_thread, run_in_executor and wrap_future
_ANYIO_BRIDGE = "run_sync_in_worker_thread"


def cancel_write(claim: Claim, task: asyncio.Task[Any]) -> bool:
    """Cancel the task now, or else as soon as it waits for no thread. Returns whether it was now."""
    if task.done() or not _has_a_thread(claim):
        task.cancel()
        return True
    _wait_out_threads(claim, task)
    return False


async def outlasting(claim: Claim, work: Coroutine[Any, Any, T]) -> T:
    """Await a write. If we are cancelled while it waits for a thread, it goes on without us."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        if cancel_write(claim, task):
            await asyncio.wait([task])
        raise


def _wait_out_threads(claim: Claim, task: asyncio.Task[Any]) -> None:
    # After its last thread, the handler gets one more interval in which to return that thread's result.
    next_step = _wait_out_threads if _has_a_thread(claim) else cancel_write
    task.get_loop().call_later(POLL_SECONDS, next_step, claim, task)


def _has_a_thread(claim: Claim) -> bool:
    return any(map(_waits_for_a_thread, _tasks_of(claim)))


def _tasks_of(claim: Claim) -> Iterator[asyncio.Task[Any]]:
    """Find the handler's task and those that it started. Each waits in a context that holds the claim."""
    for task in asyncio.all_tasks():
        if any(claim in context.get(ENCLOSING, ()) for _, context in _callbacks(_awaited_by(task))):
            yield task


def _waits_for_a_thread(task: asyncio.Task[Any]) -> bool:
    awaited = _awaited_by(task)
    for future in getattr(awaited, "_children", [awaited]):  # `gather` has children
        if any(_name(callback).startswith(_ASYNCIO_BRIDGE) for callback, _ in _callbacks(future)):
            return True
    coroutine: object = task.get_coro()
    while coroutine and not _name(coroutine).endswith(_ANYIO_BRIDGE):
        coroutine = getattr(coroutine, "cr_await", None)
    return coroutine is not None


def _awaited_by(task: asyncio.Task[Any]) -> object:
    return getattr(task, "_fut_waiter", None)


def _callbacks(future: object) -> list[tuple[Callable[..., Any], Context]]:
    return getattr(future, "_callbacks", None) or []


def _name(code: object) -> str:
    return getattr(code, "__qualname__", "")
