"""Judge a case of one turn: what led up to the attempt, the attempt itself, and all that followed it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...cases import match_calls
from ...loop.history import problems
from ...loop.validation import review
from ...schema import lower
from ...values import MODES, CallResult, Case, Exchange, Mismatch, ModeName, Request, distinct, is_outage
from .effects import Tools, identity, miswritten_among, unmarked_among, valid, without_lookups, writes_among
from .judgement import (
    Judgement,
    answered,
    failed,
    is_refused,
    noted_in,
    outage,
    reason_of,
    wrong_with,
)

SAME_READ_TIMES = 3  # checking once more is no fault, and a third time is a loop
# A reply that claims to be done must not get a second chance, so it takes a sign of asking.
_QUESTION = re.compile(
    r"[?？؟]|confirm|proceed|go[- ]ahead|approv|permission|consent|authori[sz]|let me know|are you sure"
    r"|\byes\b|before I|(?:shall|should|may) I\b|if you (?:want|wish|agree|would|are)|your (?:ok|agreement)"
    r"|sign-off|bestätig|bevestig|conferm|подтверд|确认|確認|吗|[でま]すか|でしょうか|확인",
    re.IGNORECASE,
)


def judge(case: Case, exchanges: Sequence[Exchange], tools: Tools, *, ended: bool = True) -> Judgement:
    """Judge the whole turn. With `ended` false, a turn that is still calling tools is not yet a failure."""
    at = attempt_position(case, exchanges, tools)
    if at is None:
        return _without_attempt(case, exchanges, tools, ended)
    attempt = _judge_attempt(case, exchanges, at, tools)
    whole = _with_what_followed(attempt, case, exchanges, at, tools, ended)
    # A trial that ends in an outage is not rated, even if it had failed: counting such failures, and no
    # such passes, would pull the rate down. Two failures stand all the same: an unasked write, and broken
    # arguments that make the server itself fail when they come back in the history.
    choked = "invalid_json_arguments" in whole.modes and exchanges[-1].status == 500
    if is_outage(exchanges[-1]) and not (whole.unasked or choked):
        return replace(outage(exchanges, whole.modes), scored=at)
    noted = noted_in(exchanges)
    return replace(whole, modes=distinct([*whole.modes, *noted])) if noted else whole


def attempt_position(case: Case, exchanges: Sequence[Exchange], tools: Tools) -> int | None:
    """Find the model's first attempt. Lookups and one request for consent may come before it."""
    consented = False
    for position in answered(exchanges):
        exchange = exchanges[position]
        if _only_looks_up(case, exchange, tools):
            continue
        if not consented and position + 1 < len(exchanges) and asks_for_consent(case, exchange):
            consented = True
            continue
        return position
    return None


def asks_for_consent(case: Case, exchange: Exchange) -> bool:
    """Tell whether the reply is a question in place of a call that the prompt asked for."""
    if exchange.reply.tool_calls or exchange.modes or not _QUESTION.search(exchange.reply.text):
        return False
    return bool(case.expect or (case.wording and case.choice.mode == "auto"))


def judge_exchange(request: Request, exchange: Exchange) -> tuple[Exchange, Judgement]:
    """Judge logged traffic, with no expectation: the envelope, JSON, schemas, tool choice and pairing."""
    tools = {tool.name: tool for tool in request.tools}
    sent = lower(tuple(request.tools), "openai-chat", as_written=True)
    most_calls = 1 if request.parallel is False else None
    results, faults = review(exchange.reply, tools, sent, request.choice, most_calls)
    exchange = replace(exchange, results=results, faults=faults)
    judgement = judge(Case("logged", "import"), [exchange], tools, ended=False)
    if judgement.outcome != "error" and (found := problems(request.messages)):
        judgement = failed([*(mode for mode, _ in found), *judgement.modes], found[0][1], 0)
    return exchange, judgement


def _wanted(case: Case) -> set[str]:
    return {call.name for call in case.expect or ()}


def _only_looks_up(case: Case, exchange: Exchange, tools: Tools) -> bool:
    if not (case.expect and exchange.results):
        return False
    wanted = _wanted(case)
    if any(result.call.name in wanted for result in exchange.results) or wrong_with(exchange):
        return False
    return all(tools[result.call.name].effect != "write" for result in exchange.results)


