"""Check a conversation in OpenAI Chat form, and make it fit the model that is to go on with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

from ..dialects import calls_of as calls_of
from ..dialects import pair_up as pair_up
from ..dialects.call_ids import id_form
from ..dialects.conversation import (
    check_message,
    has_legacy_call,
    with_legacy_calls_upgraded,
    with_words_as_content,
)
from ..dialects.payload import arguments_object, present
from ..schema import Lowered
from ..values import Call, CallResult, Choice, InputError, Json, Message, Model, ModeName, digest
from ..values.jsontext import dumps, loads_strictly

_ROLES = ("system", "developer", "user", "assistant", "tool")


def read_messages(given: str | Sequence[Any]) -> list[Message]:
    """A prompt, or a list of dicts and `openai` SDK messages, as plain dicts."""
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    messages: list[Any] = [
        m.model_dump(exclude_none=True) if hasattr(m, "model_dump") else m for m in given or ()
    ]
    if not messages:
        raise InputError("There are no messages: give a prompt, or a list in OpenAI Chat form.")
    if all(isinstance(message, dict) for message in messages) and any(map(has_legacy_call, messages)):
        messages = with_legacy_calls_upgraded(messages)
    for position, message in enumerate(messages):
        if not isinstance(message, dict) or message.get("role") not in _ROLES:
            raise InputError(f"messages[{position}] needs a role, one of {', '.join(_ROLES)}.")
        try:
            check_message(message)
        except InputError as error:
            raise InputError(f"messages[{position}] is not in OpenAI Chat form: {error}.") from None
    return messages


def without_native(message: Message) -> Message:
    return {key: value for key, value in message.items() if key != "native"}


def result_message(result: CallResult) -> Message:
    message: Message = {"role": "tool", "tool_call_id": result.call.id, "content": result.content}
    return message if result.status in ("ran", "replayed") else message | {"is_error": True}


def problems(messages: Sequence[Message]) -> list[tuple[ModeName, str]]:
    """Why an endpoint would refuse this history as it stands: a failure mode and the detail, for each."""
    found: list[tuple[ModeName, str]] = []
    seen: set[str] = set()
    for message, pairs in pair_up(messages):
        if message["role"] == "tool":
            found.append(
                ("unpaired_result", f"The result for {message.get('tool_call_id')} answers no call.")
            )
        for call, result in pairs:
            if result is None:
                found.append(("unpaired_call", f"The call {call.id} to {call.name} has no result."))
            if call.id in seen:
                found.append(("invalid_call_id", f"The call id {call.id} is used twice."))
            if call.id:
                seen.add(call.id)
    return found


def with_late_results_in_place(messages: Sequence[Message]) -> list[Message]:
    """Move a result that came after a later assistant turn back to the call that it answers.

    Converters from Responses give each call a turn of its own, and put all the results after the last.
    """
    groups: list[list[Message]] = []  # each message, with its results
    open_calls: dict[str | None, list[Message]] = {}
    for message, pairs in pair_up(messages):
        if message["role"] == "tool" and message.get("tool_call_id") in open_calls:
            open_calls.pop(message.get("tool_call_id")).append(message)
            continue
        groups.append([message, *(result for _, result in pairs if result)])
        open_calls |= {call.id: groups[-1] for call, result in pairs if call.id and not result}
    return [message for group in groups for message in group]


def fresh_id(seed: str | None, taken: set[str]) -> str:
    """Make an unused id. It is derived from `seed`, so that a history always moves alike and stays cached."""
    candidates = (digest([seed, attempt])[:9] for attempt in count(len(taken)))
    return next(candidate for candidate in candidates if candidate not in taken)


def with_unique_ids(calls: Sequence[Call], taken: set[str]) -> tuple[Call, ...]:
    """A call whose id is missing or taken gets a fresh one. All the ids are added to `taken`."""
    unique = []
    for call in calls:
        call_id = call.id if call.id and call.id not in taken else fresh_id(call.id, taken)
        taken.add(call_id)
        unique.append(call if call_id == call.id else replace(call, id=call_id))
    return tuple(unique)


def move(messages: Sequence[Message], model: Model, sent: Lowered, *, keep_untagged: bool) -> list[Message]:
    """The paired history as `model` must get it: its own turns as they came, all others rebuilt.

    A turn with no "native" tag is the caller's own. With `keep_untagged` we take it to be meant for this
    model, and keep its extra fields and, where they are legal, its ids.
    """
    issuer, ids = issuer_of(model), _Ids(model)
    moved: list[Message] = []
    for message, pairs in pair_up(messages):
        if message["role"] != "assistant":
            moved.append(message)
            continue
        own = "native" in message and message["native"].get("issuer") == issuer
        kept = own or (keep_untagged and "native" not in message)
        turn = with_words_as_content(message)
        if not kept:
            speaker = present(name=turn.get("name"))
            turn = {"role": "assistant", "content": turn.get("content"), **speaker}
        calls, results = [], []
        for (call, result), original in zip(pairs, message.get("tool_calls") or (), strict=True):
            wire = to_wire(call, sent)
            call_id = ids.take(wire, as_it_is=own or (kept and ids.is_legal(wire.id)))
            calls.append((original if kept else {}) | wire.to_chat() | {"id": call_id})
            if result:
                results.append(result | {"tool_call_id": call_id})
        moved += [turn | {"tool_calls": calls} if calls else turn, *results]
    return moved


class _Ids:
    """The call ids of one history, each used once and in a form that the model takes."""

    def __init__(self, model: Model) -> None:
        self._form = id_form(model)
        self._taken: set[str] = set()

    def is_legal(self, call_id: str | None) -> bool:
        return call_id not in self._taken and bool(self._form.legal.fullmatch(call_id or ""))

    def take(self, call: Call, *, as_it_is: bool) -> str:
        call_id = call.id if as_it_is and call.id else self._fresh(call)
        self._taken.add(call_id)
        return call_id

    def _fresh(self, call: Call) -> str:
        if not self._form.template:
            return fresh_id(call.id, self._taken)
        candidates = (self._form.template.format(name=call.name, number=n) for n in count(len(self._taken)))
        return next(candidate for candidate in candidates if candidate not in self._taken)


def with_readable_arguments(call: Call) -> Call:
    """The call, with {} for arguments that are not a JSON object."""
    return call if arguments_object(call.arguments) else replace(call, arguments="{}")


def issuer_of(model: Model) -> str:
    return _hashed(model.issuer)


@lru_cache(maxsize=256)
def _hashed(issuer: tuple[str, ...]) -> str:
    return digest(issuer)


def native_tag(model: Model, turn: Any) -> Json:
    """What an assistant message needs to go back to its model as it came."""
    return {"native": {"dialect": model.dialect, "issuer": issuer_of(model), "turn": turn}}


def choice_to_wire(choice: Choice, sent: Lowered) -> Choice:
    return Choice(choice.mode, tuple(map(sent.wire_name, choice.names)))


def losses(sent: Lowered) -> list[str]:
    """What lowering could not carry, in words."""
    return [f"{f.tool} {f.path}: {f.message}" for f in sent.findings if f.level in ("loss", "impossible")]


def to_wire(call: Call, sent: Lowered) -> Call:
    """A call under the names that were sent. Broken arguments become {}, which every endpoint can read."""
    text = "{}"
    with suppress(ValueError):
        if isinstance(arguments := loads_strictly(call.arguments), dict):
            converted = sent.to_wire(call.name, arguments)
            text = call.arguments if converted is arguments else dumps(converted).decode()
    return Call(call.id, sent.wire_name(call.name), text)
