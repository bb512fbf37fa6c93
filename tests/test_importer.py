import gzip
import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from toolmatrix.cli import app
from toolmatrix.importer import import_traffic
from toolmatrix.loading.logs import files
from toolmatrix.reading.results import load_results
from toolmatrix.values import DIALECTS, InputError

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
ASK = [{"role": "user", "content": "Weather in Lyon?"}]
LYON = {"city": "Lyon"}


def chat(arguments='{"city": "Lyon"}', schema=SCHEMA, **request):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": arguments}}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": schema}}]
    return {
        "request": {"model": "m", "messages": ASK, "tools": tools} | request,
        "response": {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]},
    }


FLAT_TOOLS = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
FLAT_CALL = {"type": "function_call", "name": "weather"}
PAIRS = {
    "openai-chat": chat(),
    "openai-responses": {
        "request": {"model": "m", "input": ASK, "tools": FLAT_TOOLS},
        "response": {
            "status": "completed",
            "output": [FLAT_CALL | {"call_id": "c1", "arguments": json.dumps(LYON)}],
        },
    },
    "anthropic": {
        "request": {"model": "m", "messages": ASK, "tools": [{"name": "weather", "input_schema": SCHEMA}]},
        "response": {
            "content": [{"type": "tool_use", "id": "c1", "name": "weather", "input": LYON}],
            "stop_reason": "tool_use",
        },
    },
    "gemini": {
        "request": {
            "contents": [{"role": "user", "parts": [{"text": "Weather in Lyon?"}]}],
            "tools": [{"functionDeclarations": [{"name": "weather", "parametersJsonSchema": SCHEMA}]}],
        },
        "response": {
            "candidates": [
                {
                    "content": {"parts": [{"functionCall": {"name": "weather", "args": LYON}}]},
                    "finishReason": "STOP",
                }
            ],
            "modelVersion": "m",
        },
    },
    "gemini-interactions": {
        "request": {"model": "m", "input": "Weather in Lyon?", "tools": FLAT_TOOLS},
        "response": {
            "object": "interaction",
            "status": "requires_action",
            "steps": [FLAT_CALL | {"id": "c1", "arguments": LYON}],
        },
    },
}


def as_lines(*records):
    return b"".join((r if isinstance(r, bytes) else json.dumps(r).encode()) + b"\r\n" for r in records)


def load(source, out):
    problems = []
    run = import_traffic(source, out, left_out=lambda place, reason: problems.append(f"{place}: {reason}"))
    return load_results(out, run.id).trials, problems


@pytest.fixture
def judged(tmp_path):
    def judged(*records):
        (tmp_path / "log.jsonl").write_bytes(as_lines(*records))
        return load(tmp_path / "log.jsonl", tmp_path / "out")

    return judged


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_pair_is_read_by_its_shape_as_objects_or_as_text(judged, dialect):
    pair = PAIRS[dialect]
    trials, problems = judged(pair, {name: json.dumps(body) for name, body in pair.items()})
    rows = trials[["dialect", "model", "tool", "outcome", "key"]].to_numpy().tolist()
    assert (
        rows == [[dialect, "m", "weather", "pass", f"log.jsonl:{line}"] for line in (1, 2)] and not problems
    )


def test_a_request_and_a_response_may_wrap_their_bodies(judged):
    url = "https://generativelanguage.googleapis.com/v1beta/models/flash:streamGenerateContent?key=abc123"
    request = {"url": url, "body": PAIRS["gemini"]["request"]}
    trials, _ = judged({"request": request, "response": {"status_code": 503, "body": "Busy"}})
    [row] = trials.itertuples()
    assert (row.model, row.provider, row.stream, row.outcome) == ("flash", "google", True, "error")


def test_a_stream_may_be_the_list_of_its_events(judged):
    events = [
        {"choices": [{"delta": {"content": "Hi"}}]},
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
    ]
    trials, _ = judged(*(chat(stream=True) | {"response": logged} for logged in (events, events[:1])))
    assert list(trials.modes) == [[], ["unfinished_stream"]]


def test_what_needs_no_expectation_is_judged(judged):
    orphan = [*ASK, {"role": "tool", "tool_call_id": "c0", "content": "sunny"}]
    trials, _ = judged(chat("{city"), chat('{"town": 1}'), chat(tool_choice="none"), chat(messages=orphan))
    assert list(trials.modes.str[0]) == [
        "invalid_json_arguments",
        "missing_required",
        "tool_choice_ignored",
        "unpaired_result",
    ]


