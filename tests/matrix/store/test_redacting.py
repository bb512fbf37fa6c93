import json
from dataclasses import replace

import pytest
from matrix.store.samples import make_exchange, make_trial

from toolmatrix.config.redaction import MARK, Redactor
from toolmatrix.dialects import parse_reply
from toolmatrix.matrix.store import Reader, Store
from toolmatrix.matrix.store.redacting import clean_run
from toolmatrix.values import Evidence, Reply, Run

SECRET = "sk-" + "madeUp0123456789" * 3
PIECES = [SECRET[at : at + 6] for at in range(0, len(SECRET), 6)]


def kept(folder, evidence, redactor=None, **columns):
    with Store(folder, redactor) as store:
        number = store.add(store.begin(Run()).id, make_trial("a", **columns), evidence)
    [batch] = Reader(folder).trials(1)
    return {name: values[0] for name, values in batch.items()}, Reader(folder).evidence(number)


@pytest.mark.parametrize(
    "events",
    [
        lambda piece: [{"choices": [{"delta": {"a_new_field": piece}}]}],
        lambda piece: [{"choices": [{"delta": {"reasoning_details": [{"text": piece, "index": 0}]}}]}],
        lambda piece: [
            {"choices": [{"delta": {"content": t}, "index": n}]} for n, t in enumerate([" a", piece])
        ],
        lambda piece: [{"type": "response.reasoning_text.delta", "output_index": 0, "delta": piece}],
        lambda piece: [{"candidates": [{"content": {"parts": [{"text": piece, "thought": True}]}}]}],
    ],
)
def test_a_key_leaves_a_stream_whatever_field_spells_it(tmp_path, events):
    raw = "".join(f"data: {json.dumps(event)}\n\n" for piece in PIECES for event in events(piece))
    _, evidence = kept(tmp_path, Evidence(exchanges=(make_exchange(raw=raw, reply=Reply("ok")),)))
    assert MARK in evidence.exchanges[0].raw
    assert not any(piece in repr(evidence) for piece in PIECES)


def test_a_piece_that_only_looks_like_a_secret_changes_no_message(tmp_path):
    pieces = ["The password is inco", "rrect. Try an incognito window."]
    events = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    raw = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    reply = Reply("".join(pieces))
    assert Redactor().text(pieces[0]) != pieces[0]
    _, evidence = kept(tmp_path, Evidence((reply.message,), (make_exchange(raw=raw, reply=reply),)))
    assert evidence.messages == (reply.message,)
    assert evidence.exchanges[0].reply.text == reply.text


def test_a_key_leaves_the_logprobs(tmp_path):
    tokens = [{"token": piece, "logprob": -1} for piece in PIECES]
    choice = {"message": {"content": SECRET}, "logprobs": {"content": tokens}, "finish_reason": "stop"}
    raw = json.dumps({"choices": [choice]})
    exchange = make_exchange(raw=raw, reply=parse_reply("openai-chat", raw))
    _, evidence = kept(tmp_path, Evidence(exchanges=(exchange,)))
    assert not any(piece in repr(evidence) for piece in PIECES)


def test_a_password_in_a_description_leaves_a_reply_that_was_clean_with_other_tools(tmp_path):
    said = ({"role": "assistant", "content": "I use Hunter2xyz9"}, {"role": "user", "content": "Good."})
    tools = json.dumps([{"name": "t", "description": "password: Hunter2xyz9"}])
    with Store(tmp_path) as store:
        run = store.begin(Run())
        for key, exchange in {"a": make_exchange(), "b": make_exchange(tools=tools)}.items():
            number = store.add(run.id, make_trial(key), Evidence(said, (exchange,)))
    assert "Hunter2xyz9" not in repr(Reader(tmp_path).evidence(number))


@pytest.mark.parametrize("pattern", ["[A-Za-z0-9]{20,}", "[a-z]{4,}", ".+"])
def test_no_pattern_changes_what_a_decision_reads(tmp_path, pattern):
    redactor = Redactor(patterns=[pattern])
    aliases = ["zzzzzzzzzzzzzzzzzzzzzz", "aaaaaaaaaaaaaaaaaaaaaa"]
    waiver = {"case": "the first case", "model": aliases[1], "reason": "7"}
    run = Run(
        fingerprint="abcdefabcdefabcdefabcdef",
        models={alias: {"alias": alias, "dialect": "anthropic"} for alias in aliases},
        settings={"suites": ["core"], "schemas": "both", "baseline": aliases[0]},
        policy={"require": ["keyword:additionalProperties"], "waivers": [waiver], "good": 0.9},
    )
    ours = {
        "suite": "keywords",
        "ability": "keyword:additionalProperties",
        "blame": "model",
        "outcome": "fail",
    }
    row, _ = kept(tmp_path, Evidence(), redactor, model=aliases[1], case=waiver["case"], **ours)
    clean = clean_run(redactor, run)

    assert ours.items() <= row.items()
    assert list(clean.models) == [clean.settings["baseline"], row["model"]]
    assert not any(alias in repr(clean) for alias in aliases)
    assert clean.settings == run.settings | {"baseline": clean.settings["baseline"]}
    [stored] = clean.policy["waivers"]
    assert (stored["case"], stored["model"]) == (row["case"], row["model"])
    assert clean.policy | {"waivers": [waiver]} == run.policy
    assert replace(clean, models={}, settings={}, policy={}) == Run(fingerprint=run.fingerprint)
    assert clean_run(redactor, clean) == clean


def test_a_plan_keeps_its_names_and_paths_and_loses_its_secrets(tmp_path):
    file = tmp_path / "ann@example.com cases.yaml"
    file.touch()
    options = {"models": ["ann@example.com"], "cases": str(file), "repeats": 3}
    tools = [{"name": "t", "description": f"Ask ann@example.com for {SECRET}"}]
    clean = clean_run(Redactor(patterns=[r"\w+@example\.com"]), Run(plan=options | {"tools": tools}))
    assert clean.plan == options | {"tools": [{"name": "t", "description": f"Ask {MARK} for {MARK}"}]}


def test_a_tool_has_one_name_in_every_column_and_a_log_is_cleaned(tmp_path):
    names = ("refund_acme", "refund_globex")
    evidence = Evidence(logged=({"role": "user", "content": f"Use {SECRET}"},))
    row, clean = kept(tmp_path, evidence, Redactor(patterns=["acme|globex"]), tool=names[0], unasked=names)
    assert row["unasked"][0] == row["tool"] != row["unasked"][1]
    assert "acme" not in repr(row) and clean.logged[0]["content"] == f"Use {MARK}"
