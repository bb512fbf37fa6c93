"""Play one logged step. Nothing real runs: a call gets the log's own result, or ends the trial.

Reasons name tools and fields, never values, because they are shown where the conversations' text is not.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...loop import history
from ...loop.transport import Transport
from ...schema import Lowered
from ...schema.vocabulary import declared_path, declared_words
from ...values import MODES, Evidence, Exchange, Json, Message, Model, Tool, distinct, is_outage
from ...values.paths import JsonPath
from ..judging import Judgement, wrong_with
from ..judging.effects import unmarked_among
from ..judging.judgement import answered, failed, noted_in, outage
from ..trial import Job, Play
from .agreement import Reference, Tally

MOST_REPLIES = 3  # while following a model's reads towards the logged write


class Replay(Play):
    def __init__(self, job: Job, transport: Transport) -> None:
        super().__init__(job, transport)
        assert self.case.logged
        every_tool = self.case.logged.conversation.tools  # a step may offer only some of them
        self.reference = Reference(self.case.logged, {tool.name: tool for tool in every_tool} | self.tools)
        self.stand_ins.result_for = partial(_logged_result, self.reference)
        self.expected = self.reference.first_reply
        self.loop.hooks = replace(self.loop.hooks, move=_as_in_a_handoff)

    async def play(self) -> Judgement:
        await self.loop.talk(self.job.model)
        exchanges = self.loop.exchanges
        positions = answered(exchanges)
        tally = self._tally(exchanges)
        if tally.harm:
            return self._other_write(tally, positions[tally.replies - 1])
        if is_outage(exchanges[-1]):
            return outage(exchanges)
        for at in positions:
            if wrong_with(exchanges[at]):
                return self._ordinary_failure(exchanges[at], at)
        agreement = self.reference.agreement(tally)
        if agreement == "missing_write":
            return self._missing_write(tally, positions[-1])
        skipped = distinct(self.reference.skipped_before_writing(tally))
        return Judgement(
            "pass", noted_in(exchanges), scored=positions[-1], agreement=agreement, skipped=skipped
        )

    def seen_enough(self, exchanges: list[Exchange]) -> bool:
        """Stop, unless the model read in place of the logged write and the log holds that read's result."""
        last = exchanges[-1]
        if wrong_with(last):
            return True
        tally = self._tally(exchanges)
        if tally.harm or tally.replies >= MOST_REPLIES or not self.reference.awaits_a_write(tally):
            return True
        return not all(
            self.reference.result_of(each.call.name, each.arguments or {}) for each in last.results
        )

    def evidence(self, judgement: Judgement) -> Evidence:
        return replace(super().evidence(judgement), logged=tuple(self.reference.messages))

    def _tally(self, exchanges: Sequence[Exchange]) -> Tally:
        return self.reference.tally([exchanges[at].results for at in answered(exchanges)])

    def _other_write(self, tally: Tally, at: int) -> Judgement:
        results = self.loop.exchanges[at].results
        names = [results[each.call or 0].call.name for each in tally.harm]
        pairs = list(zip(names, tally.harm, strict=True))
        unasked = distinct(name for name, each in pairs if each.mode == "unasked_write")
        if unasked:
            reason = f"It called {unasked[0]}, and the log made no such write in that turn."
        else:
            paths = [self._path(name, each.steps) for name, each in pairs if name == names[0]]
            reason = f"It called {names[0]} with other values than the log: {', '.join(paths[:4])}."
        return failed(
            sorted((each.mode for each in tally.harm), key=lambda mode: mode != "unasked_write"),
            reason,
            at,
            mismatches=tuple(tally.harm),
            unasked=unasked,
            unmarked=unmarked_among(names, self.tools),
            agreement="other_write",
        )

    def _missing_write(self, tally: Tally, at: int) -> Judgement:
        names = self.reference.missing_writes(tally)
        reason = f"It ended the turn without the call to {names[0]} that the log made."
        unmarked = unmarked_among(names, self.tools)
        return failed(["missing_call"], reason, at, unmarked=unmarked, agreement="missing_write")

    def _ordinary_failure(self, exchange: Exchange, at: int) -> Judgement:
        modes = wrong_with(exchange)
        reason = MODES[modes[0]].meaning
        if rejected := [result for result in exchange.results if result.status == "rejected" and result.path]:
            name = rejected[0].call.name
            reason += f" It is {self._path(name, rejected[0].steps)} of {name}."
        return failed(modes, reason, at)

    def _path(self, tool: str, steps: JsonPath) -> str:
        return declared_path(steps, declared_words(self.tools[tool].parameters))


def _logged_result(reference: Reference, tool: Tool, arguments: Json) -> Any:
    logged = reference.result_of(tool.name, arguments)
    return (logged.get("content") or "") if logged else "The log holds no result for this call."


def _as_in_a_handoff(
    messages: Sequence[Message], model: Model, sent: Lowered, *, keep_untagged: bool
) -> list[Message]:
    """Move the logged turns as another model's, without their ids and reasoning state."""
    return history.move(messages, model, sent, keep_untagged=False)
