"""The simulated vendor: from a request's body to a decision and its bytes, with no socket."""

import math
import re
import time
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from random import Random

import orjson

from . import behaviour, faults, signatures
from .caching import cache_points, prefix_tokens
from .models import MODELS, WELL_BEHAVED, SimModel
from .values import (
    Action,
    Answer,
    Call,
    Catalogue,
    Conversation,
    HttpError,
    Json,
    Record,
    Reset,
    Settings,
    Stall,
    count_tokens,
    digest,
)
from .wire import WIRES
from .wire.chat import MISTRAL_BAD_ID
from .wire.common import CUT_POINT, Reply, Request, Usage, refuse

# A faulty model's replies to one request come round again after this many, which is the default number
# of repeats. So a second run on the same simulator looks like the first.
CYCLE = 3
_REASONING_TOKENS = 24


@lru_cache(maxsize=128)
def _catalogue(dialect: str, tools: bytes) -> Catalogue:
    return Catalogue({tool.name: tool for tool in WIRES[dialect].read_tools(orjson.loads(tools))})


@lru_cache(maxsize=128)
def _check_tools(dialect: str, tools: bytes) -> None:
    WIRES[dialect].check_tools(orjson.loads(tools))


def _fraction(*parts: object) -> float:
    return int.from_bytes(digest(*parts)[:6]) / 2**48


class Vendor:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._arrivals = Counter[bytes]()  # by request, so that no draw depends on the order of others
        self._answers = Counter[bytes]()
        self._cached = set[bytes]()
        self._allowance: dict[str, tuple[float, float]] = {}  # model: requests left, and when

    def handle(self, record: Record, raw: bytes, from_url: Json) -> None:
        """Fill in the record, down to the bytes to send."""
        try:
            request, model = self._admit(record, raw, from_url)
            self._answer(record, request, model)
        except HttpError as problem:
            record.action, record.status = problem.with_traceback(None), problem.status
            record.response = orjson.dumps(WIRES[record.dialect].error(problem))

    def _admit(self, record: Record, raw: bytes, from_url: Json) -> tuple[Request, SimModel]:
        wire = WIRES[record.dialect]
        try:
            record.body = orjson.loads(raw)
            tools = orjson.dumps(record.body.get("tools") or [])
            record.conversation = wire.read(record.body | from_url, _catalogue(record.dialect, tools))
            self.check_key(record, from_url.get("key"))
            model = self._find_model(record.conversation)
            self._check_rate(record.conversation.model)
            request = Request(
                record.body, record.headers, record.conversation, self.settings.verify_signatures
            )
            _check_tools(record.dialect, tools)
            wire.check(request)
            _check_quirks(record.conversation, model)
        except KeyError as missing:
            refuse(f"Invalid request: {missing} is missing or not supported.")
        except (ValueError, TypeError, AttributeError, RecursionError):
            refuse("Invalid request: the body is not JSON of the expected shape.")
        return request, model

    def check_key(self, record: Record, in_url: str | None) -> None:
        key, headers = self.settings.key, record.headers
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        if key is None:
            return
        if record.dialect.startswith("gemini"):
            if key not in (headers.get("x-goog-api-key"), in_url):
                refuse("API key not valid. Please pass a valid API key.", code="API_KEY_INVALID")
        elif record.dialect == "anthropic":
            if key not in (bearer, headers.get("x-api-key")):
                raise HttpError(401, "API key is invalid.")
        elif key not in (bearer, headers.get("api-key")):
            raise HttpError(401, "Incorrect API key provided.")

    def _find_model(self, conversation: Conversation) -> SimModel:
        name = conversation.model
        if name.startswith("sim-") and name[4:] in MODELS:
            return MODELS[name[4:]]
        if self.settings.any_model:
            return WELL_BEHAVED[conversation.dialect]
        if conversation.dialect.startswith("gemini"):
            raise HttpError(404, f"models/{name} is not found for this API version.")
        if conversation.dialect == "anthropic":
            raise HttpError(404, f"model: {name}")
        raise HttpError(404, f"The model `{name}` does not exist or you do not have access to it.")

    def _check_rate(self, model: str) -> None:
        """A token bucket that holds one second's requests, or two if that is more."""
        if not (rpm := self.settings.rpm):
            return
        now, per_second = time.monotonic(), rpm / 60
        burst = max(2, per_second)
        left, then = self._allowance.get(model, (burst, now))
        left = min(burst, left + (now - then) * per_second)
        if left < 1:
            message = f"Rate limit reached for {model}: {rpm:g} requests per minute."
            raise HttpError(429, message, retry_after=math.ceil((1 - left) / per_second * 1000) / 1000)
        self._allowance[model] = left - 1, now

    def _answer(self, record: Record, request: Request, model: SimModel) -> None:
        asked = request.conversation
        options = asked.choice, asked.allowed, asked.parallel, asked.stream
        key = digest(self.settings.seed, asked.dialect, asked.model, asked.prefixes[-1], options)
        action = outage = self._outage(key, asked)
        if outage is None or isinstance(outage, Answer):
            action, nonce = self._decide(key, asked, model, count=outage is None)
        if isinstance(action, Answer):
            action = _with_ids(replace(action, cut=True) if outage else action, asked, model, nonce)
            if not asked.stream and (action.cut or action.error):
                action = HttpError(500, action.error) if action.error else Reset()
        if isinstance(action, HttpError):
            raise action
        record.action = action
        if isinstance(action, Answer):
            record.status = 200
            record.response = _render(Reply(request, action, nonce, self._usage(request, action)))

    def _outage(self, key: bytes, asked: Conversation) -> Action | None:
        """An Answer stands for the model's own, cut short."""
        if not self.settings.failure_rate:
            return None
        self._arrivals[key] += 1
        if _fraction(key, self._arrivals[key]) >= self.settings.failure_rate:
            return None
        outages: list[Action] = [
            HttpError(500),
            HttpError(529 if asked.dialect == "anthropic" else 503, "Overloaded"),
            HttpError(429, "Rate limit reached.", retry_after=0),
            Reset(),
            Stall(self.settings.stall_seconds),
            Answer(cut=True),
        ]
        return Random(digest(key, self._arrivals[key])).choice(outages)

    def _decide(
        self, key: bytes, asked: Conversation, model: SimModel, *, count: bool
    ) -> tuple[Action, bytes]:
        """What to answer, and the nonce that its ids are made from."""
        repeat = self._answers[key]
        self._answers[key] += count
        if self.settings.script and (scripted := self.settings.script(asked)):
            return scripted, digest(key, repeat)
        answer = behaviour.answer(asked)
        if model.faults:
            answer, repeat = _go_wrong(answer, asked, model, key, repeat)
        if asked.max_tokens and _output_tokens(answer) > asked.max_tokens:
            answer = faults.truncated(answer)
        return answer, digest(key, repeat)

    def _usage(self, request: Request, answer: Answer) -> Usage:
        points = cache_points(request)
        cached = max((tokens for key, tokens in points if key in self._cached), default=0)
        written = points[-1][1] - cached if points else 0
        self._cached.update(key for key, _ in points)
        reasoning = _REASONING_TOKENS * answer.reasoning
        total = prefix_tokens(request.conversation)[-1]
        return Usage(total, _output_tokens(answer) + reasoning, reasoning, cached, written)


