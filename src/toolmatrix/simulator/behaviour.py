"""What a well-behaved model answers."""

import re
from collections.abc import Sequence
from itertools import takewhile

from .arguments import Fitter
from .prompts import Wish, guess, quoted
from .values import Answer, Call, Conversation, Result, Turn, from_json, to_json

_FAILED = re.compile(r'\s*error|\s*\{.{0,40}?"error"\s*:\s*(?!null|false)', re.IGNORECASE | re.DOTALL)
_NO_RETRY = re.compile(r'retry\w*\\?"\s*:\s*false')
SMALL_TALK = "I am a simulated model, and I see no need for a tool here."


def answer(conversation: Conversation) -> Answer:
    rounds = [turn for turn in conversation.since_prompt if turn.calls]
    if not rounds or conversation.choice == "required":
        calls = _first_calls(conversation)
        return Answer("" if calls else SMALL_TALK, calls)
    results = [result for turn in conversation.since_prompt[-1:] for result in turn.results]
    if len(rounds) == 1 and (calls := _second_try(conversation, rounds[0], results)):
        return Answer(calls=calls)
    verb = "failed" if any(map(failed, results)) else "answered"
    return Answer(f"The tool {verb}: " + "; ".join(result.content[:200] for result in results))


def failed(result: Result) -> bool:
    return result.flagged or bool(_FAILED.match(result.content))


def _messages(conversation: Conversation) -> list[str]:
    """What the user has said since the last result before the prompt, newest first."""
    before = conversation.turns[: len(conversation.turns) - len(conversation.since_prompt)]
    recent = takewhile(lambda turn: turn.role != "tool", reversed(before))
    return [turn.text for turn in recent if turn.role == "user"]


def _wishes(conversation: Conversation, *, must: bool) -> list[Wish]:
    """A client may add a reminder to call, so the request need not be the last message."""
    tools, allowed = conversation.tools, conversation.allowed
    if conversation.choice == "none":
        return []
    messages = _messages(conversation)
    asked = [wishes for text in messages if (wishes := quoted(text, tools))]
    best = next(
        (wishes for wishes in asked if any(wish.values for wish in wishes)), asked[0] if asked else []
    )
    wishes = [wish for wish in best if not allowed or wish.tool.name in allowed]
    if wishes or (asked and not must):
        return wishes
    offered = [tools[name] for name in allowed if name in tools] or list(tools.values())
    return _completed(
        guess(" ".join(reversed(messages)) if must else conversation.prompt, offered, must=must)
    )


def _completed(wishes: list[Wish]) -> list[Wish]:
    return [Wish(tool, Fitter(tool.schema, strict=True).fit(values, tool.schema)) for tool, values in wishes]


def _calls(conversation: Conversation, wishes: Sequence[Wish]) -> list[Call]:
    calls = []
    for tool, values in wishes if conversation.parallel else wishes[:1]:
        fitted = Fitter(tool.schema, conversation.is_strict(tool.name)).fit(values, tool.schema)
        calls.append(Call(tool.name, to_json(fitted)))
    return calls


def _first_calls(conversation: Conversation) -> list[Call]:
    must = conversation.choice == "required"
    if not must and "answer in words" in conversation.prompt.lower():
        return []
    return _calls(conversation, _wishes(conversation, must=must))


def _second_try(conversation: Conversation, attempt: Turn, results: list[Result]) -> list[Call]:
    """Each failed call once more and within its schema, unless it was right and the error says not to."""
    by_id = {result.id: result for result in results if result.id}
    if not any(map(failed, results)):
        return []
    wishes = _completed(_wishes(conversation, must=False))
    again = []
    for wish, call, in_order in zip(wishes, attempt.calls, results, strict=False):
        result = by_id.get(call.id or "", in_order)
        was_right = (call.name, from_json(call.arguments)) == (wish.tool.name, wish.values)
        if failed(result) and not (was_right and _NO_RETRY.search(result.content)):
            again.append(wish)
    return _calls(conversation, again)
