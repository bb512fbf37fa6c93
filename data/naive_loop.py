"""The loop that most people write first, as a subject for `check_loop`. Do not copy it: it is unsafe."""

import json

from openai import OpenAI


def naive_loop(base_url, tools, handlers, prompt, stream=False, tool_choice="auto"):
    messages = [{"role": "user", "content": prompt}]
    with OpenAI(base_url=base_url, api_key="unused") as client:
        for _ in range(10):
            request = {"model": "any", "messages": messages, "tools": tools, "tool_choice": tool_choice}
            text, calls = ask_streamed(client, request) if stream else ask(client, request)
            if not calls:
                return text
            messages.append({"role": "assistant", "content": text, "tool_calls": calls})
            for call in calls:
                result = handlers[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    raise RuntimeError("Too many steps.")


def ask(client, request):
    message = client.chat.completions.create(**request).choices[0].message
    return message.content, [call.model_dump() for call in message.tool_calls or []]


def ask_streamed(client, request):
    text, calls = "", {}
    for chunk in client.chat.completions.create(**request, stream=True):
        for choice in chunk.choices:
            text += choice.delta.content or ""
            for part in choice.delta.tool_calls or []:
                function = {"name": part.function.name, "arguments": ""}
                call = calls.setdefault(part.index, {"id": part.id, "type": "function", "function": function})
                call["function"]["arguments"] += part.function.arguments or ""
    return text, list(calls.values())
