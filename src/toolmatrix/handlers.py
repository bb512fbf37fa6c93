"""Call one of the user's handlers, sync or async, with a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from .values import Json

Handler = Callable[..., Any]


async def call_handler(handler: Handler, arguments: Json, seconds: float) -> Any:
    """Raises TimeoutError when time is up. A sync handler cannot be stopped, and runs on in its thread."""
    async with asyncio.timeout(seconds):
        if inspect.iscoroutinefunction(handler):
            return await handler(**arguments)
        result = await _in_thread(handler, arguments)
        return await result if inspect.isawaitable(result) else result


def takes_key(handler: Handler) -> bool:
    try:
        return "idempotency_key" in inspect.signature(handler).parameters
    except ValueError:  # some built-ins have no signature
        return False


async def _in_thread(handler: Handler, arguments: Json) -> Any:
    """A daemon thread of its own: one that hangs must neither use up a pool nor keep the process alive."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(handler(**arguments))
        except (StopIteration, SystemExit) as error:  # these would hang or end the event loop
            future.set_exception(RuntimeError(repr(error)))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)
