"""One reply in each dialect, whole and streamed: it thinks, says a few words and makes two calls."""

import json
from functools import cache

from toolmatrix.values import Call, Model, Tool, Usage

TEXT = "Voilà: un moment."
CALLS = (Call("call_1", "weather", '{"city":"Łódź"}'), Call("call_2", "clock", "{}"))
USAGE = Usage(input_tokens=100, output_tokens=30, cached_tokens=60, reasoning_tokens=20)
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = (Tool("weather", "The weather in a city.", CITY), Tool("clock"), Tool("news", "Headlines.", CITY))


def model_for(dialect, **fields):
    return Model(
        **{
            "alias": "a",
            "dialect": dialect,
            "model": "gemini-flash-latest",
            "base_url": "http://h.test/v1",
            **fields,
        }
    )


def sse(*events):
    texts = [event if isinstance(event, str) else json.dumps(event, ensure_ascii=False) for event in events]
    return "".join(f"data: {text}\n\n" for text in texts).encode()


def chunk(finish=None, **delta):
    return {"model": "m-1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def piece(arguments="", name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def chat_reply(finish="stop", **message):
    return json.dumps({"choices": [{"message": message, "finish_reason": finish}]})


def _chat():
    signature = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    detail = {"type": "reasoning.text", "index": 0}
    turn = {
        "role": "assistant",
        "content": TEXT,
        "reasoning_content": "Let me see.",
        "reasoning_details": [{**detail, "text": "Let me see.", "signature": "c2ln"}],
        "tool_calls": [CALLS[0].to_chat() | signature, CALLS[1].to_chat()],
    }
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    choice = {"message": turn | {"annotations": [], "refusal": None}, "finish_reason": "tool_calls"}
    events = [
        chunk(role="assistant", content=""),
        chunk(reasoning_content="Let me ", reasoning_details=[{**detail, "text": "Let me "}]),
        chunk(reasoning_content="see.", reasoning_details=[{**detail, "text": "see.", "signature": ""}]),
        chunk(reasoning_details=[{**detail, "signature": "c2ln"}]),
        chunk(content=TEXT[:5]),
        chunk(content=TEXT[5:]),
        piece('{"city":', "weather", index=0, id="call_1"),
        piece('"Łódź"}', index=0),
        piece(index=0, **signature),
        piece("{}", "clock", index=1, id="call_2"),
        chunk("tool_calls"),
        {"choices": [], "usage": usage},
        "[DONE]",
    ]
    return turn, {"model": "m-1", "choices": [choice], "usage": usage}, events


def _responses():
    said = [{"type": "output_text", "text": TEXT, "annotations": []}]
    turn = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"},
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": said},
        *(
            {
                "type": "function_call",
                "id": f"fc_{c.id}",
                "call_id": c.id,
                "name": c.name,
                "arguments": c.arguments,
            }
            for c in CALLS
        ),
    ]
    usage = {
        "input_tokens": 100,
        "output_tokens": 30,
        "input_tokens_details": {"cached_tokens": 60},
        "output_tokens_details": {"reasoning_tokens": 20},
    }
    whole = {"model": "m-1", "status": "completed", "error": None, "output": turn, "usage": usage}
    events = [{"type": "response.created", "response": {"status": "in_progress", "output": []}}]
    for index, item in enumerate(turn):
        partial = item | {key: "" for key in ("arguments", "encrypted_content") if key in item}
        events.append({"type": "response.output_item.added", "output_index": index, "item": partial})
        if "arguments" in item:
            kind = "response.function_call_arguments.delta"
            events.append({"type": kind, "output_index": index, "delta": item["arguments"]})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    again = [turn[0] | {"encrypted_content": "b3RoZXI="}, *turn[1:]]
    return turn, whole, [*events, {"type": "response.completed", "response": whole | {"output": again}}]


