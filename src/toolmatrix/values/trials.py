"""What the store keeps: runs, their trials, and each trial's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple

from .cases import Expected, Mismatch
from .mode_names import ModeName
from .modes import Blame
from .tools import Json
from .turns import Exchange
from .wire import Cause, Message

Outcome = Literal["pass", "fail", "error", "skip"]
Agreement = Literal["same", "equivalent", "other_route", "missing_write", "other_write"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """One case against one model, once. The fields are the columns of `results.trials`."""

    model: str
    provider: str
    dialect: str
    simulated: bool
    suite: str
    case: str
    tool: str | None = None
    repeat: int = 0
    stream: bool = False
    outcome: Outcome
    modes: tuple[ModeName, ...] = ()  # the deciding one first; a pass may list outages that a retry got past
    deviations: tuple[str, ...] = ()
    blame: Blame | None = None
    cause: Cause | None = None  # of a refusal, where the endpoint gave one that we know
    recovered: bool = False
    retries: int = 0
    latency_ms: float | None = None  # of the first request that was answered
    input_tokens: int = 0  # summed over the trial's requests, like the other counts
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0
    ttft_ms: float | None = None
    requests: int = 0
    reason: str = ""  # why it did not pass, in words
    schemas: Literal["converted", "as-written"] = "converted"
    injected: ModeName | None = None  # the mode that we planted; such trials stay out of a model's rates
    ability: str | None = None
    unsafe: bool = False  # a handler ran on bad arguments, or a write ran twice
    source: str | None = None  # in a handoff, the alias that began the conversation
    offered: int = 0  # how many tools
    asked: tuple[str, ...] = ()  # the tools that the case expects calls to
    unasked: tuple[str, ...] = ()  # the tools that were written with, although nobody asked for it
    unmarked: tuple[str, ...] = ()  # tools that bore on the outcome, and are not marked as read or write
    miswritten: tuple[str, ...] = ()  # the writes that were asked for, and made with other values
    skipped: tuple[str, ...] = ()  # the reads that the log made ahead of a write, and the model did not
    confused_with: str | None = None  # the tool that was called in place of `tool`
    agreement: Agreement | None = None  # of a replayed step with the log
    conversation: str | None = None  # the id of the logged conversation
    step: int | None = None  # the logged reply's position in it
    logged_at: str | None = None  # the file's name and the line where that conversation ends
    model_id: str | None = None  # as the endpoint reported it
    case_hash: str = ""
    tool_hash: str = ""
    key: str  # unique within a run; resuming runs the keys that are missing


class Row(NamedTuple):
    """The columns of a trial that sampling and the decision read."""

    model: str
    suite: str
    case: str
    tool: str | None
    repeat: int
    stream: bool
    schemas: str
    source: str | None
    outcome: Outcome
    modes: Sequence[ModeName]
    deviations: Sequence[str]
    reason: str
    requests: int
    injected: ModeName | None
    ability: str | None
    unsafe: bool
    asked: Sequence[str]
    unasked: Sequence[str]
    unmarked: Sequence[str]
    miswritten: Sequence[str]
    skipped: Sequence[str]
    confused_with: str | None
    agreement: Agreement | None
    conversation: str | None
    step: int | None
    logged_at: str | None

    @classmethod
    def of(cls, trial: Trial) -> "Row":
        return cls._make(_ROW_VALUES(trial))

    @property
    def rated(self) -> bool:
        return self.outcome in ("pass", "fail")


_ROW_VALUES = attrgetter(*Row._fields)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a verdict was drawn from."""

    messages: tuple[Message, ...] = ()  # the conversation, without its "native" copies
    exchanges: tuple[Exchange, ...] = ()
    expected: tuple[Expected, ...] | None = None
    mismatches: tuple[Mismatch, ...] = ()
    scored: int | None = None  # the position of the exchange that was judged
    logged: tuple[Message, ...] = ()  # in a replay, what the log did from this step to the end of the turn


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    id: int = 0  # given by the store
    kind: Literal["matrix", "import", "audit"] = "matrix"
    fingerprint: str = ""  # of everything in the plan that can change an answer
    started: str = ""  # ISO 8601 in UTC; given by the store
    versions: dict[str, str] = field(default_factory=dict)  # given by the store
    models: dict[str, Json] = field(default_factory=dict)  # alias: its Model fields, header values left out
    tools: dict[str, str] = field(default_factory=dict)  # name: fingerprint
    sampled: tuple[str, ...] = ()  # the tools that cases were generated for
    findings: dict[str, list[Json]] = field(default_factory=dict)  # alias: what conversion changed
    settings: Json = field(default_factory=dict)  # how it was sampled, and what its decision covers
    plan: Json = field(default_factory=dict)  # the options that it can be resumed with
    parts: dict[str, str] = field(default_factory=dict)  # a hash of each thing in the fingerprint
    policy: Json = field(default_factory=dict)
    stopped: str = ""  # why it ended early, in words
    other_tokens: int = 0  # paid for, and in no trial's row: cut off by a stop, or replaced on a resume
