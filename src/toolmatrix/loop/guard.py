"""The rules that let a write happen once. `run_loop` and `write_once` both follow them from here.

A write's key is made of the operation, the tool, the arguments and a number. A retry or a failover brings a
new call id, so the id plays no part. The number is 0 until the conversation repeats the write after a
different one, as in "on, off, on". It depends on this conversation alone, never on what else the ledger
holds, so a rerun of the operation arrives at the same keys and repeats nothing.
"""

import asyncio
import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ..values import Json, Message, NothingHappened, Tool, digest
from ..values.jsontext import canonical
from .answers import Answer, held_for, held_in_doubt, is_replay_of, replay_of
from .claims import ENCLOSING, Claim, alert, off_the_loop, wrote_nothing
from .handlers import KEY
from .ledger import Ledger
from .ledger_rows import Write

POLL_SECONDS = 0.05

_EMPTY: tuple[object, ...] = (None, "", [], {})


class Identity(NamedTuple):
    """What makes two calls the same write."""

    tool: str
    arguments: str


def identity_of(tool: Tool, arguments: Json) -> Identity:
    """Leave out what does not tell writes apart: a default that was spelled out, and a model's own key."""
    defaults = _defaults_of(tool)
    keys = {name: arguments[name] for name in tool.key_fields if arguments.get(name) not in _EMPTY}
    # Key fields that are left empty name nothing, and would make different writes pass for one.
    needed = [name for name in tool.key_fields if defaults.get(name) in _EMPTY]
    if tool.key_fields and (not needed or any(name in keys for name in needed)):
        counted = keys
    else:
        counted = {name: value for name, value in arguments.items() if name != KEY or name in keys}
    identifying = {
        name: value
        for name, value in counted.items()
        if name not in defaults or canonical(value) != canonical(defaults[name])
    }
    return Identity(tool.name, canonical(identifying))


def _defaults_of(tool: Tool) -> Json:
    return {
        name: schema["default"]
        for name, schema in tool.parameters.get("properties", {}).items()
        if isinstance(schema, dict) and "default" in schema
    }


def _flips_a_switch(tool: Tool, one: Identity, other: Identity) -> bool:
    """Tell whether two writes differ only in arguments that are true in one and false in the other."""
    if one.tool != other.tool:
        return False
    defaults = _defaults_of(tool)
    first, second = (defaults | json.loads(each.arguments) for each in (one, other))
    pairs = [(first.get(name), second.get(name)) for name in first | second]
    return all(isinstance(a, bool) and isinstance(b, bool) for a, b in pairs if a != b)


@dataclass(frozen=True, slots=True)
class Ask:
    """A call to a write."""

    tool: Tool
    arguments: Json
    identity: Identity
    seen: int  # the guard's `progress` when the model made the call
    call_id: str = ""
    followed_by: tuple[Identity, ...] = ()  # the later writes of the same reply


@dataclass(frozen=True, slots=True)
class _Latest:
    """The last time that a conversation asked for a write."""

    number: int
    done: bool
    progress: int  # just after it


class Recorded:
    """An operation's writes, read once to look up all the calls of a history."""

    def __init__(self, writes: Sequence[Write]) -> None:
        self._by_key = {write.key: write for write in writes}
        self._by_call = {(w.call_id, w.tool, w.arguments): w for w in writes if w.call_id}

    def __len__(self) -> int:
        return len(self._by_key)

    def find(self, write: Write) -> Write | None:
        """Find the write that this very call made, or else the one with its key."""
        return self._by_call.get((write.call_id, write.tool, write.arguments)) or self._by_key.get(write.key)