def _go_wrong(
    right: Answer, asked: Conversation, model: SimModel, key: bytes, repeat: int
) -> tuple[Answer, int]:
    """The faulty model's answer, and its place in the cycle."""
    cuts = model.faults.get("cuts-streams", 0) if asked.stream and right.calls else 0
    if cuts:
        # A cut request is sent again, so it takes a place in the cycle of its own.
        repeat = repeat % (CYCLE + 1) - 1
        if repeat < 0 or cuts == 1:
            return replace(right, cut=True), repeat
    # A later request holds the ids of the first reply, which already tell the repeats apart.
    place = 0 if asked.since_prompt else repeat % CYCLE
    return faults.apply(model.faults, (_fraction(key) + place / CYCLE) % 1, asked, right), repeat % CYCLE


def _check_quirks(conversation: Conversation, model: SimModel) -> None:
    if "refuses-forced-calls" in model.faults and conversation.choice == "required":
        refuse('tool_choice: type "tool" and "any" are not supported for this model.')
    if "short-ids-only" in model.faults:
        for call in conversation.calls:
            if not re.fullmatch(r"[a-zA-Z0-9]{9}", call.id or ""):
                message = f"Tool call id was {call.id} but must be a-z, A-Z, 0-9, with a length of 9."
                refuse(message, code=MISTRAL_BAD_ID)
    if "needs-reasoning-content" in model.faults and conversation.tools:
        for turn in conversation.turns:
            if turn.role == "assistant" and turn.state is None:
                refuse("The `reasoning_content` in the thinking mode must be passed back to the API.")


def _with_ids(answer: Answer, asked: Conversation, model: SimModel, nonce: bytes) -> Answer:
    reasoning = answer.reasoning and (asked.reasoning or "needs-reasoning-content" in model.faults)

    def fresh(position: int) -> str:
        random = digest(nonce, position).hex()
        if "no-call-ids" in model.faults:
            return ""
        if "short-ids-only" in model.faults:
            return random[:9]
        prefix = WIRES[asked.dialect].ID_PREFIX
        return signatures.marked_id(asked, prefix + random[:16]) if reasoning else prefix + random

    calls = [
        Call(c.name, c.arguments, fresh(at) if c.id is None else c.id) for at, c in enumerate(answer.calls)
    ]
    return replace(answer, calls=calls, reasoning=reasoning)


def _output_tokens(answer: Answer) -> int:
    return count_tokens(answer.text) + sum(count_tokens(c.name + c.arguments) + 6 for c in answer.calls)


def _render(reply: Reply) -> bytes:
    asked, answer = reply.request.conversation, reply.answer
    wire = WIRES[asked.dialect]
    if not asked.stream:
        return orjson.dumps(wire.write(reply))
    events = list(wire.events(reply))
    if answer.cut or answer.error:
        last = max(
            (at for at, event in enumerate(events) if event == CUT_POINT), default=min(1, len(events) - 1)
        )
        events[last:] = [wire.error_event(HttpError(500, answer.error))] if answer.error else []
    return b"".join(events)