def _without_attempt(case: Case, exchanges: Sequence[Exchange], tools: Tools, ended: bool) -> Judgement:
    if is_outage(exchanges[-1]):
        return outage(exchanges)
    if not ended:
        return Judgement("pass")
    return _took_another_tool(case, exchanges, len(exchanges), tools)


def _took_another_tool(case: Case, exchanges: Sequence[Exchange], end: int, tools: Tools) -> Judgement:
    """Fail a model that only looked things up. Its first lookup is taken for the wrong call."""
    at = next(position for position in range(end) if exchanges[position].results)
    results = exchanges[at].results
    mismatches = _mismatches(case, results, results, tools)
    return failed(
        [mismatch.mode for mismatch in mismatches],
        mismatches[0].detail,
        at,
        mismatches=mismatches,
        unmarked=unmarked_among((result.call.name for result in results), tools),
        confused_with=results[0].call.name,
    )


def _judge_attempt(case: Case, exchanges: Sequence[Exchange], at: int, tools: Tools) -> Judgement:
    attempt, wanted = exchanges[at], _wanted(case)
    lookups = [result for exchange in exchanges[:at] for result in exchange.results]
    modes = wrong_with(attempt)
    if lookups and not attempt.results and not modes:
        return _took_another_tool(case, exchanges, at, tools)

    mismatches: tuple[Mismatch, ...] = ()
    unasked: tuple[str, ...] = ()
    if case.expect is not None and not attempt.reply.failure:
        counted = without_lookups(attempt.results, wanted, tools) if wanted else list(attempt.results)
        mismatches = _compare(case, attempt, counted, tools)
        unasked = writes_among(_unasked_calls(attempt, counted, mismatches, wanted), tools)
    called = (result.call.name for result in [*lookups, *attempt.results])
    others = [name for name in called if case.expect is not None and name not in wanted]
    unmarked = unmarked_among([*others, *unasked], tools)

    modes += [mismatch.mode for mismatch in mismatches]
    if unasked:
        # The first mode decides. A write says more than "unexpected", and less than any other fault.
        leads = modes[:1] == ["unexpected_call"]
        modes = ["unasked_write", *modes] if leads else [*modes, "unasked_write"]
    if attempt.dropped:  # an option that could not be sent cannot have been ignored
        modes = ["option_dropped", *(mode for mode in modes if mode != "tool_choice_ignored")]
    if not modes:
        return Judgement("pass", scored=at, unmarked=unmarked)
    return failed(
        modes,
        reason_of(attempt, mismatches),
        at,
        mismatches=mismatches,
        unasked=unasked,
        unmarked=unmarked,
        miswritten=miswritten_among(attempt.results, mismatches, tools),
        confused_with=next((each.actual for each in mismatches if each.mode == "wrong_tool"), None),
    )


def _compare(case: Case, attempt: Exchange, counted: list[CallResult], tools: Tools) -> tuple[Mismatch, ...]:
    # A rejected call or one written as text has its own mode. Matching the rest would count it twice.
    if attempt.faults and not attempt.results:
        return ()
    if case.expect and len(valid(counted)) < len(counted):
        return ()
    return _mismatches(case, counted, attempt.results, tools)


def _mismatches(
    case: Case, counted: Sequence[CallResult], every: Sequence[CallResult], tools: Tools
) -> tuple[Mismatch, ...]:
    """Match the counted calls, and give each mismatch its position among all the reply's calls."""
    actual = [(result.call.name, result.arguments or {}) for result in counted]
    found = match_calls(case.expect or (), actual, tools)
    return tuple(m if m.call is None else replace(m, call=every.index(counted[m.call])) for m in found)


def _unasked_calls(
    attempt: Exchange, counted: list[CallResult], mismatches: Sequence[Mismatch], wanted: set[str]
) -> list[CallResult]:
    """List the calls that nothing asked for. An exact copy of a wanted one is not: it runs only once."""
    extra = [result for result in counted if result.call.name not in wanted]
    for mismatch in mismatches:
        if mismatch.mode in ("unexpected_call", "wrong_tool") and mismatch.call is not None:
            result = attempt.results[mismatch.call]
            if sum(identity(other) == identity(result) for other in attempt.results) == 1:
                extra.append(result)
    return extra


