"""History that the server held, put back from the earlier calls in the log.

A request may name the response that it continues, a conversation that it belongs to, or single items.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...dialects import facts_of
from ...values import Json, Message
from .calls import LoggedCall, Place, first_text
from .scratch import Scratch, key_of
from .steps import Step, read_step

_INSTRUCTIONS = ("instructions", "system_instruction")  # which the server does not carry over
_CREATED = re.compile(r'"created_at":\s*([0-9]{1,18})')  # in a response, or in a stream's events


class HeldHistories:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.db = scratch.db
        self.db.executescript("""
            CREATE TABLE held (id BLOB PRIMARY KEY, value BLOB);
            CREATE TABLE waiting (previous BLOB, step BLOB);
            CREATE TABLE in_conversations (created INTEGER, step BLOB);
            CREATE INDEX waiting_by_previous ON waiting (previous);
        """)
        self._first_created = self._last_created = 0

    def read(self, place: Place, call: LoggedCall) -> list[Step]:
        """Read a call. Return the steps whose history is now known: this one, and any that waited for it."""
        items, all_found = self._referenced_items(call.request)
        step = read_step(place, call, items)
        if not facts_of(step.call.dialect).server_holds_history:
            return [step]
        step = replace(step, partial=not all_found)
        for item in (step.reply and step.reply.native) or ():
            self._put(first_text(item, "id"), item, kind="item")
        previous = _previous_id(step.call.request)
        if previous and self._get(previous) is None:
            self.db.execute("INSERT INTO waiting VALUES (?, ?)", (key_of(previous), self.scratch.pack(step)))
            return []
        if not previous and _conversation_id(step.call.request):
            self._put_off(step)
            return []
        return self._with_followers(step)

    def remaining(self) -> Iterator[Step]:
        """Yield the steps of conversations, oldest first. Then those that continue what the log lacks."""
        # Times are in whole seconds, so the log's own direction settles a tie.
        direction = -1 if self._last_created < self._first_created else 1
        query = "SELECT step FROM in_conversations ORDER BY created, rowid * ?"
        for [packed] in self.db.execute(query, (direction,)):
            yield from self._with_followers(self.scratch.unpack(packed))
        for [packed] in self.db.execute("SELECT step FROM waiting ORDER BY rowid"):
            yield replace(self.scratch.unpack(packed), partial=True)

    def _put_off(self, step: Step) -> None:
        """Keep a step of a conversation for later, since the log may yet have an earlier one."""
        if found := _CREATED.search(step.call.response or ""):
            self._last_created = int(found[1])
            self._first_created = self._first_created or self._last_created
        row = (self._last_created, self.scratch.pack(step))
        self.db.execute("INSERT INTO in_conversations VALUES (?, ?)", row)

    def _with_followers(self, step: Step) -> list[Step]:
        known, queue = [], [step]
        while queue:
            known.append(self._completed(queue.pop()))
            queue += self._release(known[-1].reply_id)
        return known

    def _completed(self, step: Step) -> Step:
        body = step.call.request
        messages = list(step.request.messages)
        split = 1 if first_text(body, *_INSTRUCTIONS) else 0
        conversation = _conversation_id(body)
        source = _previous_id(body) or conversation
        earlier, partial = self._get(source) or ([], bool(conversation) and _opens_with_result(messages))
        history = [*earlier, *messages[split:]]
        request = replace(step.request, messages=messages[:split] + history)
        step = replace(step, request=request, partial=step.partial or partial)

        if step.reply and (step.reply.text or step.reply.tool_calls):
            for name in (step.reply_id, conversation):
                self._put(name, ([*history, step.reply.message], step.partial))
        return step

    def _release(self, reply_id: str) -> list[Step]:
        if self._get(reply_id) is None:
            return []
        rows = self.db.execute("SELECT step FROM waiting WHERE previous = ?", (key_of(reply_id),)).fetchall()
        self.db.execute("DELETE FROM waiting WHERE previous = ?", (key_of(reply_id),))
        return [self.scratch.unpack(packed) for [packed] in rows]

    def _referenced_items(self, body: Json) -> tuple[list[Any] | None, bool]:
        """Return the input with each item in place of its reference, and whether all were found."""
        if not isinstance(body.get("input"), list):
            return None, True
        items, all_found = [], True
        for item in body["input"]:
            match item:
                case {"type": "item_reference", "id": str(name)}:
                    stored = self._get(name, kind="item")
                    all_found = all_found and stored is not None
                    items.append(stored or item)
                case _:
                    items.append(item)
        return items, all_found

    def _get(self, name: str, kind: str = "history") -> Any:
        row = self.db.execute("SELECT value FROM held WHERE id = ?", (key_of(f"{kind} {name}"),)).fetchone()
        return self.scratch.unpack(row[0]) if row else None

    def _put(self, name: str, value: Any, kind: str = "history") -> None:
        if name:
            row = (key_of(f"{kind} {name}"), self.scratch.pack(value))
            self.db.execute("INSERT OR REPLACE INTO held VALUES (?, ?)", row)


def _previous_id(body: Json) -> str:
    return first_text(body, "previous_response_id", "previous_interaction_id")


def _conversation_id(body: Json) -> str:
    conversation = body.get("conversation")
    return (
        first_text(conversation, "id") if isinstance(conversation, dict) else first_text(body, "conversation")
    )


def _opens_with_result(messages: list[Message]) -> bool:
    roles = (message["role"] for message in messages if message["role"] not in ("system", "developer"))
    return next(roles, "tool") == "tool"
