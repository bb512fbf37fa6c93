"""Prompt caching, with no minimum length and no expiry, so that a small example shows hits."""

from .values import Conversation, count_tokens, digest
from .wire.common import Request


def prefix_tokens(conversation: Conversation) -> list[int]:
    """The input tokens before each turn, and lastly of the whole."""
    totals = [conversation.tools.tokens + count_tokens(conversation.system)]
    for turn in conversation.turns:
        texts = [turn.text, *(c.name + c.arguments for c in turn.calls), *(r.content for r in turn.results)]
        totals.append(totals[-1] + sum(count_tokens(text) + 4 for text in texts))
    return totals


def cache_points(request: Request) -> list[tuple[bytes, int]]:
    """The prefixes of a request that can be cached, shortest first, each with its key and tokens."""
    conversation, body = request.conversation, request.body
    tools = [(digest(conversation.model, conversation.tools.fingerprint), conversation.tools.tokens)]
    if conversation.dialect != "anthropic":
        return tools

    def marked(blocks: object) -> bool:
        return isinstance(blocks, list) and any(block.get("cache_control") for block in blocks)

    in_messages = body.get("cache_control") or any(marked(m["content"]) for m in body["messages"])
    if not in_messages and not marked(body.get("system")):
        return tools if marked(body.get("tools")) else []
    # A changed tool_choice invalidates the messages, but not the tools and the system prompt.
    system, *messages = zip(conversation.prefixes, prefix_tokens(conversation), strict=True)
    choice = conversation.choice, conversation.allowed, conversation.parallel
    later = [(digest(conversation.model, choice, key), tokens) for key, tokens in messages if in_messages]
    return [*tools, (digest(conversation.model, system[0]), system[1]), *later]
