"""One chat completion, from the client's body to the upstream and back."""

from collections.abc import Sequence
from dataclasses import replace

from .. import dialects
from ..config.redaction import Redactor
from ..loop import history
from ..loop.transport import Transport
from ..schema import lower_for
from ..values import Choice, Json, Usage
from ..values.text import shorten
from . import replies
from .callers import LONGEST_NAME, Caller
from .errors import Refusal
from .memory import Conversation
from .parameters import with_parameters
from .requests import checked
from .usage import Record


async def relay(body: Json, caller: Caller, transport: Transport, redactor: Redactor, record: Record) -> Json:
    """Make the completion, and note it in `record` on the way. Raises InputError or Refusal."""
    dropped = record.dropped
    record.alias = shorten(body["model"], LONGEST_NAME)
    model = caller.model(body["model"])
    record.simulated = model.simulated
    request = dialects.read_request("openai-chat", body)
    record.stream = request.stream
    caller.check_tools([*(tool.name for tool in request.tools), *request.choice.names])
    request = checked(request, body, model, dropped)
    model = with_parameters(model, body, dropped)

    sent = lower_for(model, tuple(request.tools))
    conversation = Conversation(caller.memory, model, request.tools, request.messages)
    if any("tool_calls" in message and "native" not in message for message in conversation.messages):
        dropped.append("Earlier calls went without reasoning state: none is held for them with this history.")
    wire = replace(
        request,
        messages=history.move(conversation.messages, model, sent, keep_untagged=True),
        tools=sent.tools,
        choice=history.choice_to_wire(request.choice, sent),
    )
    exchange = await transport.send(model, wire)

    reply, usage = exchange.reply, exchange.reply.usage or Usage()
    dropped += exchange.dropped
    dropped += history.losses(sent)
    dropped += [f"Upstream {name}: {text}" for name, text in exchange.notices.items() if "dropped" in name]
    record.simulated = exchange.simulated
    record.tools = [sent.author_name(call.name) or call.name for call in reply.tool_calls]
    record.input_tokens, record.output_tokens = usage.input_tokens, usage.output_tokens
    record.cached_tokens = usage.cached_tokens

    finish = replies.finish_reason(exchange)
    # The upstream was never told of the subset, and the client counts on it.
    if "allowed_subset" in exchange.lacks and finish == "tool_calls":
        _check_subset(request.choice, record.tools)
    message = replies.message_of(reply, sent, redactor, dropped)
    record.finish_reason = finish
    if not reply.failure:
        conversation.remember(message, reply)
    return replies.completion(model.alias, message, finish, reply.usage)


def _check_subset(choice: Choice, called: Sequence[str]) -> None:
    if not all(map(choice.allows, called)):
        raise Refusal(502, "tool_choice_ignored", "The model called a tool that tool_choice does not allow.")
