"""The network layer of the loop: send a request again after an outage, or with another output cap."""

import asyncio
import random
from collections.abc import AsyncIterator
from dataclasses import astuple, replace
from itertools import count

from ..values import OUTAGES, Exchange, Limits, Model, Request, Usage
from .output_caps import LEAST, own_cap
from .transport import Transport

MAX_BACKOFF = 8.0
MAX_QUEUEING = 50  # refusals of one request, however short the waits that they ask for


async def attempts(
    transport: Transport, model: Model, request: Request, limits: Limits, *, has_backup: bool = False
) -> AsyncIterator[Exchange]:
    """Yield every exchange for one request. The last is the one to act on."""
    pacer = transport.pacer(model)
    answers, failures, waited = pacer.answers, 0, 0.0
    for attempt in count():
        exchange = await _send_with_fitting_cap(transport, model, request, limits.retry_wait - waited)
        yield exchange
        reply = exchange.reply
        if reply.failure not in OUTAGES or not reply.retryable:
            return
        # Being told to wait while other requests get through is a queue, not an outage.
        is_queueing = reply.failure == "rate_limited" and pacer.answers > answers
        if not is_queueing:
            failures += 1
        delay = _delay(attempt, limits.backoff, reply.retry_after or 0.0)
        waited += delay
        if has_backup:  # a stall takes minutes, in which the backup could have answered
            waited += exchange.latency_ms / 1000
        out_of_tries = failures > limits.retries or attempt == MAX_QUEUEING + limits.retries
        if out_of_tries or waited > limits.retry_wait:
            return
        await asyncio.sleep(delay)


def _delay(attempt: int, first_backoff: float, asked: float) -> float:
    """Wait as long as the endpoint asks, but never less than the backoff: it may have rounded down to 0."""
    backoff = min(first_backoff * 2.0 ** min(attempt, 10), MAX_BACKOFF)
    return max(backoff * random.uniform(0.5, 1), asked + random.uniform(0, min(backoff, asked) / 4))


async def _send_with_fitting_cap(
    transport: Transport, model: Model, request: Request, patience: float
) -> Exchange:
    """Halve a cap that is refused, and double a lowered one that cuts the reply short.

    The exchanges on the way say nothing about the model, so only their tokens are kept.
    """
    full = own_cap(model)
    if full is None:
        return await transport.send(model, request, patience)

    async def send(cap: int) -> Exchange:
        return await transport.send(
            model if cap == full else replace(model, output_cap=cap), request, patience
        )

    known = transport.output_cap(model)
    cap = first = known.choose(full, transport.pacer(model).limit_on_caps)
    exchange = await send(cap)
    while exchange.reply.cause == "output_cap" and cap > LEAST:
        cap = max(cap // 2, LEAST)
        exchange = await send(cap)
    if cap < first:
        if exchange.reply.usage or not exchange.reply.failure:
            known.taken = min(cap, known.taken or cap)
        return exchange

    while exchange.reply.failure == "truncated" and cap < full:
        cap = min(cap * 2, full)
        longer = await send(cap)
        if longer.reply.cause == "output_cap":
            break
        exchange = _with_tokens_of(exchange, longer)
        known.needed = max(known.needed, cap)
        known.taken = known.taken and max(known.taken, cap)
    return exchange


def _with_tokens_of(discarded: Exchange, kept: Exchange) -> Exchange:
    if not discarded.reply.usage:
        return kept
    pairs = zip(astuple(discarded.reply.usage), astuple(kept.reply.usage or Usage()), strict=True)
    return replace(kept, reply=replace(kept.reply, usage=Usage(*map(sum, pairs))))
