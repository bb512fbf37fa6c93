"""`run_loop` and `arun_loop`: check what the caller gave, then run the loop on it."""

import asyncio
import json
import logging
import uuid
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec

from ..config import credentials, redactor_for, resolve_model
from ..config.redaction import Redactor
from ..loading import load_tools
from ..values import (
    Choice,
    Exchange,
    InputError,
    Json,
    Limits,
    LoopFailed,
    Model,
    Tool,
    ToolList,
    Turn,
    digest,
)
from ..values.caching import tool_cache
from ..values.spelling import did_you_mean
from .blocking import HandlerLoop, borrowed_handler_loop, wait_for
from .engine import Failure, Hooks, Loop, Options
from .executor import Executor
from .handlers import Handler
from .history import read_messages
from .ledger import Ledger, open_ledger
from .transport import shared_transport
from .write_once import current_operation, operation_name

P = ParamSpec("P")

audit = logging.getLogger("toolmatrix.audit")

# How `run_loop` tells `arun_loop` where async handlers go, without a public argument for it.
_handler_loop: ContextVar[HandlerLoop | None] = ContextVar("handler_loop", default=None)


async def arun_loop(
    messages: str | Sequence[Any],
    *,
    tools: Any,
    handlers: Mapping[str, Handler],
    models: Model | str | Sequence[Model | str],
    writes: Collection[str] | None = None,
    allowed: Collection[str] | None = None,
    tool_choice: str | Sequence[str] | Json | Choice | None = None,
    parallel: bool | None = None,
    strict: bool = False,
    stream: bool = False,
    operation: str | None = None,
    ledger: str | Path | Ledger | None = None,
    limits: Limits | None = None,
    fail_over_on_refusal: bool = False,
    redact: Sequence[str] = (),
) -> Turn:
    """Ask the first model, run the calls that pass validation, and go on until there is an answer.

    `models` is the fallback order. `writes` names the tools with side effects; other unmarked tools are
    reads. `allowed` names the only tools to offer, or is "reads". A write happens at most once in an
    `operation`: within this process, or with a `ledger` across processes and restarts. `redact` adds
    patterns to hide in the audit log and in errors.

    Raises LoopFailed if the turn cannot finish, and InputError, before any request, on bad arguments.
    """
    offered = _offer(await _load(tools), _names(writes), _names(allowed))
    by_name = {tool.name: tool for tool in offered}
    if missing := [name for name in by_name if not callable(handlers.get(name))]:
        raise InputError(f"These tools have no handler: {', '.join(missing)}.")
    order = _fallback_order(models)
    choice = _choice(tool_choice, by_name)
    options = Options(choice, parallel, stream, strict, fail_over_on_refusal=fail_over_on_refusal)
    begun = read_messages(messages)
    redactor = redactor_for(order, sorted(_names(redact) or ()))
    operation, ledger = await _scope_of_writes(operation, ledger)
    hooks = Hooks(observe=partial(_log, redactor, operation) if audit.isEnabledFor(logging.INFO) else None)

    read_loop = _handler_loop.get()
    # A write gets a task of its own, since it may have to outlast its time limit.
    write_loop = read_loop or HandlerLoop(asyncio.get_running_loop())
    _handler_loop.set(None)  # a handler that awaits arun_loop itself keeps to its own loop
    limits = limits or Limits()
    executor = Executor(
        by_name, handlers.__getitem__, limits, operation, ledger, redactor, read_loop, write_loop
    )
    loop = Loop(offered, executor, await shared_transport(), options, hooks)
    await loop.begin(begun)
    if failures := await loop.run(order):
        raise LoopFailed(_explain(failures, redactor), loop.turn)
    return loop.turn


def _blocking(function: Callable[P, Coroutine[Any, Any, Turn]]) -> Callable[P, Turn]:
    def run_loop(*arguments: P.args, **keywords: P.kwargs) -> Turn:
        with borrowed_handler_loop() as loop:
            token = _handler_loop.set(loop)
            try:
                return wait_for(function(*arguments, **keywords))
            finally:
                _handler_loop.reset(token)

    run_loop.__doc__ = function.__doc__
    run_loop.__qualname__ = "run_loop"
    vars(run_loop)["__wrapped__"] = function  # for help() and signature hints
    return run_loop


run_loop = _blocking(arun_loop)