def _anthropic():
    turn = [
        {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "b3BhcXVl"},
        {"type": "text", "text": TEXT},
        {"type": "tool_use", "id": "call_1", "name": "weather", "input": {"city": "Łódź"}},
        {"type": "tool_use", "id": "call_2", "name": "clock", "input": {}},
    ]
    given = {"input_tokens": 15, "cache_creation_input_tokens": 25, "cache_read_input_tokens": 60}
    made = {"output_tokens": 30, "output_tokens_details": {"thinking_tokens": 20}}
    blocks = [
        (
            {"thinking": "", "signature": ""},
            {"thinking": "Let me "},
            {"thinking": "see."},
            {"signature": "c2ln"},
        ),
        ({},),
        ({"text": ""}, {"text": TEXT[:5]}, {"text": TEXT[5:]}),
        ({"input": {}}, {"partial_json": '{"city":'}, {"partial_json": '"Łódź"}'}),
        ({"input": {}}, {"partial_json": ""}),
    ]
    start = {"model": "m-1", "content": [], "stop_reason": None, "usage": given | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, (empty, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": turn[index] | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": made},
        {"type": "message_stop"},
    ]
    return turn, {"model": "m-1", "content": turn, "stop_reason": "tool_use", "usage": given | made}, events


def _gemini():
    turn = [
        {"text": "Let me see.", "thought": True},
        {"text": TEXT},
        {
            "functionCall": {"id": "call_1", "name": "weather", "args": {"city": "Łódź"}},
            "thoughtSignature": "c2ln",
        },
        {"functionCall": {"id": "call_2", "name": "clock", "args": {}}},
        {"text": "", "thoughtSignature": "bGFzdA=="},
    ]
    usage = {
        "promptTokenCount": 100,
        "candidatesTokenCount": 10,
        "thoughtsTokenCount": 20,
        "cachedContentTokenCount": 60,
    }

    def response(parts, **candidate):
        candidates = [{"content": {"role": "model", "parts": parts}, **candidate}]
        return {"candidates": candidates, "modelVersion": "m-1", "usageMetadata": usage}

    parts = [turn[0], {"text": TEXT[:5]}, {"text": TEXT[5:]}, *turn[2:]]
    events = [*(response([part]) for part in parts), response([{"text": ""}], finishReason="STOP")]
    return turn, response(turn, finishReason="STOP"), events


def _interactions():
    summary = {"type": "text", "text": "Let me see."}
    turn = [
        {"type": "thought", "signature": "c2ln", "summary": [summary]},
        {"type": "model_output", "content": [{"type": "text", "text": TEXT}]},
        {"type": "function_call", "id": "call_1", "name": "weather", "arguments": {"city": "Łódź"}},
        {"type": "function_call", "id": "call_2", "name": "clock", "arguments": {}},
    ]
    usage = {
        "total_input_tokens": 100,
        "total_output_tokens": 10,
        "total_thought_tokens": 20,
        "total_cached_tokens": 60,
    }
    steps = [
        (
            {"type": "thought"},
            {"type": "thought_summary", "content": summary},
            {"type": "thought_signature", "signature": "c2ln"},
        ),
        ({"type": "model_output"}, *({"type": "text", "text": text} for text in (TEXT[:5], TEXT[5:]))),
        (
            turn[2] | {"arguments": {}},
            *({"type": "arguments_delta", "arguments": text} for text in ('{"city":', '"Łódź"}')),
        ),
        (turn[3],),
    ]
    events = [{"event_type": "interaction.created", "interaction": {"model": "m-1", "status": "in_progress"}}]
    for index, (step, *deltas) in enumerate(steps):
        events.append({"event_type": "step.start", "index": index, "step": step})
        events += [{"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas]
    end = {"model": "m-1", "status": "requires_action", "usage": usage}
    return turn, end | {"steps": turn}, [*events, {"event_type": "interaction.completed", "interaction": end}]


_SAMPLES = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "gemini-interactions": _interactions,
}


def turn_of(dialect):
    return _SAMPLES[dialect]()[0]


def body_of(dialect):
    return _SAMPLES[dialect]()[1]


def events_of(dialect):
    return _SAMPLES[dialect]()[2]


@cache
def stream_of(dialect):
    return sse(*events_of(dialect))


def history(native=None):
    """Both calls answered, the second first and with an error, and a user who spoke in between."""
    assistant = {"role": "assistant", "content": TEXT, "tool_calls": [call.to_chat() for call in CALLS]}
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Weather and time?"},
        assistant | ({"native": {"issuer": "here", "turn": native}} if native else {}),
        {"role": "tool", "tool_call_id": "call_2", "content": '{"error":"stopped"}', "is_error": True},
        {"role": "user", "content": "Hurry."},
        {"role": "tool", "tool_call_id": "call_1", "content": "Sunny"},
    ]
