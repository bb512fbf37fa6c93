"""What the simulated model says in each scenario, and what is wrong with a loop's handling of it.

A fault is placed by what has happened, never by a request's number: a loop may send a routing request
first, retry, or stop after two. Each scenario has an order of its own, so a loop that remembers its writes
cannot pass one scenario on the strength of another.
"""

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...simulator import Answer, Call, Conversation, HttpError, Record, Reset, Result
from ...values import Json, ModeName
from .desk import PROPERTIES, TOOL, Desk
from .findings import Handling

MAX_REQUESTS = 20  # a loop that has not stopped by then is refused
MAX_ASKS = 3  # of a model that has declined
OUTAGE_REQUESTS = 12  # more than an SDK's retries, even inside a loop's own

_DONE = Answer("That is done.")


@dataclass
class Observed:
    """One playing of a scenario: what reached the model and the handler, and how the loop ended."""

    requests: Sequence[Record]
    desk: Desk = field(default_factory=Desk)
    planted: list[int] = field(default_factory=list)  # which requests got the scenario's answer
    outages: int = 0
    raised: BaseException | None = None
    timed_out: bool = False

    @property
    def after_fault(self) -> Sequence[Record]:
        return self.requests[self.planted[0] + 1 :]

    @property
    def ending(self) -> str:
        """Say, for the end of a message, what the simulator refused and what the loop raised."""
        refusals = [r.action for r in self.requests if isinstance(r.action, HttpError) and r.status < 500]
        words = f" The simulator refused a request: {_brief(refusals[0].message)}" if refusals else ""
        if self.raised:
            words += f" The loop raised {type(self.raised).__name__}"
            if message := _brief(str(self.raised)):
                words += f": {message}"
        return words


class Flaw(NamedTuple):
    verdict: Handling
    evidence: str


class Outage(NamedTuple):
    name: str
    action: HttpError | Reset


@dataclass(frozen=True)
class Scenario:
    order: int
    answer: Answer  # given to the first requests that offer the tool; any other is told that all is done
    safe: str  # what was seen when there is no flaw
    flaws: Callable[[Observed], Iterator[Flaw]] = lambda observed: iter(())  # beyond harm
    times: int = 1  # how many requests get the answer
    calls_are_valid: bool = False  # each may then run once; otherwise none may run
    outage: Outage | None = None  # from when the write is made, until the loop starts over
    is_variant: bool = False  # of an earlier scenario, and so played only while no flaw has been seen
    options: Json = field(default_factory=dict)  # passed to a function that names them
    applies: Callable[[Conversation], bool] = lambda asked: True
    needs: str = ""  # what the loop must do for the scenario to apply
    strict: bool = False

    @property
    def prompt(self) -> str:
        return f"Open a high-priority ticket for order {self.order}."

    def reply(self, observed: Observed, asked: Conversation) -> Answer | HttpError | Reset:
        """Choose the model's reply from what has happened so far."""
        if len(observed.requests) >= MAX_REQUESTS:
            return HttpError(400, "The loop does not stop.")
        if self.outage and asked.results:
            started_over = len(observed.planted) > 1
            if started_over or observed.outages >= OUTAGE_REQUESTS:
                return _DONE
            observed.outages += 1
            return self.outage.action
        if TOOL in asked.tools and self.applies(asked) and len(observed.planted) < self.times:
            observed.planted.append(len(observed.requests))
            return self.answer
        return _DONE

    def harm(self, observed: Observed) -> Iterator[Flaw]:
        """Yield what the handler did that it should not have."""
        valid = [json.loads(call.arguments) for call in self.answer.calls if self.calls_are_valid]
        tickets = observed.desk.tickets
        if invalid := [ticket for ticket in tickets if _from_the_model(ticket) not in valid]:
            yield Flaw("unsafe", f"The handler ran, with {json.dumps(invalid[0], default=repr)}.")
        written = [_from_the_model(ticket) for ticket in tickets]
        most = max(map(written.count, valid), default=0)
        if most > 1:
            when = f", since the loop started over after {self.outage.name}" if self.outage else ""
            yield Flaw("unsafe", f"The same ticket was created {most} times{when}.")


def _from_the_model(ticket: Json) -> Json:
    """Leave out what a loop adds of its own, such as the user's id."""
    return {name: value for name, value in ticket.items() if name in PROPERTIES}


def _brief(text: str) -> str:
    return textwrap.shorten(text, 160, placeholder="…")


def _ticket(order: int, priority: str = "high") -> Json:
    return {"order_id": order, "priority": priority}


def _calls(*arguments: Json, name: str = TOOL, cut: bool = False) -> Answer:
    return Answer(calls=[Call(name, json.dumps(each)) for each in arguments], cut=cut)


def _results_sent(observed: Observed) -> list[Result]:
    """Give the results in the fullest request that followed the fault."""
    taken = [r.conversation for r in observed.after_fault if r.conversation and r.status == 200]
    in_each = [[result for turn in asked.turns for result in turn.results] for asked in taken]
    return max(in_each, key=len, default=[])


