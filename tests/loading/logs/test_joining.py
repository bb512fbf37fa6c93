import gzip
import json
import random
import tracemalloc

import pytest
from logged import LYON, SYSTEM, TOOLS, call, pair, pairs, read, result, user, words, write_lines

from toolmatrix.loading.logs import read_conversations
from toolmatrix.values import Choice


def tour(name, turns=3):
    messages = [SYSTEM]
    for turn in range(turns):
        city, call_id = f"{name}{turn}", f"c{turn}"
        messages += [user(f"{city}?"), call(city, call_id), result("sunny", call_id), words(f"{city}: sun.")]
    return tuple(messages)


def test_steps_are_joined_in_any_order_and_duplicates_dropped(joined):
    tours = [tour(name) for name in "abc"]
    records = [record for messages in tours for record in pairs(messages)] * 2
    random.Random(0).shuffle(records)
    conversations = sorted(joined(*records), key=lambda each: each.messages[1]["content"])
    assert [each.messages for each in conversations] == tours
    assert all(each.steps == [2, 4, 6, 8, 10, 12] and not each.sent for each in conversations)
    assert len({id(each.tools) for each in conversations}) == 1


def test_failed_calls_are_no_steps(joined):
    first, second = pairs(LYON)
    cut = {"choices": [{"message": words("Su"), "finish_reason": "length"}]}
    [conversation] = joined(first, second | {"status": 429}, second | {"response": cut}, second)
    assert (conversation.messages, conversation.steps) == (LYON, [2, 4])


def test_a_branch_does_not_repeat_the_steps_of_its_trunk(joined):
    main, branch = joined(*pairs(LYON), pair(LYON[:4], words("Bright.")))
    assert (main.steps, branch.steps) == ([2, 4], [4])
    assert branch.messages == (*LYON[:4], words("Bright.")) and main.id != branch.id


def test_branches_that_differ_only_in_what_was_sent_have_their_own_ids(joined):
    main, trimmed = joined(*pairs(LYON), pair(LYON[1:4], LYON[4]))
    assert main.messages == trimmed.messages and main.id != trimmed.id


def test_two_customers_who_open_alike_each_have_the_step(joined):
    opening = [user("Hi"), words("Hello")]
    records = [pair(opening[:1], opening[1], reply_id) for reply_id in ("r1", "r2")]
    records += [pair([*opening, user(city)], call(city)) for city in ("Lyon", "Oslo")]
    assert [each.steps for each in joined(*records)] == [[1, 3], [1, 3]]


def test_replies_that_the_log_does_not_show_being_made_are_no_steps(joined):
    records = pairs(tour("a"))
    [conversation] = joined(records[1], records[4])
    assert (conversation.messages, conversation.steps) == (tour("a")[:11], [4, 10])


@pytest.mark.parametrize(
    "sent",
    [
        lambda history: [SYSTEM, *history[1:][-5:]],
        lambda history: history if len(history) < 8 else [SYSTEM, user("A summary."), *history[-5:]],
        lambda history: [{"role": "system", "content": f"It is {len(history)} o'clock."}, *history[1:]],
        lambda history: (
            [m | {"content": "…"} if m["role"] == "tool" else m for m in history[:-1]] + history[-1:]
        ),
    ],
    ids=["window", "summary", "clock", "old results cleared"],
)
def test_a_rewritten_history_is_joined_and_each_step_keeps_its_own(joined, sent):
    a, b = pairs(tour("a"), sent), pairs(tour("b"), sent)
    conversations = joined(*(record for both in zip(a, b, strict=True) for record in both))
    for conversation, name, records in zip(conversations, "ab", (a, b), strict=True):
        assert conversation.messages[1:] == tour(name)[1:]
        histories = [list(conversation.request(step).messages) for step in conversation.steps]
        assert histories == [record["request"]["messages"] for record in records]


def test_an_equal_reply_alone_does_not_join_strangers(joined):
    other = pair([user("Bonjour"), words("Hello"), user("Lyon?")], call("Lyon"))
    assert [each.steps for each in joined(pair([user("Hi")], words("Hello")), other)] == [[1], [3]]


def test_an_agent_that_goes_round_in_circles_loses_no_step(joined):
    there = pair([call("Lyon"), result("?")], call("Oslo"))
    back = pair([call("Oslo"), result("?")], call("Lyon"))
    [conversation] = joined(there, back)
    assert len(conversation.steps) == 2


def test_a_reply_is_known_again_under_another_id_and_spacing(joined):
    first, second = pairs(LYON)
    loose = {"function": {"name": "weather", "arguments": '{ "city": "Lyon" }'}}
    first["response"]["choices"][0]["message"] = {"content": "One moment.", "tool_calls": [loose]}
    [conversation] = joined(first, second)
    assert (conversation.messages, conversation.steps) == (LYON, [2, 4])


