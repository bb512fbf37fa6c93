"""Run the valid calls of a reply: reads side by side, writes in order and at most once."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

from ..config.redaction import Redactor
from ..values import Call, CallResult, InputError, Json, Limits, Message, ModeName, NothingHappened, Tool
from .answers import IF_NEEDED, Answer, interrupted_content, unknown_content, unsendable_content
from .blocking import HandlerLoop
from .claims import Claim, alert, alerts, off_the_loop, wrote_nothing
from .guard import Ask, Guard, Recorded, identity_of
from .handlers import Handler, HandlerCall, intruders, with_key
from .ledger import Ledger
from .results import result_text, result_value
from .validation import error_content, reject


@dataclass(frozen=True, slots=True)
class _Output:
    """What a handler returned."""

    text: str
    problem: str = ""  # why the result cannot be sent; the text then says so


class Executor:
    """Serves one conversation. Every tool that is not marked as a read is guarded as a write.

    With no ledger, it remembers its own writes and shares them with nobody.
    """

    def __init__(
        self,
        tools: Mapping[str, Tool],
        handler_for: Callable[[str], Handler],
        limits: Limits,
        operation: str,
        ledger: Ledger | None = None,
        redactor: Redactor | None = None,
        read_loop: HandlerLoop | None = None,
        write_loop: HandlerLoop | None = None,
    ) -> None:
        self.tools, self.handler_for, self.limits, self.operation = tools, handler_for, limits, operation
        self.trouble = ""  # why the ledger failed; no write runs after that
        self._given_ledger = ledger
        self._redactor = redactor
        self._read_loop, self._write_loop = read_loop, write_loop
        self._recorded: Recorded | None = None

    @cached_property
    def _ledger(self) -> Ledger:
        return self._given_ledger or Ledger()

    @cached_property
    def _guard(self) -> Guard:
        return Guard(self.operation)

    @cached_property
    def _read_slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.limits.parallel_reads)

    async def run(self, checked: Sequence[CallResult]) -> tuple[CallResult, ...]:
        """Give each call one result, in their order. A read that follows a write sees its effect."""
        screened = [self._screen(result) for result in checked]
        writes = list(filter(self._is_write, screened))
        if not writes:
            return tuple(await self._read_all(screened))
        asks = iter(self._asks(writes))
        results: list[CallResult] = []
        for writing, group in groupby(screened, self._is_write):
            if writing:
                for result in group:
                    results.append(await self._write(result, next(asks)))
            else:
                results += await self._read_all(list(group))
        self._guard.answers_read()
        return tuple(results)

    async def recall(self, call: Call, answer: Message | None) -> CallResult | None:
        """Take note of a call in the caller's history. If it was left open, return a result for it."""
        is_write = call.name in self.tools and self.tools[call.name].effect != "read"
        known = await self._recall_write(call, answer) if is_write else None
        if answer is not None:
            return None
        if known:
            return _answered(CallResult(call, "valid"), known)
        return CallResult(call, "held", interrupted_content(write=is_write))

    async def _recall_write(self, call: Call, answer: Message | None) -> Answer | None:
        if self._given_ledger is None:
            return None
        if self._recorded is None:
            writes = await off_the_loop(self._ledger, partial(self._ledger.writes, self.operation))
            self._recorded = Recorded(writes)
        if not self._recorded or not isinstance(arguments := result_value(call.arguments), dict):
            return None
        (ask,) = self._asks([CallResult(call, "valid", arguments=arguments)])
        return self._guard.recall(ask, answer, self._recorded)

    def _screen(self, result: CallResult) -> CallResult:
        if not result.arguments:
            return result
        name = result.call.name
        if unwanted := intruders(self.handler_for(name), self.tools[name], result.arguments):
            return reject(result.call, "schema_violation", f"$: the tool has no argument {unwanted[0]!r}")
        return result

    def _is_write(self, result: CallResult) -> bool:
        return result.status == "valid" and self.tools[result.call.name].effect != "read"

    def _asks(self, writes: Sequence[CallResult]) -> list[Ask]:
        """Describe the writes of one reply to the guard."""
        asks: list[Ask] = []
        for result in reversed(writes):
            tool, arguments = self.tools[result.call.name], result.arguments or {}
            identity = identity_of(tool, arguments)
            later = tuple(ask.identity for ask in asks)
            asks.insert(0, Ask(tool, arguments, identity, self._guard.progress, result.call.id or "", later))
        return asks

    async def _read_all(self, results: list[CallResult]) -> list[CallResult]:
        if len(results) == 1:
            return [await self._read(results[0])]

        async def in_a_slot(result: CallResult) -> CallResult:
            async with self._read_slots:
                return await self._read(result)

        return await asyncio.gather(*map(in_a_slot, results))

    async def _read(self, result: CallResult) -> CallResult:
        if result.status != "valid":
            return result
        try:
            output = await self._handler_call(result).result(self._seconds(result))
        except Exception as error:
            return self._failed(result, error)
        if output.problem:
            return replace(_ran(result, output), status="failed")
        return _ran(result, output)

    async def _write(self, result: CallResult, ask: Ask) -> CallResult:
        if self.trouble:
            return self._stopped(result)
        try:
            claim = await self._guard.aclaim(self._ledger, ask, self._seconds(result))
        except InputError as error:
            self.trouble = str(error)
            return self._stopped(result)
        if isinstance(claim, Answer):
            return _answered(result, claim)

        result = replace(result, key=claim.write.key)
        call = self._handler_call(result, claim)
        try:
            with claim.running():
                output = await call.result(self._seconds(result))
        except asyncio.CancelledError as error:
            await self._end(ask, claim, call, error)
            raise
        except Exception as error:
            result = self._failed(result, error)
            await self._end(ask, claim, call, error, result.content)
            return result
        await self._end(ask, claim, call, output.text)
        return _ran(result, output)

    async def _end(
        self, ask: Ask, claim: Claim, call: HandlerCall, outcome: str | BaseException, told: str = ""
    ) -> None:
        """Record how a write ended. One whose handler is still at work stays claimed until that ends."""
        self._guard.note(ask, claim, outcome)
        if call.abandoned and not call.abandoned.done():
            alert(claim.write)
            call.abandoned.add_done_callback(partial(_end_late, claim, told))
            return
        if call.abandoned:
            outcome = _late_outcome(call.abandoned)
        try:
            await off_the_loop(self._ledger, partial(claim.end, outcome, told))
        except InputError as error:  # raising would leave calls with no result, and hide what ran
            self.trouble = str(error)

    def _handler_call(self, result: CallResult, claim: Claim | None = None) -> HandlerCall:
        tool, handler = self.tools[result.call.name], self.handler_for(result.call.name)
        arguments: Json = json.loads(result.call.arguments)  # a copy, so a handler cannot change the record
        if claim is None:
            return HandlerCall(handler, arguments, self._output, self._read_loop)
        arguments = with_key(handler, tool, arguments, claim.write.key)
        return HandlerCall(handler, arguments, self._output, self._write_loop, claim.threads)

    def _output(self, value: Any) -> _Output:
        try:
            return _Output(result_text(value))
        except Exception as error:
            problem = f"The call ran, but its result cannot be sent as JSON. {self._describe(error)}"
            return _Output(unsendable_content(problem), problem)

    def _failed(self, result: CallResult, error: Exception) -> CallResult:
        mode: ModeName = "tool_timeout" if isinstance(error, TimeoutError) else "tool_failed"
        detail = "It took too long." if mode == "tool_timeout" and not error.args else self._describe(error)
        if result.key and not wrote_nothing(result.call.name, error):
            content = unknown_content(mode, detail)
            return replace(result, status="unknown", content=content, mode=mode, detail=detail)
        step = "Change the arguments, use another tool, or tell the user."
        content = error_content(mode, detail, retry=True, next_step=step)
        return replace(result, status="failed", content=content, mode=mode, detail=detail)

    def _describe(self, error: Exception) -> str:
        """Put an error into words with no secret in them. Only such words may be shortened."""
        try:
            text = f"{type(error).__name__}: {error}"
        except Exception:
            text = type(error).__name__
        return (self._redactor or Redactor()).text(text).encode(errors="replace").decode()

    def _stopped(self, result: CallResult) -> CallResult:
        content = error_content("ledger_failed", "This call did not run.", retry=True, next_step=IF_NEEDED)
        return replace(result, status="held", content=content, mode="tool_failed", detail=self.trouble)

    def _seconds(self, result: CallResult) -> float:
        return self.tools[result.call.name].timeout or self.limits.tool_timeout


def _ran(result: CallResult, output: _Output) -> CallResult:
    mode: ModeName | None = "tool_failed" if output.problem else None
    return replace(result, status="ran", content=output.text, mode=mode, detail=output.problem)


def _answered(result: CallResult, answer: Answer) -> CallResult:
    return replace(
        result,
        status=answer.status,
        content=answer.content,
        mode="duplicate_side_effect",
        detail=answer.detail,
        key=answer.key,
    )


def _late_outcome(work: Future[Any]) -> str | BaseException:
    """Say how a handler ended after we had stopped waiting for it."""
    if work.cancelled():  # only work that has not begun can be
        return NothingHappened()
    if error := work.exception():
        return error
    output = work.result()
    return output.text if isinstance(output, _Output) else TimeoutError()


def _end_late(claim: Claim, told: str, work: Future[Any]) -> None:
    outcome = _late_outcome(work)
    try:
        claim.end(outcome, told)
    except InputError as error:
        alerts.error("%s", error)
        return
    write = claim.write
    if isinstance(outcome, str) or wrote_nothing(write.tool, outcome):
        alerts.warning("The write to %s with key %s has ended, and needs no settling.", write.tool, write.key)
