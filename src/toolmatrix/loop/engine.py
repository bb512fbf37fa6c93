"""The call loop. The matrix measures this same loop, with `adapt` off and a single model.

Three layers of failure are handled apart. A model's mistake goes back to it, for one corrective retry.
A tool's failure goes back as a result (executor.py). An outage is retried (retries.py). What is left over
goes to the next model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .. import dialects
from ..schema import Lowered, lower_for
from ..values import (
    AUTO,
    OUTAGES,
    Abilities,
    Call,
    CallResult,
    Choice,
    Exchange,
    Limits,
    Message,
    Model,
    ModeName,
    Reply,
    Request,
    Tool,
    Turn,
)
from . import history, outages
from .executor import Executor
from .plainer import plainer
from .retries import attempts
from .transport import Transport
from .validation import review

# Nothing came that could go into the history.
_ASK_AGAIN = ("empty_reply", "provider_rejected_call", "call_in_text")
# The ability that a refusal shows a model to lack.
_LEARNED: dict[ModeName | None, str] = {
    "forced_call_refused": "forced_calls",
    "invalid_call_id": "any_call_id",
}
_NOTHING_KNOWN = Abilities()


@dataclass(frozen=True, slots=True)
class Options:
    choice: Choice = AUTO
    parallel: bool | None = None
    stream: bool = False
    strict: bool = False
    as_written: bool = False
    adapt: bool = True  # work around the abilities that a model lacks
    fail_over_on_refusal: bool = False


@dataclass(frozen=True, slots=True)
class Hooks:
    """How the matrix and the audit log take part in a turn."""

    stop: Callable[[list[Exchange]], bool] | None = None  # asked after each step whose turn would go on
    tamper: Callable[[Sequence[CallResult]], Sequence[Call] | None] | None = None  # calls to put in a reply
    observe: Callable[[Exchange, int], None] | None = None  # told of each step, and of its retries
    move: Callable[..., list[Message]] = history.move


@dataclass(frozen=True, slots=True)
class Failure:
    mode: ModeName
    detail: str


@dataclass(slots=True)
class _Stint:
    """One model's part in a turn."""

    model: Model
    sent: Lowered  # the tools as it gets them
    asked: Choice  # the tool_choice of its next request, in wire names
    mistakes: int = 0  # faulty replies in a row


