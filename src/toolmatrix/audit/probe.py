"""What a probe uses to send through the gateway and to see what arrived, and how a probe ends."""

import re
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from ..dialects import parse_reply
from ..loop.transport import Transport
from ..matrix.judging import Judgement
from ..simulator import Answer, Conversation, HttpError, Record, Simulator
from ..values import Blame, Dialect, Exchange, Message, Model, ModeName, Reply, Request, Tool, is_outage
from ..values.jsontext import dumps

Probe = Callable[["Link"], Awaitable[None]]  # it passes by returning

WEATHER = Tool(
    "get_weather",
    "Get the weather in a city.",
    {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
        "additionalProperties": False,
    },
)
DONE = Answer("That is done.")

_TAG = re.compile(r"probe-[0-9a-f]{12}")


class Ended(Exception):
    """The probe did not pass. With an `ability`, a failure is a condition and not a loss."""

    def __init__(self, judgement: Judgement, ability: str | None = None) -> None:
        self.judgement, self.ability = judgement, ability


class Stop(Ended):
    """Nothing more may be sent, to any alias. `reading.routes` knows such a trial by its mode and blame."""

    def __init__(self, reason: str, mode: ModeName = "unreachable") -> None:
        super().__init__(Judgement("error", (mode,), "endpoint", reason))


def lost(mode: ModeName, reason: str, ability: str | None = None, blame: Blame = "endpoint") -> Ended:
    return Ended(Judgement("fail", (mode,), blame, reason), ability)


def skipped(reason: str) -> Ended:
    return Ended(Judgement("skip", reason=reason))


class Upstream:
    """The simulator's side. A tag in the prompt tells probes apart, and defeats a gateway's cache."""

    def __init__(self, simulator: Simulator) -> None:
        self.url = simulator.url
        self.answers: dict[str, Answer | HttpError] = {}  # by tag; a gateway's retry gets the same again
        self._requests = simulator.requests
        self._arrivals: dict[str, list[Record]] = defaultdict(list)
        simulator.script = self._answer

    def _answer(self, asked: Conversation) -> Answer | HttpError | None:
        return self.answers.get(_tag_in(" ".join([asked.system, *(turn.text for turn in asked.turns)])))

    def take(self, tag: str) -> list[Record]:
        """What has arrived with this tag since it was last asked for."""
        while self._requests:
            record = self._requests.pop(0)
            self._arrivals[_tag_in(dumps(record.body).decode())].append(record)
        return self._arrivals.pop(tag, [])


def _tag_in(text: str) -> str:
    found = _TAG.search(text)
    return found[0] if found else ""


@dataclass(frozen=True, slots=True)
class Trip:
    """One request as the client saw it, and its last arrival upstream, if it had one."""

    exchange: Exchange
    record: Record | None

    @property
    def reply(self) -> Reply:
        return self.exchange.reply

    @property
    def arrived(self) -> Conversation:
        if not (self.record and self.record.conversation):
            raise self.refusal()
        return self.record.conversation

    @property
    def openness(self) -> str:
        """A sentence on whether the gateway owned up to a change."""
        said = [text for name, text in self.exchange.notices.items() if not name.endswith("retry-after")]
        return f"The gateway reported: {' '.join(said)}" if said else "The gateway did not report it."

    def refusal(self) -> Ended:
        if self.record and self.record.status != 200:
            refused = _read(self.record)
            reason = f"The upstream refused what the gateway sent: {refused.detail}"
            return lost(refused.failure or "request_rejected", reason)
        words = f"HTTP {self.exchange.status}: {self.reply.detail}"
        if self.record:
            return lost("bad_envelope", f"A good answer from the upstream came back unusable, with {words}")
        return lost("request_rejected", f"The gateway refused the request itself, with {words}")