def test_geminis_way_of_writing_a_schema_is_read(judged):
    schema = {"type": "OBJECT", "properties": {"city": {"type": "STRING", "nullable": True}}}
    trials, _ = judged(chat('{"city": null}', schema), chat('{"city": 1}', schema))
    assert list(trials.outcome) == ["pass", "fail"]


def test_a_result_may_answer_a_call_that_the_server_keeps(judged):
    pair = PAIRS["openai-responses"]
    request = pair["request"] | {
        "input": [{"type": "function_call_output", "call_id": "c0", "output": "sunny"}]
    }
    trials, _ = judged(
        pair | {"request": request | {"previous_response_id": "r0"}}, pair | {"request": request}
    )
    assert list(trials.sort_values("key").modes) == [[], ["unpaired_result"]]


@pytest.mark.parametrize(
    "schema", [{"type": "thing"}, {"$ref": "#/none"}, {"$ref": "http://127.0.0.1:9/s.json"}]
)
def test_an_unusable_schema_leaves_the_rest_to_judge(judged, schema):
    uncalled = chat(schema=schema) | {"response": {"error": {"message": "Invalid schema"}}, "status": 400}
    trials, problems = judged(chat(schema=schema), chat("{city", schema), uncalled)
    assert list(trials.outcome) == ["skip", "fail", "fail"] and not problems
    assert "were not checked" in trials.reason[0]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"request": ', "not JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b"[" * 300 + b"]" * 300, "nested more than"),
        (b"[" * 4500 + b"]" * 4500, "nested more than"),
        (b'"' + b"x" * 30_000 + b'"', "The line is over"),
        ({"request": {}}, 'needs a "request" and a "response"'),
        ({"request": {"prompt": "Hi"}, "response": {}}, "no dialect"),
        (chat() | {"status": "ok"}, "status code"),
        (chat(messages=[1]), "cannot be read: .messages. holds"),
        (chat() | {"dialect": "bedrock-converse"}, "not supported"),
        (chat() | {"path": "/model/m/converse"}, "not supported"),
        (chat(inferenceConfig={}), "not supported"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_reported_by_number_and_the_rest_goes_on(judged, monkeypatch, line, reason):
    monkeypatch.setattr(files, "MAX_RECORD_SIZE", 10_000)
    trials, [problem] = judged(b"\xef\xbb\xbf" + json.dumps(chat()).encode(), b"", line, chat())
    assert list(trials.key) == ["log.jsonl:1", "log.jsonl:4"]
    assert "log.jsonl, line 3: " in problem and re.search(reason, problem)


def mutated(draw, value):
    if isinstance(value, dict | list) and value and draw(st.integers(0, 4)):
        value = value.copy()
        place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[place] = mutated(draw, value[place])
        return value
    return draw(st.sampled_from([None, True, -1, 10**30, 1e999, "", "\ud800", [], [None], {}, {"body": 1}]))


def test_no_mutated_record_stops_an_import(judged):
    @settings(max_examples=15)
    @given(st.data())
    def check(data):
        records = [
            mutated(data.draw, pair | {"url": "http://h.test/", "status": 200}) for pair in PAIRS.values()
        ]
        trials, problems = judged(*records, chat())
        assert len(trials) + len(problems) == len(records) + 1

    check()


def test_a_folder_goes_on_past_a_bomb_and_keeps_the_start_of_a_cut_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_RECORD_SIZE", 10_000)
    (logs := tmp_path / "logs").mkdir()
    (logs / "bomb.jsonl.gz").write_bytes(gzip.compress(b"\n" * 3_000_000))
    (logs / "cut.jsonl.gz").write_bytes(gzip.compress(as_lines(chat()))[:-4])
    (logs / "notes.txt").write_bytes(b"not traffic")
    (logs / "whole.jsonl.gz").write_bytes(gzip.compress(as_lines(chat())))
    trials, [bomb, cut] = load(logs, tmp_path / "out")
    assert list(trials.key) == ["cut.jsonl.gz:1", "whole.jsonl.gz:1"]
    assert "unpacks to over" in bomb and "cut.jsonl.gz: Reading stopped" in cut


def test_nothing_readable_leaves_no_store(judged, tmp_path):
    with pytest.raises(InputError, match=r"in no form that toolmatrix reads.*LiteLLM.*Line 1: .*not JSON"):
        judged(b"nonsense")
    with pytest.raises(InputError, match="Nothing was imported"):
        judged({"request": {}})
    with pytest.raises(InputError, match="no file or folder"):
        load(tmp_path / "typo.jsonl", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_redacts_and_leaves_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toolmatrix.yaml").write_text("redact: ['\\w+@example\\.com']", encoding="utf-8")
    (tmp_path / "log.jsonl").write_bytes(as_lines(chat('{"city": ["ann@example.com"]}'), *[b"?"] * 12))
    result = CliRunner().invoke(app, ["import", "log.jsonl", "--out", "out", "--show-text"])
    assert result.exit_code == 0 and "1 fail" in result.stdout
    assert "log.jsonl, line 2:" in result.stderr and "2 more lines" in result.stderr
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "[redacted]" in report and "ann@example" not in report


def test_the_conversations_words_stay_out_of_the_columns_and_the_terminal(tmp_path):
    echo = chat() | {"status": 400, "response": {"error": {"message": "Cannot read 'Ann Lee'"}}}
    records = [chat('{"city": ["Ann Lee"]}'), echo, b"Ann Lee"]
    (log := tmp_path / "log.jsonl").write_bytes(as_lines(*records))
    result = CliRunner().invoke(app, ["import", str(log), "--out", str(tmp_path)])
    results = load_results(tmp_path)
    assert list(results.trials.outcome) == ["fail", "fail"] and all(results.trials.reason)
    assert "Ann" not in result.output + results.trials.to_csv()
    assert results.run.settings["show_text"] is False and "Ann Lee" in repr(results.evidence(1))
    assert import_traffic(log, tmp_path, left_out=print, show_text=True).settings["show_text"] is True


def test_a_call_that_was_logged_twice_is_one_trial(judged):
    once, again = (chat() | {"response": chat()["response"] | {"id": name}} for name in ("r1", "r2"))
    trials, _ = judged(once, once, again)
    assert list(trials.key) == ["log.jsonl:1", "log.jsonl:3"]


def test_a_conversation_without_tool_definitions_blames_nobody(judged):
    reply = chat()["response"]["choices"][0]["message"] | {"role": "assistant"}
    trials, _ = judged({"messages": [*ASK, reply]})
    assert list(trials.outcome) == ["skip"] and "no tool definitions" in trials.reason[0]


def test_files_of_one_name_keep_their_trials_apart(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "log.jsonl").write_bytes(as_lines(chat()))
    trials, _ = load([tmp_path / "monday", tmp_path / "tuesday", tmp_path / "monday"], tmp_path / "out")
    assert trials.key.nunique() == len(trials) == 2


@pytest.mark.slow
def test_the_corpus_imports_whole_and_its_dialects_can_be_told_by_shape(corpus, tmp_path):
    trials, problems = load(corpus / "wire", tmp_path / "out")
    assert len(trials) == 2994 and Counter("not supported" in problem for problem in problems) == {True: 138}
    with (tmp_path / "bare.jsonl").open("wb") as bare:
        for file in sorted((corpus / "wire").glob("*.jsonl.gz")):
            for record in map(json.loads, gzip.decompress(file.read_bytes()).splitlines()):
                bare.write(as_lines({name: record[name] for name in ("id", "request", "body", "status")}))
    guessed, _ = load(tmp_path / "bare.jsonl", tmp_path / "out")
    assert Counter(guessed[guessed.outcome == "pass"].dialect) == Counter(
        trials[trials.outcome == "pass"].dialect
    )


def test_a_call_that_got_no_reply_is_an_outage(tmp_path):
    errors = [
        "APITimeoutError('Request timed out.')",
        "APIConnectionError('Connection error.')",
        "KeyError('a')",
    ]
    inputs = {"messages": [{"role": "user", "content": "Hello"}]}
    runs = [{"run_type": "llm", "inputs": inputs, "error": error} for error in errors]
    (log := tmp_path / "runs.json").write_text(json.dumps(runs))
    reasons = []
    import_traffic(log, tmp_path, left_out=lambda place, reason: reasons.append(reason))
    trials = load_results(tmp_path).trials
    assert (list(trials.outcome), list(trials.modes)) == (["error"] * 2, [["timeout"], ["unreachable"]])
    assert reasons == ["The call failed, and the log gives no HTTP status."]
