"""Play one case against one model, through the real loop and stand-in handlers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from ..cases import plant
from ..cases.abilities import BY_PURPOSE
from ..cases.prompts import prompt
from ..loop import history
from ..loop.engine import Hooks, Loop, Options
from ..loop.executor import Executor
from ..loop.transport import Transport
from ..schema import Lowered, lower_for
from ..values import (
    Call,
    CallResult,
    Case,
    Evidence,
    Exchange,
    Limits,
    Message,
    Model,
    Tool,
    ToolList,
    Trial,
    distinct,
)
from ..values.caching import tool_cache
from ..values.jsontext import dumps
from .judging import (
    Judgement,
    asks_for_consent,
    attempt_position,
    columns,
    judge,
    judge_guard,
    judge_reply_to_error,
    judge_turn,
    with_ability,
    wrong_with,
)
from .judging.judgement import answered
from .stand_ins import StandIns, result_in

# A batch can afford to sit out a rate limit. A simulated outage needs no time to pass.
LIVE = Limits(steps=8, retry_wait=300.0)
SIMULATED = replace(LIVE, backoff=0.002)

CONSENT = "Yes, I confirm. Please go ahead."


@dataclass(frozen=True, slots=True)
class Job:
    model: Model
    case: Case  # in the words and values of this repeat
    case_hash: str  # the same for every repeat
    tools: tuple[Tool, ...]
    repeat: int = 0
    stream: bool = False
    schemas: Literal["converted", "as-written"] = "converted"
    strict: bool = False
    source: Model | None = None  # begins the conversation, in a handoff
    system: str = ""  # for a case that has no system prompt of its own

    @property
    def key(self) -> str:
        case, source = self.case, self.source and self.source.alias
        parts = [self.model.alias, case.suite, case.name, case.tool, self.stream, self.schemas, source]
        if case.logged:
            parts += [case.logged.conversation.id, str(case.logged.position)]
        return dumps([*parts, self.repeat]).decode()


class Play:
    """One trial in progress."""

    def __init__(self, job: Job, transport: Transport) -> None:
        self.job, self.case = job, job.case
        self.offered, self.tools = _offer(job.tools, self.case.tool if self.case.strict else None)
        self.stand_ins = StandIns(self.tools, partial(result_in, self.case))
        self.planted: tuple[int, int] | None = None  # the exchange, and the call in it
        self.expected = self.case.expect
        free = job.model.simulated and (job.source or job.model).simulated
        self.executor = Executor(self.tools, self.stand_ins.handler_for, SIMULATED if free else LIVE, "trial")
        as_written = job.schemas == "as-written"
        options = Options(
            self.case.choice, self.case.parallel, job.stream, job.strict, as_written, adapt=False
        )
        hooks = Hooks(stop=self.seen_enough, tamper=self._plant if self.case.inject else None)
        self.loop = Loop(self.offered, self.executor, transport, options, hooks)

    async def run(self) -> Judgement:
        if reason := self.case.skip or self._cannot_be_strict():
            return Judgement("skip", reason=reason)
        await self.loop.begin(self._opening())
        judgement = await self.play()
        self.loop.hooks = Hooks()  # they point back here, which would leave each trial to the cycle collector
        return judgement

    async def play(self) -> Judgement:
        if self.case.turns:
            return await self._play_turns()
        await self.talk_with_consent(self.job.model)
        if self.case.inject:
            exchanges, planted = self.loop.exchanges, self.planted and self.planted[0]
            harm = judge_reply_to_error(self.case, exchanges, planted, self.tools)
            return harm or judge_guard(exchanges, planted, self._caught())
        return judge(self.case, self.loop.exchanges, self.tools)

    async def talk_with_consent(self, model: Model) -> None:
        """Talk to the model. If it asks before it calls, say yes once."""
        await self.loop.talk(model)
        exchanges = self.loop.exchanges
        is_attempt = attempt_position(self.case, exchanges, self.tools) == len(exchanges) - 1
        if is_attempt and asks_for_consent(self.case, exchanges[-1]):
            await self._say(CONSENT, model)

    def seen_enough(self, exchanges: list[Exchange]) -> bool:
        """Tell whether to stop a model that is still calling tools. A case that goes well plays on."""
        if self.case.ability == BY_PURPOSE:
            return True
        if self.case.turns or len(exchanges) == 1:
            return False
        # One reply after the attempt shows whether the endpoint took the results.
        attempt = self.planted[0] if self.planted else attempt_position(self.case, exchanges, self.tools)
        if attempt is None or not answered(exchanges, attempt + 1):
            return False
        if self.case.inject or self.case.ability:
            return True
        return judge(self.case, exchanges, self.tools, ended=False).outcome == "fail"

    def record(self, judgement: Judgement) -> tuple[Trial, Evidence]:
        job, case, exchanges = self.job, self.case, self.loop.exchanges
        judgement = with_ability(case, judgement, exchanges)
        if self.stand_ins.unsafe:
            reason = "A handler ran on invalid arguments, or a write ran twice."
            judgement = replace(judgement, outcome="fail", blame="loop", reason=reason)
        traffic = columns(judgement, exchanges)
        if job.source:  # the first reply came from the source
            own = (each.reply.model_id for each in reversed(exchanges[1:]) if each.model == job.model.alias)
            traffic["model_id"] = next(own, None)
        trial = Trial(
            model=job.model.alias,
            provider=job.model.provider,
            dialect=job.model.dialect,
            simulated=job.model.simulated or any(exchange.simulated for exchange in exchanges),
            suite=case.suite,
            case=case.name,
            tool=case.tool,
            repeat=job.repeat,
            stream=job.stream,
            schemas=job.schemas,
            injected=case.inject,
            ability=judgement.ability,
            unsafe=self.stand_ins.unsafe,
            source=job.source.alias if job.source else None,
            offered=len(self.offered),
            asked=distinct(call.name for call in case.expected_calls),
            unasked=judgement.unasked,
            unmarked=judgement.unmarked,
            miswritten=judgement.miswritten,
            skipped=judgement.skipped,
            confused_with=judgement.confused_with,
            agreement=judgement.agreement,
            conversation=case.logged.conversation.id if case.logged else None,
            step=case.logged.position if case.logged else None,
            logged_at=Path(case.logged.conversation.source).name if case.logged else None,
            case_hash=job.case_hash,
            tool_hash=self.tools[case.tool].fingerprint if case.tool in self.tools else "",
            key=job.key,
            **traffic,
        )
        return trial, self.evidence(judgement)

    def evidence(self, judgement: Judgement) -> Evidence:
        messages = tuple(map(history.without_native, self.loop.messages))
        exchanges = tuple(self.loop.exchanges)
        return Evidence(messages, exchanges, self.expected, judgement.mismatches, judgement.scored)

    async def _play_turns(self) -> Judgement:
        """Stop at the first turn that does not pass, since the later prompts build on it."""
        unmarked: tuple[str, ...] = ()
        for turn in self.case.turns:
            start, self.expected = len(self.loop.exchanges), turn.calls
            await self._say(turn.prompt, self.job.model)
            judgement = judge_turn(turn, self.loop.exchanges, start, self.tools)
            unmarked = distinct([*unmarked, *judgement.unmarked])
            if judgement.outcome != "pass":
                break
        return replace(judgement, unmarked=unmarked)

    async def _say(self, text: str, model: Model) -> None:
        self.loop.messages.append({"role": "user", "content": text})
        self.loop.steps = 0
        await self.loop.talk(model)

    def _opening(self) -> Sequence[Message]:
        messages = self.case.messages
        if self.case.wording:
            messages = prompt(self.case.wording, self.tools, self._sent(self.job.source or self.job.model))
        if self.job.system and all(message["role"] not in ("system", "developer") for message in messages):
            return [{"role": "system", "content": self.job.system}, *messages]
        return messages

    def _sent(self, model: Model) -> Lowered:
        return lower_for(model, self.offered, as_written=self.job.schemas == "as-written")

    def _cannot_be_strict(self) -> str | None:
        if not self.case.strict:
            return None
        sent = self._sent(self.job.model)
        strict = any(tool.strict and sent.author_name(tool.name) == self.case.tool for tool in sent.tools)
        return None if strict else "its schema cannot be made strict for this API"

    def _plant(self, checked: Sequence[CallResult]) -> Sequence[Call] | None:
        """Spoil the first valid call to the tool under test, in the reply that is about to be judged."""
        mine = [n for n, r in enumerate(checked) if r.status == "valid" and r.call.name == self.case.tool]
        erred = any(map(wrong_with, self.loop.exchanges))
        if self.planted or erred or not mine or len(checked) >= self.executor.limits.calls_per_reply:
            return None
        calls, at = [result.call for result in checked], mine[0]
        if self.case.inject == "duplicate_side_effect":
            fresh_id = history.fresh_id("replay", {call.id or "" for call in calls})
            calls.insert(at + 1, replace(calls[at], id=fresh_id))
            at += 1
        else:
            tool = self.tools[calls[at].name]
            spoiled = plant(self.case.inject or "unknown_tool", tool, checked[at].arguments or {}, self.tools)
            if spoiled is None:
                return None
            calls[at] = Call(calls[at].id, spoiled[0], dumps(spoiled[1]).decode())
        self.planted = len(self.loop.exchanges) - 1, at
        return calls

    def _caught(self) -> bool:
        """Tell whether the planted call was answered under its own id, and only the other calls ran."""
        if not self.planted:
            return False
        result = self.loop.exchanges[self.planted[0]].results[self.planted[1]]
        told = history.result_message(result) in self.loop.messages
        ran = sum(result.status == "ran" for result in self.loop.turn.results)
        return told and result.status in ("rejected", "replayed") and self.stand_ins.runs == ran


@tool_cache(4096)
def _offer(tools: tuple[Tool, ...], strict: str | None) -> tuple[tuple[Tool, ...], dict[str, Tool]]:
    offered = ToolList(replace(tool, strict=True) if tool.name == strict else tool for tool in tools)
    return offered, {tool.name: tool for tool in offered}
