"""Histories as other clients and converters leave them."""

import json

import pytest

import toolmatrix as tm
from toolmatrix.dialects import read_request
from toolmatrix.dialects.conversation import content_of, joined_text
from toolmatrix.loop.history import move
from toolmatrix.schema import lower_for

DIALECTS = ["openai-chat", "openai-responses", "anthropic", "gemini", "gemini-interactions"]
USER = {"role": "user", "content": "Go."}


def turn_with(call_id):
    call = {"id": call_id, "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(call_id, content="paid"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def go_on(messages, dialect="anthropic"):
    tools = [tm.Tool("refund", "", {"type": "object", "properties": {}}, "write")]
    return tm.run_loop(messages, tools=tools, handlers={"refund": lambda: "paid"}, models=f"sim/{dialect}")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_result_after_a_later_turn_still_answers_its_call(dialect):
    words = {"role": "assistant", "content": "One moment."}
    turn = go_on([USER, turn_with("a"), words, turn_with("b"), result("a"), result("b")], dialect)
    assert turn.messages[:6] == [USER, turn_with("a"), result("a"), words, turn_with("b"), result("b")]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_half_an_emoji_does_not_end_the_conversation(dialect):
    turn = go_on([USER, turn_with("a"), result("a", "paid \ud83d")], dialect)
    assert f"sim/{dialect} refused the history: replaced half of a character." in turn.adaptations


def test_rows_of_data_in_place_of_parts_are_refused_and_not_left_out():
    with pytest.raises(tm.InputError, match=r"messages\[2\].*has no type"):
        go_on([USER, turn_with("a"), result("a", [{"order": 42}])])


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "fields",
    [
        {"content": None, "refusal": "Not that."},
        {"content": "Sorry.", "refusal": "Not that."},
        {"content": None, "audio": {"id": "audio_1", "transcript": "Not that."}},
    ],
)
def test_a_refusal_or_a_transcript_is_sent_as_text(dialect, fields):
    said = {"role": "assistant", **fields}
    turn = go_on([USER, said, USER], dialect)
    sent = read_request(dialect, turn.exchanges[0].body).messages[1]
    assert joined_text(content_of(sent)).split("\n\n") == [*filter(None, [fields["content"]]), "Not that."]
    assert turn.messages[1] == said


def test_a_backup_gets_a_turns_words_and_its_speaker():
    model = tm.make_model("backup", model="sim/openai-chat")
    said = {"role": "assistant", "name": "clerk", "audio": {"id": "audio_1", "transcript": "Hello."}}
    moved = move([said], model, lower_for(model, ()), keep_untagged=False)
    assert moved == [{"role": "assistant", "name": "clerk", "content": "Hello."}]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_legacy_call_and_its_result_are_sent_as_todays(dialect):
    called = {"role": "assistant", "content": None, "function_call": {"name": "refund", "arguments": "{}"}}
    turn = go_on([USER, called, {"role": "function", "name": "refund", "content": "paid in 1999"}], dialect)
    assert turn.messages[:3] == [USER, turn_with("call_1"), result("call_1", "paid in 1999")]
    assert "paid in 1999" in json.dumps(turn.exchanges[0].body)
