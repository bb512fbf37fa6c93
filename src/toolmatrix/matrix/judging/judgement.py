"""What is found about one trial, and the questions that every kind of judging asks of an exchange."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...values import (
    MODES,
    OUTAGES,
    Agreement,
    Blame,
    Exchange,
    Mismatch,
    ModeName,
    Outcome,
    distinct,
    is_outage,
)

# These can have an error status, yet the request was taken.
_OWN_DOING = ("provider_rejected_call", "refusal")
# Worth showing, but no failure by themselves.
_NOTED = OUTAGES | frozenset[ModeName]({"fan_out", "duplicate_side_effect"})


@dataclass(frozen=True, slots=True)
class Judgement:
    outcome: Outcome
    modes: tuple[ModeName, ...] = ()
    blame: Blame | None = None
    reason: str = ""
    recovered: bool = False
    mismatches: tuple[Mismatch, ...] = ()
    scored: int | None = None  # the position of the exchange that decided it
    ability: str | None = None
    unasked: tuple[str, ...] = ()
    unmarked: tuple[str, ...] = ()
    miswritten: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    confused_with: str | None = None
    agreement: Agreement | None = None


def failed(modes: Sequence[ModeName], reason: str, scored: int, **more: Any) -> Judgement:
    """Make a failure. The first mode decides who is to blame."""
    return Judgement("fail", distinct(modes), MODES[modes[0]].blame, reason, scored=scored, **more)


def outage(exchanges: Sequence[Exchange], before: Sequence[ModeName] = ()) -> Judgement:
    """Make an error, for a trial that an outage ended."""
    modes = outages_in(exchanges[::-1])
    return Judgement("error", distinct([*modes, *before]), MODES[modes[0]].blame, exchanges[-1].reply.detail)


def outages_in(exchanges: Sequence[Exchange]) -> tuple[ModeName, ...]:
    return distinct(each.reply.failure for each in exchanges if each.reply.failure and is_outage(each))


def noted_in(exchanges: Sequence[Exchange]) -> tuple[ModeName, ...]:
    return distinct(mode for exchange in exchanges for mode in exchange.modes if mode in _NOTED)


def answered(exchanges: Sequence[Exchange], start: int = 0) -> list[int]:
    """List the positions of the exchanges that were no outage."""
    return [position for position in range(start, len(exchanges)) if not is_outage(exchanges[position])]


def is_refused(exchange: Exchange) -> bool:
    """Tell whether the endpoint would not take the request."""
    failure = exchange.reply.failure
    if failure is None or failure in _OWN_DOING:
        return False
    return failure == "bad_envelope" or MODES[failure].group in ("Request", "History")


def wrong_with(exchange: Exchange) -> list[ModeName]:
    """List what is wrong with a reply whatever was asked for."""
    over_limit = any(result.mode == "fan_out" for result in exchange.results)
    return [mode for mode in exchange.modes if mode not in _NOTED or (mode == "fan_out" and over_limit)]


def reason_of(exchange: Exchange, mismatches: Sequence[Mismatch] = ()) -> str:
    """Pick the most telling words on why a reply failed."""
    details = list(exchange.dropped)
    if exchange.reply.failure:
        details.append(exchange.reply.detail)
    details += [result.detail for result in exchange.results if result.status == "rejected"]
    details += [MODES[mode].meaning for mode in wrong_with(exchange)]
    details += [mismatch.detail for mismatch in mismatches]
    return next(filter(None, details), "")


def columns(judgement: Judgement, exchanges: Sequence[Exchange]) -> dict[str, Any]:
    """Give the fields of a Trial that come from its judgement and its traffic."""
    first = next((exchange for exchange in exchanges if not is_outage(exchange)), None)
    usages = [exchange.reply.usage for exchange in exchanges if exchange.reply.usage]
    cause = exchanges[-1].reply.cause if exchanges else None
    about_a_schema = cause == "tool_schema" and judgement.modes[:1] == ("request_rejected",)
    return {
        "outcome": judgement.outcome,
        "modes": judgement.modes,
        "blame": "schema" if about_a_schema else judgement.blame,
        "cause": cause,
        "reason": judgement.reason,
        "recovered": judgement.recovered,
        "deviations": distinct(name for exchange in exchanges for name in exchange.reply.deviations),
        "requests": len(exchanges),
        "retries": sum(map(is_outage, exchanges[:-1])),
        "latency_ms": (first.latency_ms or None) if first else None,
        "ttft_ms": first.ttft_ms if first else None,
        "model_id": first.reply.model_id if first else None,
        "input_tokens": sum(usage.input_tokens for usage in usages),
        "output_tokens": sum(usage.output_tokens for usage in usages),
        "cached_tokens": sum(usage.cached_tokens for usage in usages),
        "cache_write_tokens": sum(usage.cache_write_tokens for usage in usages),
        "reasoning_tokens": sum(usage.reasoning_tokens for usage in usages),
    }