class Loop:
    """One conversation: `begin` takes its history, then `run` or `talk` goes on with it."""

    def __init__(
        self,
        tools: tuple[Tool, ...],
        executor: Executor,
        transport: Transport,
        options: Options,
        hooks: Hooks,
    ) -> None:
        self.tools, self.executor, self.transport = tools, executor, transport
        self.options, self.hooks, self.limits = options, hooks, executor.limits
        self.messages: list[Message] = []
        self.exchanges: list[Exchange] = []
        self.adaptations: list[str] = []
        self.modes: list[ModeName] = []
        self.retries = self.steps = 0
        self._choice = options.choice  # what a reply is held to; relaxed once a required call has come
        self._wire: list[Message] = []  # `messages` as the present model gets them
        self._meant_for: str | None = None  # the alias that the caller's own assistant turns belong to
        self._has_backup = False
        self._on_trial = False  # the present model was down, and has not answered since

    @property
    def turn(self) -> Turn:
        answered = self.steps and self.messages[-1]["role"] == "assistant"
        text = self.messages[-1].get("content") if answered else None
        deviations = (deviation for exchange in self.exchanges for deviation in exchange.reply.deviations)
        return Turn(
            text=text or "",
            messages=self.messages,
            modes=list(dict.fromkeys(self.modes)),
            deviations=list(dict.fromkeys(deviations)),
            exchanges=self.exchanges,
            adaptations=list(dict.fromkeys(self.adaptations)),
            retries=self.retries,
            operation=self.executor.operation,
        )

    async def begin(self, messages: Sequence[Message]) -> None:
        """Take over the caller's history. Open calls are answered, but never run just to fill the gap."""
        for mode, detail in history.problems(messages):
            self.modes.append(mode)
            self.adaptations.append(f"Mended the history: {detail}")
        for message, pairs in history.pair_up(history.with_late_results_in_place(messages)):
            if message["role"] != "tool":
                self.messages.append(message)
            for call, answer in pairs:
                if made_up := await self.executor.recall(call, answer):
                    self.messages.append(history.result_message(made_up))
                elif answer:
                    self.messages.append(answer)

    async def run(self, models: Sequence[Model]) -> list[tuple[Model, Failure]]:
        """Try the models in order. Returns nothing if one finished, or else why each gave up."""
        self._meant_for = models[0].alias
        failures: list[tuple[Model, Failure]] = []
        for model, standing in self._line_up(models):
            self._has_backup = len(failures) + 1 < len(models)
            self._on_trial = standing == "due" and model is not models[-1]
            failure = await self.talk(model)
            if failure and failure.mode in OUTAGES:
                outages.OF_PROCESS.failed(model, again=standing == "due")
            else:
                outages.OF_PROCESS.answered(model)
            if failure is None:
                return []
            failures.append((model, failure))
            if self._ends_the_turn(failure):
                break
        return failures

    def _line_up(self, models: Sequence[Model]) -> Iterator[tuple[Model, outages.Standing]]:
        """Put the models that are down last. They are still tried if no other one finishes."""
        down = []
        for model in models:
            standing = outages.OF_PROCESS.standing(model, self.limits.cooldown)
            if standing == "down":
                down.append(model)
                continue
            self.adaptations += [f"{other.alias} was down a moment ago: it went last." for other in down]
            yield model, standing
        for model in down:
            yield model, "down"

    def _ends_the_turn(self, failure: Failure) -> bool:
        """Tell whether no other model should take over."""
        if failure.mode == "refusal":
            return not self.options.fail_over_on_refusal
        return failure.mode == "step_limit" or bool(self.executor.trouble)

    async def talk(self, model: Model) -> Failure | None:
        """Go on with one model until it gives a final answer, is stopped, or has to be given up."""
        stint = self._prepare(model)
        while self.steps < self.limits.steps:
            exchange = await self._step(stint)
            reply = exchange.reply
            if self.executor.trouble:
                return self._give_up("tool_failed", self.executor.trouble)
            if reply.failure and reply.failure not in _ASK_AGAIN:
                if adapted := self._work_around(stint, reply):
                    stint = adapted
                    continue
                return Failure(reply.failure, reply.detail)

            mistake = _mistake(exchange)
            is_final_answer = not mistake and not reply.tool_calls
            if is_final_answer or (self.hooks.stop and self.hooks.stop(self.exchanges)):
                return None
            stint.mistakes = stint.mistakes + 1 if mistake else 0
            if stint.mistakes > self.limits.corrections:
                return mistake
            self._prepare_next_request(stint, reply)
        return self._give_up("step_limit", f"There was no final answer after {self.limits.steps} replies.")

    def _give_up(self, mode: ModeName, detail: str) -> Failure:
        self.modes.append(mode)
        return Failure(mode, detail)

    def _known_abilities(self, model: Model) -> Abilities:
        """Return the abilities to adapt to. The matrix adapts to none, so that it measures them."""
        return model.abilities if self.options.adapt else _NOTHING_KNOWN

    def _prepare(self, model: Model) -> _Stint:
        """Fit the tools, the history and the tool_choice to a model."""
        abilities = self._known_abilities(model)
        if abilities.chat_tools is False and model.dialect == "openai-chat":
            model = replace(model, dialect="openai-responses")
            self.adaptations.append(f"{model.alias} takes no tools on Chat Completions: used Responses.")
        sent = self._lower_tools(model)
        self._move_history(model, sent)

        asked = self._choice
        if abilities.forced_calls is False and asked.mode == "required":
            self.adaptations.append(f"{model.alias} cannot be forced: sent auto with an instruction.")
            self._instruct(sent)
            asked = AUTO
        elif "native" in self.messages[-1]:
            # The history ends with the words of a model that was given up, and Claude takes no prefill.
            self._instruct(sent)
        return _Stint(model, sent, history.choice_to_wire(asked, sent))

    def _lower_tools(self, model: Model) -> Lowered:
        tools, strict = self.tools, self.options.strict
        if self._known_abilities(model).strict is False and (strict or any(tool.strict for tool in tools)):
            tools = tuple(replace(tool, strict=False) for tool in tools)
            strict = False
            self.adaptations.append(f"{model.alias} has no strict mode: arguments were checked here only.")
        sent = lower_for(model, tools, strict=strict, as_written=self.options.as_written)
        if self.options.adapt:
            self.adaptations += [f"{model.alias}: {loss}" for loss in history.losses(sent)]
        return sent

    def _move_history(self, model: Model, sent: Lowered) -> None:
        self._meant_for = self._meant_for or model.alias
        keep_untagged = model.alias == self._meant_for
        self._wire = self.hooks.move(self.messages, model, sent, keep_untagged=keep_untagged)
        if any(message.get("tool_calls") and "native" not in message for message in self._wire):
            self.adaptations.append(f"{model.alias} got earlier calls without reasoning state of its own.")

    def _work_around(self, stint: _Stint, refusal: Reply) -> _Stint | None:
        """Change what the endpoint refused. Returns None if nothing is left to change."""
        if not self.options.adapt:
            return None
        model = stint.model
        ability = _LEARNED.get(refusal.failure)
        if ability and getattr(model.abilities, ability) is not False:
            lacking: dict[str, Any] = {ability: False}
            return self._prepare(replace(model, abilities=replace(model.abilities, **lacking)))
        if refusal.cause == "tool_choice" and stint.asked != AUTO:  # replies are still held to the choice
            self.adaptations.append(f"{model.alias} refused the tool_choice: sent auto, and checked it here.")
            stint.asked = AUTO
            return stint
        is_unexplained = refusal.failure == "request_rejected" and not refusal.cause
        if is_unexplained and (found := plainer(self._wire, model)):
            self._wire, change = found
            self.adaptations.append(f"{model.alias} refused the history: {change}.")
            return stint
        return None

    def _prepare_next_request(self, stint: _Stint, reply: Reply) -> None:
        if reply.failure:  # the history is as it was, so the same request goes again
            return
        if stint.asked.mode == "required":  # forcing again would never let the model answer
            stint.asked = AUTO
        if not reply.tool_calls:
            self._instruct(stint.sent)

    def _instruct(self, sent: Lowered) -> None:
        """Ask for a real call, in a new message: editing an earlier one would void Claude's thinking."""
        text = "Make a real tool call, or answer without one. A call written in text does not run."
        if self._choice.mode == "required":
            names = " or ".join(map(sent.wire_name, self._choice.names)) or "one of the tools"
            text = f"You must call {names} now, as a real tool call."
        instruction = {"role": "user", "content": text}
        self.messages.append(instruction)
        self._wire.append(instruction)

    async def _step(self, stint: _Stint) -> Exchange:
        """Send one request, and give each call in its reply a result."""
        exchange, retries = await self._send(stint)
        if not exchange.reply.failure:
            self.steps += 1
            exchange = await self._act(stint, exchange)
            self.exchanges[-1] = exchange
            self.modes += exchange.modes
        if self.hooks.observe:
            self.hooks.observe(exchange, retries)
        return exchange

    async def _send(self, stint: _Stint) -> tuple[Exchange, int]:
        """Return the last exchange for the next request, and how often it was sent again."""
        model, parallel = stint.model, self.options.parallel
        if parallel and self._known_abilities(model).parallel_calls is False:
            parallel = False
        request = Request(tuple(self._wire), stint.sent.tools, stint.asked, parallel, self.options.stream)
        before = len(self.exchanges)
        limits = self._request_limits()
        async for exchange in attempts(self.transport, model, request, limits, has_backup=self._has_backup):
            self.exchanges.append(exchange)
            self.modes += exchange.modes
        self._on_trial = False
        retries = len(self.exchanges) - before - 1
        self.retries += retries
        self.adaptations += [f"{model.alias}: {dropped}" for dropped in exchange.dropped]
        return exchange, retries

    def _request_limits(self) -> Limits:
        """A model that was down gets one request to show that it is back, if a backup is waiting."""
        return replace(self.limits, retries=0) if self._on_trial else self.limits

    async def _act(self, stint: _Stint, exchange: Exchange) -> Exchange:
        """Check a reply's calls, run the valid ones, and add the reply and the results to the history."""
        arrived = self._with_reused_ids_noted(exchange.reply)
        reply, checked, faults = self._review(stint, self._with_unique_ids(stint.model, arrived))
        results = await self.executor.run(checked) if checked else ()
        if self._choice.mode == "required" and any(result.status != "rejected" for result in results):
            self._choice = AUTO
        self._remember(stint.model, reply, results)
        if not results and not faults:
            return exchange
        return replace(exchange, reply=arrived, results=results, faults=faults)

    def _review(
        self, stint: _Stint, reply: Reply
    ) -> tuple[Reply, tuple[CallResult, ...], tuple[ModeName, ...]]:
        """Validate a reply, with any fault that the matrix plants in it."""
        limit = 1 if self.options.parallel is False else self.limits.calls_per_reply
        checked, faults = review(reply, self.executor.tools, stint.sent, self._choice, limit)
        planted = self.hooks.tamper(checked) if self.hooks.tamper else None
        if planted:
            reply = _with_calls(stint.model, reply, [history.to_wire(call, stint.sent) for call in planted])
            checked, faults = review(reply, self.executor.tools, stint.sent, self._choice, limit + 1)
        return reply, checked, faults

    def _remember(self, model: Model, reply: Reply, results: Sequence[CallResult]) -> None:
        """Add a reply and its results: as they came for the model, and under the author's names for us."""
        as_it_came = reply.message | history.native_tag(model, reply.native)
        ours = dict(as_it_came)
        if results:
            ours["tool_calls"] = [result.call.to_chat() for result in results]
        answers = [history.result_message(result) for result in results]
        self._wire += [as_it_came, *answers]
        self.messages += [ours, *answers]

    def _with_reused_ids_noted(self, reply: Reply) -> Reply:
        """Add a deviation if the model uses an id that it can see in its history."""
        if not reply.tool_calls or "duplicate_id" in reply.deviations:
            return reply
        visible = _result_ids(self._wire)
        if any(call.id in visible for call in reply.tool_calls):
            return replace(reply, deviations=(*reply.deviations, "duplicate_id"))
        return reply

    def _with_unique_ids(self, model: Model, reply: Reply) -> Reply:
        if not reply.tool_calls:
            return reply
        # Another model's ids were mapped for this one, but they are still in the history that we hand back.
        taken = _result_ids(self._wire) | _result_ids(self.messages)
        calls = history.with_unique_ids(reply.tool_calls, taken)
        return reply if calls == reply.tool_calls else _with_calls(model, reply, calls)


def _result_ids(messages: Sequence[Message]) -> set[str]:
    return {message.get("tool_call_id") or "" for message in messages if message["role"] == "tool"}


def _with_calls(model: Model, reply: Reply, calls: Sequence[Call]) -> Reply:
    return replace(reply, tool_calls=tuple(calls), native=dialects.amend(model.dialect, reply.native, calls))


def _mistake(exchange: Exchange) -> Failure | None:
    """Find what the model did wrong in a reply, if anything."""
    if exchange.reply.failure:
        return Failure(exchange.reply.failure, exchange.reply.detail)
    if not exchange.results and exchange.faults:
        return Failure(exchange.faults[0], "The reply has text where a tool call was due.")
    for result in exchange.results:
        if result.status == "rejected" and result.mode:
            return Failure(result.mode, result.detail)
    return None