class Link:
    """One probe's connection to both sides of the gateway. It keeps the traffic as evidence."""

    def __init__(self, model: Model, transport: Transport, upstream: Upstream, dialect: str = "") -> None:
        self.model = model
        self.dialect = dialect  # the upstream's, once a probe has reached it
        self.tag = f"probe-{secrets.token_hex(6)}"
        self.prompt: Message = {"role": "user", "content": f"Say OK. ({self.tag})"}
        self.messages: list[Message] = []
        self.sent: list[Exchange] = []
        self.evidence: list[Exchange] = []  # each request that we sent, then each that it became
        self._transport, self._upstream = transport, upstream

    async def send(self, request: Request, answer: Answer | HttpError = DONE) -> Trip:
        """Send the prompt and then the request's messages, and have the upstream give this answer."""
        self._upstream.answers[self.tag] = answer
        self.messages = [self.prompt, *request.messages]
        exchange = await self._transport.send(self.model, replace(request, messages=self.messages))
        records = self._upstream.take(self.tag)
        self.sent.append(exchange)
        self.evidence += [exchange, *map(self._as_exchange, records)]
        if records:
            self.dialect = records[-1].dialect
        elif 200 <= exchange.status < 300:
            raise self.elsewhere("was answered, but it did not reach the simulator")
        elif is_outage(exchange):
            raise _outage(exchange)
        if exchange.dropped:
            raise skipped(f"The alias's own dialect cannot ask for this. {' '.join(exchange.dropped)}")
        return Trip(exchange, records[-1] if records else None)

    async def deliver(self, request: Request, answer: Answer | HttpError) -> Trip:
        """As `send`, for a request that has to get as far as the answer."""
        trip = await self.send(request, answer)
        if not trip.record or (trip.record.status != 200 and trip.record.action is not answer):
            raise trip.refusal()
        return trip

    async def ask(self, request: Request, answer: Answer = DONE) -> Trip:
        """As `deliver`, for a good answer that has to come back as one."""
        return usable(await self.deliver(request, answer))

    async def refusal_without_gateway(self, dialect: Dialect, tools: Sequence[Tool]) -> str:
        """Why the upstream refuses these tools when we send them ourselves. Empty if it takes them."""
        direct = Model(
            f"{self.model.alias} direct", dialect, "any", f"{self._upstream.url}/v1", simulated=True
        )
        exchange = await self._transport.send(direct, Request([self.prompt], tools))
        self._upstream.take(self.tag)
        self.evidence.append(exchange)
        return exchange.reply.detail if exchange.reply.failure == "request_rejected" else ""

    def elsewhere(self, what: str) -> Stop:
        return Stop(
            f"A probe to {self.model.alias} {what} at {self._upstream.url}. "
            "The gateway may be calling a real vendor, so nothing more was sent."
        )

    def _as_exchange(self, record: Record) -> Exchange:
        body = record.body if isinstance(record.body, dict) else {}
        return Exchange(
            model=f"{self.model.alias} upstream",
            url=self._upstream.url + record.path.partition("?")[0],  # Gemini's key may be in the query
            body={key: value for key, value in body.items() if key != "tools"},
            tools=dumps(body["tools"]).decode() if "tools" in body else "",
            status=record.status,
            content_type="",
            raw=record.response.decode(errors="replace"),
            reply=_read(record),
            simulated=True,
        )


def usable(trip: Trip) -> Trip:
    if not trip.record or trip.record.status != 200:
        raise trip.refusal()
    if is_outage(trip.exchange) and trip.exchange.status != 200:
        raise _outage(trip.exchange)
    if trip.reply.failure:
        raise trip.refusal()
    return trip


def _read(record: Record) -> Reply:
    return parse_reply(record.dialect, record.response, status=record.status)


def _outage(exchange: Exchange) -> Ended:
    blame: Blame = "endpoint" if exchange.status else "network"
    return Ended(
        Judgement("error", (exchange.reply.failure or "upstream_error",), blame, exchange.reply.detail)
    )