class Guard:
    """Decides on the writes of one conversation in one operation."""

    def __init__(self, operation: str) -> None:
        self.operation = operation
        self._lock = threading.Lock()
        self._done: list[Identity] = []  # the writes that it asked for and that happened, in order
        self._latest: dict[Identity, _Latest] = {}
        self._shown: set[str] = set()  # keys of the writes that the model knows about
        self._to_show: dict[Identity, set[str]] = {}  # those that it will know once it has read an answer
        self._doubted: Identity | None = None  # the last call, if it was held to ask whether it is meant

    @property
    def progress(self) -> int:
        """How many writes the conversation has got done."""
        return len(self._done)

    def foreign_ask(self, tool: Tool, arguments: Json) -> Ask:
        """Describe a call from another's loop, where we see neither the end of a reply nor a restart."""
        identity = identity_of(tool, arguments)
        self.answers_read(only=identity)  # only the same call, made again, shows that its answer was read
        asked_again = identity == self._doubted
        self._doubted = None
        # "On, off, on" is meant. Any other repeat may as well be a loop that has started over.
        switched_back = any(_flips_a_switch(tool, identity, other) for other in self._done_since(identity))
        return Ask(tool, arguments, identity, seen=self.progress if asked_again or switched_back else 0)

    def claim(self, ledger: Ledger, ask: Ask, seconds: float) -> Claim | Answer:
        """Get the right to run a write, or the answer to give. Waits up to `seconds` for running writes."""
        deadline = time.monotonic() + seconds
        while (decision := self._try_to_claim(ledger, ask, deadline)) is None:
            time.sleep(POLL_SECONDS)
        return decision

    async def aclaim(self, ledger: Ledger, ask: Ask, seconds: float) -> Claim | Answer:
        """As `claim`, without blocking the event loop."""
        attempt = partial(self._try_to_claim, ledger, ask, time.monotonic() + seconds)
        while (decision := await off_the_loop(ledger, attempt, if_cancelled=_give_back)) is None:
            await asyncio.sleep(POLL_SECONDS)
        return decision

    def note(self, ask: Ask, claim: Claim, outcome: str | BaseException) -> None:
        """Take note of how a write ended, as far as the model is told. Call it before `claim.end`."""
        if isinstance(outcome, str):
            self._note(ask.identity, claim.write.number, done=True)
            self._shown.add(claim.write.key)
        elif not wrote_nothing(ask.tool.name, outcome):
            self._note(ask.identity, claim.write.number, done=False)

    def answers_read(self, only: Identity | None = None) -> None:
        """Take note that the model has read the answers so far, or those to `only` one write."""
        with self._lock:
            for identity in [only] if only else list(self._to_show):
                self._shown |= self._to_show.pop(identity, set())

    def recall(self, ask: Ask, answer: Message | None, recorded: Recorded) -> Answer | None:
        """Take note of a call in the caller's history. Returns what the ledger knows of it, if anything."""
        expected = self._row_for(ask, self._number(ask) or 0)
        write = recorded.find(expected)
        if write is None:
            return None
        replay = replay_of(write)
        content = replay.content if answer is None else answer.get("content")
        if answer is None and not write.finished:
            alert(write)
        was_replayed = is_replay_of(write, content)
        knows_result = write.finished and (was_replayed or content == write.result)
        if knows_result:
            self._shown.add(write.key)
        # A history may hold the same call, with the same result, from an earlier operation.
        made_it = write.call_id == ask.call_id or (knows_result and not write.call_id)
        if (made_it or was_replayed) and write.state != "failed":
            number = write.number if write.call_id else expected.number  # format 1 kept neither
            self._note(ask.identity, number, done=write.state == "done")
        return replay

    def _number(self, ask: Ask) -> int | None:
        """Say which time of this write a call means. None if it could as well be the last or a new one."""
        latest = self._latest.get(ask.identity)
        if latest is None:
            return 0
        if ask.tool.allow_repeats:
            return latest.number + 1
        if ask.tool.key_fields:  # its author has said what makes a new write
            return latest.number
        since = self._done_since(ask.identity)
        if since == ask.followed_by[: len(since)]:  # nothing came after it, or the reply repeats that too
            return latest.number
        return latest.number + 1 if ask.seen > latest.progress else None

    def _done_since(self, identity: Identity) -> tuple[Identity, ...]:
        latest = self._latest.get(identity)
        return tuple(self._done[latest.progress :]) if latest else ()

    def _row_for(self, ask: Ask, number: int) -> Write:
        key = digest([self.operation, *ask.identity, number], length=32)
        arguments = canonical(ask.arguments)
        return Write(self.operation, key, ask.tool.name, arguments, number=number, call_id=ask.call_id)

    def _try_to_claim(self, ledger: Ledger, ask: Ask, deadline: float) -> Claim | Answer | None:
        """Decide on a write, or return None while a running one is worth waiting for."""
        number = self._number(ask)
        if number is None:
            return self._doubt(ledger, ask)
        write = self._as_recorded(ledger, ask, self._row_for(ask, number))
        in_the_way = ledger.claim(write, partial(self._obstacles, write))
        if not in_the_way:
            return Claim(ledger, write)
        if number != self._number(ask):  # a call in another thread has just moved the conversation on
            return None
        if time.monotonic() < deadline and in_the_way[0].running:
            return None
        return self._answer(ask, write, in_the_way)

    def _as_recorded(self, ledger: Ledger, ask: Ask, write: Write) -> Write:
        """Keep the key that a ledger has for this write. Those of format 1 counted empty key fields."""
        if any(ask.arguments.get(name) in _EMPTY for name in ask.tool.key_fields):
            for row in ledger.writes(self.operation):
                is_alike = (row.tool, row.number) == (write.tool, write.number)
                if is_alike and identity_of(ask.tool, json.loads(row.arguments)) == ask.identity:
                    return replace(write, key=row.key)
        return write

    def _doubt(self, ledger: Ledger, ask: Ask) -> Answer:
        self._doubted = ask.identity
        last = self._row_for(ask, self._latest[ask.identity].number)
        return held_in_doubt(last, [row for row in ledger.writes(self.operation) if row.key == last.key])

    def _answer(self, ask: Ask, write: Write, in_the_way: list[Write]) -> Answer:
        first, *later = in_the_way
        if first.key != write.key:
            self._about_to_show(ask, in_the_way)
            return held_for(write, in_the_way)
        # After "on", and an "off" that may or may not have happened, no answer to "on" is known to be true.
        unsure = [other for other in later if other.tool == write.tool and not other.finished]
        if unsure and ask.identity in self._latest and not ask.tool.key_fields:
            self._about_to_show(ask, [first, *unsure])
            return held_for(write, [first, *unsure])
        self._about_to_show(ask, [first])
        if first.state != "failed":
            self._note(ask.identity, write.number, done=first.state == "done")
        return replay_of(first, later)

    def _about_to_show(self, ask: Ask, writes: list[Write]) -> None:
        """Take note of the writes that an answer tells of, and raise the alert for any unsettled one."""
        for write in writes:
            if not write.finished and not write.running:
                alert(write)
        with self._lock:
            finished = (write.key for write in writes if write.finished)
            self._to_show.setdefault(ask.identity, set()).update(finished)

    def _obstacles(self, write: Write, earlier: list[Write]) -> list[Write]:
        """Find the same write and what followed it, or else any running one, or else this tool's.

        Beside the same write, only those count that are in question.
        """
        for position, other in enumerate(earlier):
            if other.key == write.key:
                return [other, *filter(self._in_question, earlier[position + 1 :])]
        enclosing = {claim.write.key for claim in ENCLOSING.get()}
        earlier = [other for other in earlier if other.key not in enclosing]
        if running := [other for other in earlier if other.running]:
            return running
        return [other for other in earlier if other.tool == write.tool and self._in_question(other)]

    def _in_question(self, write: Write) -> bool:
        return write.key not in self._shown or not write.finished

    def _note(self, identity: Identity, number: int, *, done: bool) -> None:
        """Move the conversation on. A replay of what it has already got done does not."""
        with self._lock:
            latest = self._latest.get(identity)
            if latest and (latest.number, latest.done) >= (number, done):
                return
            if done:
                self._done.append(identity)
            self._latest[identity] = _Latest(number, done, self.progress)


def _give_back(attempt: Future[Claim | Answer | None]) -> None:
    """Release a claim that came through after its caller was cancelled. The handler never ran."""
    if not attempt.exception() and isinstance(claim := attempt.result(), Claim):
        claim.end(NothingHappened())
