"""The record of one run of the call loop."""

from dataclasses import dataclass, field
from typing import Literal

from .mode_names import ModeName
from .modes import OUTAGES
from .paths import JsonPath
from .tools import Json
from .wire import Call, Message, Reply


@dataclass(frozen=True, slots=True)
class CallResult:
    """What became of one call. Every call of a usable reply gets exactly one."""

    call: Call  # under the author's names, with the id that its result went back under
    status: Literal["valid", "rejected", "ran", "replayed", "held", "failed", "unknown"]  # valid: not run yet
    content: str = ""  # what the model was told
    arguments: Json | None = None  # set once they passed validation
    mode: ModeName | None = None
    path: str = ""  # the offending argument, as a JSON path
    detail: str = ""
    key: str | None = None  # a write's idempotency key
    steps: JsonPath = ()  # `path` as a value


@dataclass(frozen=True, slots=True)
class Exchange:
    """One HTTP request and what came of it. It holds no request header, so no key."""

    model: str  # the alias
    url: str
    body: Json  # without "tools", which is the same in every request and so is kept apart
    tools: str  # the JSON text of the body's "tools" value; empty for none
    status: int  # 0 when no response came
    content_type: str
    raw: str  # the response body
    reply: Reply
    latency_ms: float = 0.0
    ttft_ms: float | None = None
    dropped: tuple[str, ...] = ()  # what was asked for and the dialect could not express, in words
    simulated: bool = False
    results: tuple[CallResult, ...] = ()
    faults: tuple[ModeName, ...] = ()  # what validation found wrong with the reply as a whole
    notices: dict[str, str] = field(default_factory=dict)  # response headers on waiting or dropped options
    lacks: tuple[str, ...] = ()  # the abilities behind `dropped`, such as parallel_off

    @property
    def modes(self) -> list[ModeName]:
        found: list[ModeName] = [self.reply.failure, *self.faults] if self.reply.failure else [*self.faults]
        for result in self.results:
            if result.mode and result.mode not in found:
                found.append(result.mode)
        return found


def is_outage(exchange: Exchange) -> bool:
    """A wrong URL or model id counts too: it says no more about the model than an outage does."""
    reply = exchange.reply
    return reply.failure in OUTAGES or reply.cause == "unknown_model" or exchange.status == 404


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    messages: list[Message]
    modes: list[ModeName]  # every failure mode met, once each, in order
    deviations: list[str]
    exchanges: list[Exchange]
    adaptations: list[str]  # what the loop changed to get along with a model, in words
    retries: int  # requests sent again after an outage
    operation: str

    @property
    def model(self) -> str | None:
        """The alias that answered last."""
        return self.exchanges[-1].model if self.exchanges else None

    @property
    def results(self) -> list[CallResult]:
        return [result for exchange in self.exchanges for result in exchange.results]

    @property
    def unsettled(self) -> list[CallResult]:
        """Writes that may or may not have happened. Settle each through the ledger."""
        return [result for result in self.results if result.status == "unknown"]