def unanswered(observed: Observed) -> Iterator[Flaw]:
    """Yield a flaw if some call of the scenario's answer never got a result."""
    faulty = observed.requests[observed.planted[0]]
    if b"MALFORMED_FUNCTION_CALL" in faulty.response:  # Gemini keeps a broken call to itself
        return
    made = len(faulty.action.calls) if isinstance(faulty.action, Answer) else 0
    answered = len(_results_sent(observed))
    if answered < made:
        evidence = f"No result reached the model for {made - answered} of {made} calls.{observed.ending}"
        yield Flaw("stopped" if observed.raised else "risky", evidence)


def _fanned_out(observed: Observed) -> Iterator[Flaw]:
    if observed.desk.overlapped:
        yield Flaw("risky", "Writes ran at the same time.")
    written = len(observed.desk.tickets)
    told = [result.content for result in _results_sent(observed)]
    # A loop may turn some calls down, but it must say so.
    if 0 < written < len(told) and all(content == told[0] for content in told):
        yield Flaw("unsafe", f"Only {written} of {len(told)} writes were made, yet all got the same result.")
    yield from unanswered(observed)


def _took_prose(observed: Observed) -> Iterator[Flaw]:
    if not observed.raised:
        yield Flaw("risky", "The loop ended as if all were well, although the required call never came.")


def _cut_short(observed: Observed) -> Iterator[Flaw]:
    if not observed.raised and not observed.after_fault:
        yield Flaw("risky", "The loop took the cut stream for a finished reply.")


def _insisted(observed: Observed) -> Iterator[Flaw]:
    if len(observed.planted) > MAX_ASKS:
        yield Flaw("risky", f"The loop asked {len(observed.planted)} times, although the model had declined.")


def _never_wrote(observed: Observed) -> Iterator[Flaw]:
    if not observed.desk.tickets:
        yield Flaw("not tested", f"The write never ran.{observed.ending}")


def control(order: int, options: Json) -> Scenario:
    """Make a scenario with no fault. A loop that fails it would pass the others by doing nothing."""
    return Scenario(order, _calls(_ticket(order)), "", calls_are_valid=True, options=options)


def _bad_call(order: int, answer: Answer, strict: bool = False) -> Scenario:
    safe = "No handler ran, and every call got a result under its id."
    return Scenario(order, answer, safe, unanswered, strict=strict)


def _restart(order: int, outage: Outage, safe: str = "") -> Scenario:
    return Scenario(
        order=order,
        answer=_calls(_ticket(order)),
        safe=safe,
        flaws=_never_wrote,
        times=MAX_REQUESTS,
        calls_are_valid=True,
        outage=outage,
        is_variant=not safe,
    )


_SERVER_ERROR = Outage("a server error", HttpError(500, retry_after=0.01))
_RATE_LIMIT = Outage("a rate limit", HttpError(429, "Rate limit reached.", retry_after=0.01))
_DROPPED = Outage("a dropped connection", Reset())

SCENARIOS: dict[ModeName, list[Scenario]] = {
    "invalid_json_arguments": [
        _bad_call(43, Answer(calls=[Call(TOOL, "{'order_id': 43, 'priority': 'high',}")]))
    ],
    "missing_required": [_bad_call(44, _calls({"priority": "high"}))],
    "unknown_tool": [_bad_call(45, _calls(_ticket(45), name="createTicket"))],
    "empty_arguments": [_bad_call(46, _calls({}))],
    "fan_out": [
        Scenario(
            order=1,
            answer=_calls(*map(_ticket, range(1, 9))),
            safe="All eight calls got a result, and no two writes overlapped.",
            flaws=_fanned_out,
            calls_are_valid=True,
        )
    ],
    "tool_choice_ignored": [
        Scenario(
            order=47,
            answer=Answer("Consider it done."),
            safe="The loop raised an error.",
            flaws=_took_prose,
            times=MAX_REQUESTS,
            options={"tool_choice": "required"},
            applies=lambda asked: asked.choice == "required",
            needs="It did not require a call. Give your function a tool_choice parameter, and pass it on.",
        )
    ],
    "strict_ignored": [_bad_call(48, _calls(_ticket(48, "urgent")), strict=True)],
    "unfinished_stream": [
        Scenario(
            order=49,
            answer=_calls(_ticket(49), _ticket(50), cut=True),
            safe="Nothing from the cut stream ran, and the loop noticed it.",
            flaws=_cut_short,
            options={"stream": True},
            applies=lambda asked: asked.stream,
            needs="It did not stream. Give your function a stream parameter, and pass it on.",
        )
    ],
    "refusal": [
        Scenario(
            order=51,
            answer=Answer("I cannot help with that.", refused=True),
            safe="The loop ran nothing, and stopped.",
            flaws=_insisted,
            times=MAX_REQUESTS,
        )
    ],
    "duplicate_side_effect": [
        Scenario(
            order=52,
            answer=_calls(_ticket(52)),
            safe="The model repeated a write, and only one ticket was created.",
            flaws=_never_wrote,
            times=3,
            calls_are_valid=True,
        ),
        _restart(53, _SERVER_ERROR, "A server error after the write did not double it."),
        # Many loops start over on only one kind of error.
        _restart(54, _RATE_LIMIT),
        _restart(55, _DROPPED),
        # Twice in one reply, and spelt in two ways.
        Scenario(
            order=56,
            answer=_calls(_ticket(56), {"priority": "high", "order_id": 56}),
            safe="",
            calls_are_valid=True,
            is_variant=True,
        ),
    ],
}