def test_a_step_keeps_its_own_tools_and_choice(joined):
    first, second = pairs(LYON)
    first["request"]["tool_choice"] = "required"
    second["request"]["tools"] = [{"type": "function", "function": {"name": "other"}}]
    [conversation] = joined(first, second)
    assert [tool.name for tool in conversation.tools] == ["weather", "other"]
    requests = [conversation.request(step) for step in conversation.steps]
    assert [(each.choice, [tool.name for tool in each.tools]) for each in requests] == [
        (Choice("required"), ["weather"]),
        (Choice(), ["other"]),
    ]


def test_snapshots_of_a_growing_conversation_are_one(joined):
    messages = tour("a")
    [conversation] = joined(*({"messages": messages[:end], "tools": TOOLS} for end in (3, 6, 13, 13, 9)))
    assert (conversation.messages, conversation.steps) == (messages, [2, 4, 6, 8, 10, 12])


RESPONSES = [
    ({"input": "Lyon?"}, {"type": "function_call", "call_id": "c1", **LYON[2]["tool_calls"][0]["function"]}),
    (
        {"input": [{"type": "function_call_output", "call_id": "c1", "output": "sunny"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Sunny."}]},
    ),
]


def stateful(number, **fields):
    request, item = RESPONSES[number]
    response = {"id": f"r{number}", "status": "completed", "output": [item | {"id": f"item{number}"}]}
    return {"request": request | {"instructions": "Be brief."} | fields, "response": response}


REFERENCES = [user("Lyon?"), {"type": "item_reference", "id": "item0"}, *RESPONSES[1][0]["input"]]


@pytest.mark.parametrize(
    "records",
    [
        [stateful(0), stateful(1, previous_response_id="r0")],
        [stateful(1, previous_response_id="r0"), stateful(0)],
        [stateful(0, conversation="k"), stateful(1, conversation={"id": "k"})],
        [stateful(0), stateful(1, input=REFERENCES)],
    ],
)
def test_history_that_the_server_held_is_followed(joined, records):
    [conversation] = joined(*records)
    assert (conversation.messages, conversation.steps) == (LYON, [2, 4])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (2, 0, 1)])
def test_the_calls_of_a_held_conversation_are_put_in_order(joined, order):
    records = [stateful(0, conversation="k"), stateful(1, conversation="k")]
    records.append(stateful(1, conversation="k", input=[user("Again?")]))
    for number, (record, second) in enumerate(zip(records, (100, 100, 105), strict=True)):
        record["response"] = record["response"] | {"id": f"resp_{number}", "created_at": second}
    if order == (2, 0, 1):  # a log in no order can be sorted only by its times
        records[1]["response"]["created_at"] = 101
    [conversation] = joined(*(records[number] for number in order))
    assert conversation.messages == (*LYON, user("Again?"), LYON[-1])


def test_a_step_whose_history_is_not_in_the_log_is_left_out(tmp_path):
    records = [stateful(1, previous_response_id="lost"), stateful(1, input=REFERENCES), *pairs(LYON)]
    [conversation], reasons = read(write_lines(tmp_path / "log.jsonl", records))
    assert conversation.steps == [2, 4] and ["server held" in reason for reason in reasons] == [True, True]


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(count):
        records = (pair([user(f"{number} " * 2000)], words("OK")) for number in range(count))
        log = write_lines(tmp_path / "log.jsonl", records)
        tracemalloc.start()
        assert sum(1 for _ in read_conversations(log)) == count
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1000) < 1.2 * peak(150)


def test_the_airline_log_is_read_whole(corpus):
    conversations, reasons = read(corpus / "agents/airline/conversations.jsonl.gz")
    assert (len(conversations), sum(len(each.steps) for each in conversations), reasons) == (152, 1841, [])


@pytest.mark.slow
def test_the_airline_log_is_put_together_from_its_shuffled_steps(corpus, tmp_path):
    source = corpus / "agents/airline/conversations.jsonl.gz"
    records = [step for line in gzip.decompress(source.read_bytes()).splitlines() for step in steps_in(line)]
    for number, record in enumerate(records):
        record["response"]["id"] = f"r{number}"
    random.Random(0).shuffle(records)
    conversations, _ = read(write_lines(tmp_path / "steps.jsonl", records))
    assert (len(conversations), sum(len(each.steps) for each in conversations)) == (152, 1841)


def steps_in(line):
    return pairs(json.loads(line)["messages"])
