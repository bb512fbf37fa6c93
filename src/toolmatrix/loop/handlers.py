"""Call one of the user's handlers, sync or async, with a time limit and only the arguments meant for it."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from ..schema.validators import declared_names, tool_validator
from ..values import Json, Tool
from .blocking import HandlerLoop, in_thread
from .results import drained, drained_async
from .threads import Threads

Handler = Callable[..., Any]

KEY = "idempotency_key"
SECONDS_TO_STOP = 0.2  # for a cancelled handler on another loop to unwind, before we go on without it


@dataclass(frozen=True, slots=True)
class Unstarted:
    """A coroutine or the like that a sync handler returned. Its work is still to be done."""

    work: Any


class HandlerCall:
    """One call to a handler. `convert` gets its result in the same thread, and within the same time limit."""

    def __init__(
        self,
        handler: Handler,
        arguments: Json,
        convert: Callable[[Any], Any] = lambda result: result,
        loop: HandlerLoop | None = None,
        threads: Threads | None = None,
    ) -> None:
        self._handler, self._arguments, self._convert = handler, arguments, convert
        self._loop = loop  # for async handlers; None awaits them in the caller's task
        self._threads = threads  # of a write
        self.abandoned: Future[Any] | None = None  # its work, if we stopped waiting for it

    async def result(self, seconds: float) -> Any:
        """Raises TimeoutError when time is up. Async work is then cancelled, but a thread runs on."""
        async with asyncio.timeout(seconds) as self._limit:
            try:
                if inspect.iscoroutinefunction(self._handler):
                    return await self._run_async(self._handler(**self._arguments))
                result = await self._wait(in_thread(self._run_sync, daemon=True))
                return await self._run_async(result.work) if isinstance(result, Unstarted) else result
            except (asyncio.CancelledError, SystemExit) as error:
                task = asyncio.current_task()
                if task and task.cancelling():
                    raise
                raise RuntimeError(repr(error)) from error  # the handler's own, which must not end the turn

    def _run_sync(self) -> Any:
        result = self._handler(**self._arguments)
        if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
            return Unstarted(result)
        return self._convert(drained(result))

    async def _run_async(self, work: Any) -> Any:
        if self._loop is None:
            return await self._finish(work)
        future, stop = self._loop.start(self._finish_noting_threads(work))
        try:
            return await self._wait(future)
        except asyncio.CancelledError:
            # Like a sync write, one that is merely late may finish the work that is in threads.
            is_late = self._limit.expired()
            stop(self._threads.cancel_afterwards if self._threads and is_late else asyncio.Task.cancel)
            await asyncio.wait([asyncio.wrap_future(_ending(future))], timeout=SECONDS_TO_STOP)
            raise

    async def _finish_noting_threads(self, work: Any) -> Any:
        with self._threads.noted() if self._threads else nullcontext():
            return await self._finish(work)

    async def _finish(self, work: Any) -> Any:
        result = await work if inspect.isawaitable(work) else work
        return self._convert(await drained_async(result))

    async def _wait(self, future: Future[Any]) -> Any:
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            self.abandoned = future
            raise


def _ending(future: Future[Any]) -> Future[None]:
    """Return a future that ends with this one, but carries no error for asyncio to report as unread."""
    ending: Future[None] = Future()
    future.add_done_callback(lambda _: ending.set_result(None))
    return ending


async def call_handler(handler: Handler, arguments: Json, seconds: float) -> Any:
    """Call a sync or async function with a time limit."""
    return await HandlerCall(handler, arguments).result(seconds)


def intruders(handler: Handler, tool: Tool, arguments: Collection[str]) -> list[str]:
    """Find the arguments that the schema lets through without naming them, and that must not reach a handler.

    Those are the ones that it cannot take, and the ones that would override its own values, such as `user=`.
    """
    declared = declared_names(tool)
    extra = [name for name in arguments if name not in declared]
    if not extra:
        return []
    named, takes_any = _parameters(handler)
    own = {name for name, parameter in named.items() if parameter.default is not parameter.empty}
    own.update(getattr(handler, "keywords", ()))  # of a partial
    if tool.effect != "read" and KEY in named:
        own.discard(KEY)  # ours will replace it
    return [name for name in extra if name in own or not (takes_any or name in named)]


def with_key(handler: Handler, tool: Tool, arguments: Json, key: str) -> Json:
    """Add the write's key to the arguments, if the handler names that parameter.

    Ours replaces a model's, unless the author identifies writes by it or the schema refuses ours.
    """
    named, _ = _parameters(handler)
    if KEY not in named:
        return arguments
    keyed = arguments | {KEY: key}
    from_model = KEY in arguments and KEY in declared_names(tool)
    if from_model and (KEY in tool.key_fields or not tool_validator(tool).is_valid(keyed)):
        return arguments
    return keyed


def _parameters(handler: Handler) -> tuple[dict[str, inspect.Parameter], bool]:
    """Return the parameters that a keyword can set, and whether the handler takes any other keyword."""
    try:
        every = inspect.signature(handler).parameters.values()
    except ValueError:  # some built-ins have no signature
        return {}, True
    named = {p.name: p for p in every if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return named, any(p.kind is p.VAR_KEYWORD for p in every)