async def _load(tools: Any) -> tuple[Tool, ...]:
    if not tools:
        return ()
    if isinstance(tools, list | tuple) and all(isinstance(tool, Tool | dict) for tool in tools):
        return tuple(load_tools(tools))
    return tuple(await asyncio.to_thread(load_tools, tools))  # files and MCP servers block


def _fallback_order(models: Model | str | Sequence[Model | str]) -> list[Model]:
    given = [models] if isinstance(models, Model | str) else models
    order = [resolve_model(model) for model in given]
    if not order:
        raise InputError("Name at least one model.")
    for model in order:
        credentials(model)  # a backup's missing key should show now, not during an outage
    return order


async def _scope_of_writes(
    operation: str | None, ledger: str | Path | Ledger | None
) -> tuple[str, Ledger | None]:
    """Return the operation and its ledger. With no operation, one is made up for this call alone."""
    if operation is None:
        operation = current_operation()
    if operation is None and ledger is not None:
        raise InputError(
            "A ledger protects nothing without an operation. Pass operation= with the id of the business "
            "operation, such as 'order-42', and use the same one for every retry."
        )
    if operation is None:
        return uuid.uuid4().hex, None
    name = operation_name(operation)
    if isinstance(ledger, str | Path):  # in a thread, since another process may hold the file's lock
        return name, await asyncio.to_thread(Ledger, ledger)
    return name, open_ledger(ledger)


def _explain(failures: Sequence[tuple[Model, Failure]], redactor: Redactor) -> str:
    reasons = [f"{model.alias}: {why.mode} ({redactor.text(why.detail)[:300]})" for model, why in failures]
    return f"The turn did not finish. {'; '.join(reasons)}"


def _names(given: Collection[str] | None) -> frozenset[str] | None:
    if given is None:
        return None
    return frozenset([given] if isinstance(given, str) else given)


@tool_cache(64)
def _offer(
    tools: tuple[Tool, ...], writes: frozenset[str] | None, allowed: frozenset[str] | None
) -> tuple[Tool, ...]:
    """Return the allowed tools, each with its effect settled."""
    names = [tool.name for tool in tools]
    only_reads = allowed == frozenset({"reads"}) and "reads" not in names
    _require_known("writes", writes or (), names)
    if allowed is not None and not only_reads:
        _require_known("allowed", allowed, names)
        tools = tuple(tool for tool in tools if tool.name in allowed)
    if writes is None and (unknown := [tool.name for tool in tools if tool.effect is None]):
        raise InputError(
            f"It is not known whether these tools read or write: {', '.join(unknown)}. "
            "Pass writes=[...] with those that have side effects ([] for none), or mark each with x-effect."
        )
    settled = ToolList(_with_effect(tool, writes or ()) for tool in tools)
    if only_reads:
        return ToolList(tool for tool in settled if tool.effect == "read")
    return settled


def _with_effect(tool: Tool, writes: Collection[str]) -> Tool:
    if tool.name in writes:
        return replace(tool, effect="write")
    return replace(tool, effect=tool.effect or "read")


def _choice(given: str | Sequence[str] | Json | Choice | None, tools: Collection[str]) -> Choice:
    try:
        choice = Choice.parse(given)
    except ValueError as error:
        raise InputError(str(error)) from None
    _require_known("tool_choice", choice.names, tools)
    if choice.mode == "required" and not tools:
        raise InputError("tool_choice requires a call, but no tool is offered.")
    return choice


def _require_known(argument: str, names: Collection[str], known: Collection[str]) -> None:
    for name in sorted(names):
        if name not in known:
            raise InputError(
                f"{argument} names {name!r}, which is not among the tools.{did_you_mean(name, known)}"
            )


def _log(redactor: Redactor, operation: str, exchange: Exchange, retries: int) -> None:
    for result in exchange.results:
        entry = {
            "operation": operation,
            "alias": exchange.model,
            "tool": result.call.name,
            "call_id": result.call.id,
            "arguments_hash": digest(result.call.arguments if result.arguments is None else result.arguments),
            "retries": retries,
            "finish_reason": exchange.reply.finish,
            "status": result.status,
            "mode": result.mode,
            "result": result.content,
        }
        # Redacted beside the arguments, so that a secret among them is also found where the result quotes it.
        entry = redactor.value([entry, result.call.arguments])[0]
        entry["result"] = entry["result"][:2000]
        audit.info("%s", json.dumps(entry), extra={"audit": entry})
