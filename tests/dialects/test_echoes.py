import json

import pytest

from toolmatrix.dialects import echoes, parse_reply

TOOLS = [{"type": "function", "name": f"tool_{n}", "description": "Does a thing. " * 5} for n in range(20)]
CALL = {"type": "function_call", "call_id": "c1", "name": "tool_1", "arguments": "{}"}


def whole(**fields):
    return json.dumps({"status": "completed", **fields})


def streamed(**fields):
    event = {"type": "response.completed", "response": {"status": "completed", **fields}}
    return f"event: response.completed\ndata: {json.dumps(event)}\n\n"


@pytest.mark.parametrize("written", [whole, streamed])
def test_a_reply_reads_the_same_with_its_tool_list_as_without(written):
    bare = parse_reply("openai-responses", written(output=[CALL]))
    assert bare.tool_calls
    for _ in range(2):  # the second time, the list is known
        assert parse_reply("openai-responses", written(output=[CALL], tools=TOOLS)) == bare


@pytest.mark.parametrize("written", [whole, streamed])
@pytest.mark.parametrize("echoed", [{}, {"tools": TOOLS}])
def test_the_same_list_inside_the_answer_is_kept(written, echoed):
    parse_reply("openai-responses", written(output=[CALL], tools=TOOLS))
    found = {"type": "tool_search_output", "tools": TOOLS}
    reply = parse_reply("openai-responses", written(output=[found, CALL], **echoed))
    assert reply.native[0] == found

    call = CALL | {"arguments": {"tools": TOOLS}}
    reply = parse_reply("openai-responses", written(output=[call], **echoed))
    assert json.loads(reply.tool_calls[0].arguments) == {"tools": TOOLS}


def test_a_reply_that_is_cut_inside_or_after_its_tool_list_is_not_usable():
    text = whole(output=[CALL], tools=TOOLS, usage={})
    parse_reply("openai-responses", text)
    for end in (len(text) // 2, len(text) - 1):
        assert parse_reply("openai-responses", text[:end]).failure == "bad_envelope"


def test_the_parts_and_the_list_make_up_the_body():
    body = (streamed(tools=TOOLS) * 3).encode()
    echo, parts = echoes.split(body)
    assert (json.loads(echo), len(parts)) == (TOOLS, 4)
    assert echo.join(parts) == body