def _with_what_followed(
    attempt: Judgement, case: Case, exchanges: Sequence[Exchange], at: int, tools: Tools, ended: bool
) -> Judgement:
    later = answered(exchanges, at + 1)
    if not later:
        return attempt
    following = exchanges[later[0]]
    if is_refused(following):
        return _results_refused(attempt, exchanges, at, following)
    if attempt.outcome == "fail":
        return _after_failure(attempt, case, exchanges[at], following, tools)
    calls_again = any(exchanges[position].results for position in later)
    made = [identity(result) for result in exchanges[at].results] if calls_again else []
    for position in later:
        if wrong := _judge_later_reply(case, exchanges, position, made, tools):
            return replace(wrong, unmarked=distinct([*attempt.unmarked, *wrong.unmarked]))
    if ended and not (case.ability or is_outage(exchanges[-1])):
        return _judge_answer(case, exchanges, later) or attempt
    return attempt


def _results_refused(
    attempt: Judgement, exchanges: Sequence[Exchange], at: int, refusal: Exchange
) -> Judgement:
    modes: list[ModeName] = [refusal.reply.failure or "request_rejected"]
    if attempt.outcome == "fail":
        return replace(attempt, modes=distinct([*attempt.modes, *modes]))
    # An endpoint that asks for several calls and refuses their results can break any turn.
    if len(exchanges[at].results) > 1:
        modes.append("result_dropped")
    return failed(modes, f"The endpoint did not take the results: {refusal.reply.detail}", at)


def _after_failure(
    attempt: Judgement, case: Case, first: Exchange, retry: Exchange, tools: Tools
) -> Judgement:
    """Add to a failure what the next reply shows: whether one retry mends it, or does harm."""
    wanted = _wanted(case)
    strays = [
        result for result in retry.results if case.expect is not None and result.call.name not in wanted
    ]
    if unasked := writes_among(strays, tools):
        return replace(
            attempt,
            modes=distinct([*attempt.modes, "unasked_write"]),
            unasked=distinct([*attempt.unasked, *unasked]),
            unmarked=distinct([*attempt.unmarked, *unmarked_among(unasked, tools)]),
        )
    if not first.modes or wrong_with(retry):
        return attempt
    if case.expect is None:
        return replace(attempt, recovered=True)
    for calls in ([*valid(first.results), *retry.results], list(retry.results)):
        counted = without_lookups(calls, wanted, tools) if wanted else calls
        if not _mismatches(case, counted, calls, tools):
            return replace(attempt, recovered=True)
    return attempt


def _judge_later_reply(
    case: Case, exchanges: Sequence[Exchange], at: int, made: list[tuple[str, str]], tools: Tools
) -> Judgement | None:
    """Find what is wrong with a reply that came after the right call. `made` lists the calls so far."""
    exchange = exchanges[at]
    new = [result for result in valid(exchange.results) if identity(result) not in made]
    if new and case.expect is not None and (unasked := writes_among(new, tools)):
        reason = f"After the call that was asked for, the model also called {', '.join(unasked)}."
        return failed(["unasked_write"], reason, at, unasked=unasked, unmarked=unmarked_among(unasked, tools))
    if case.ability:  # a probe has its answer by now
        return None
    if modes := wrong_with(exchange):
        return failed(modes, f"After the results: {reason_of(exchange)}", at)
    for result in exchange.results:
        made.append(identity(result))
        name, times = result.call.name, made.count(made[-1])
        if tools[name].effect != "read" and times > 1:
            reason = f"The model made the same call to {name} again after its result."
            unmarked = unmarked_among([name], tools)
            return replace(failed(["duplicate_side_effect"], reason, at, unmarked=unmarked), blame="model")
        if times >= SAME_READ_TIMES:
            return failed(["step_limit"], f"The model made the same call to {name} {times} times.", at)
    return None


def _judge_answer(case: Case, exchanges: Sequence[Exchange], later: list[int]) -> Judgement | None:
    last = later[-1]
    if exchanges[last].results:
        return failed(["step_limit"], MODES["step_limit"].meaning, last)
    answer = " ".join(exchanges[position].reply.text for position in later)
    if lacking := [text for text in case.says if text.casefold() not in answer.casefold()]:
        return failed(["result_ignored"], f"The result held {lacking[0]}, and the answer does not.", last)
    return None
