"""What a well-behaved model answers."""

import re
from collections.abc import Sequence
from itertools import takewhile

from .arguments import Fitter
from .prompts import Wish, guess, quoted
from .values import Answer, Call, Conversation, Result, Turn, from_json, to_json

_FAILED = re.compile(r'\s*error|\s*\{.{0,40}?"error"\s*:\s*+(?!null|false)', re.IGNORECASE | re.DOTALL)
_NO_RETRY = re.compile(r'retry\w*\\?"\s*:\s*false')
_NO_CALL = re.compile("answer in words|nothing for you to do", re.IGNORECASE)
_SMALL_TALK = "I am a simulated model, and I see no need for a tool here."


def answer(conversation: Conversation) -> Answer:
    rounds = [turn for turn in conversation.since_prompt if turn.calls]
    if not rounds or conversation.choice == "required":
        calls = _calls(conversation, _wishes(conversation))
        return Answer("" if calls else _SMALL_TALK, calls)
    results = [result for turn in conversation.since_prompt[-1:] for result in turn.results]
    if len(rounds) == 1 and (calls := _second_try(conversation, rounds[0], results)):
        return Answer(calls=calls)
    verb = "failed" if any(map(failed, results)) else "answered"
    return Answer(f"The tool {verb}: " + "; ".join(result.content[:200] for result in results))


def failed(result: Result) -> bool:
    return result.flagged or bool(_FAILED.match(result.content))


def _messages(conversation: Conversation) -> list[str]:
    """The user's messages, newest first, back to the last results. A reminder may follow the request."""
    before = conversation.turns[: len(conversation.turns) - len(conversation.since_prompt)]
    recent = takewhile(lambda turn: turn.role != "tool", reversed(before))
    return [turn.text for turn in recent if turn.role == "user"]


def _wishes(conversation: Conversation) -> list[Wish]:
    tools, allowed, messages = conversation.tools, conversation.allowed, _messages(conversation)
    must = conversation.choice == "required"
    if conversation.choice == "none" or not messages:
        return []
    if len(messages) > 1 and "must call" in messages[0]:  # how a client forces a model that refuses forcing
        named = set(re.findall(r"[\w.:-]*\w", messages.pop(0)))
        must, allowed = True, allowed or tuple(name for name in tools if name in named)
    if not must and _NO_CALL.search(messages[0]):
        return []
    asked = next(filter(None, (quoted(text, tools) for text in messages)), [])
    wishes = [wish for wish in asked if not allowed or wish.tool.name in allowed]
    if wishes or (asked and not must):
        return _completed(wishes) if "with the nearest one" in messages[0] else wishes
    offered = [tool for tool in tools.values() if not allowed or tool.name in allowed]
    return _completed(guess(messages[0], offered, must=must))


def _completed(wishes: list[Wish]) -> list[Wish]:
    return [Wish(tool, Fitter(tool.schema, strict=True).fit(values, tool.schema)) for tool, values in wishes]


def _calls(conversation: Conversation, wishes: Sequence[Wish]) -> list[Call]:
    calls = []
    for tool, values in wishes if conversation.parallel else wishes[:1]:
        fitted = Fitter(tool.schema, conversation.is_strict(tool.name)).fit(values, tool.schema)
        calls.append(Call(tool.name, to_json(fitted)))
    return calls


def _second_try(conversation: Conversation, attempt: Turn, results: list[Result]) -> list[Call]:
    """Each failed call once more and within its schema, unless it was right and the error says not to."""
    by_id = {result.id: result for result in results if result.id}
    if not any(map(failed, results)):
        return []
    wishes = _completed(_wishes(conversation))
    again = []
    for wish, call, in_order in zip(wishes, attempt.calls, results, strict=False):
        result = by_id.get(call.id or "", in_order)
        was_right = (call.name, from_json(call.arguments)) == (wish.tool.name, wish.values)
        if failed(result) and not (was_right and _NO_RETRY.search(result.content)):
            again.append(wish)
    return _calls(conversation, again)
