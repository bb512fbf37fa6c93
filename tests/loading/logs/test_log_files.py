import gzip
import json

import pytest
from logged import LYON, pairs, read, write_lines

from toolmatrix.loading.logs import files
from toolmatrix.values import InputError

RECORDS = pairs(LYON)
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
INDENTED = "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [LINES, LINES.replace("\n", "\r\n\r\n"), INDENTED, json.dumps(RECORDS), json.dumps(RECORDS, indent=1)],
    ids=["lines", "crlf", "indented", "list", "indented list"],
)
def test_layouts_and_encodings(tmp_path, monkeypatch, text, encoding, zipped):
    monkeypatch.setattr(files, "_CHUNK", 64)  # so that records straddle reads
    path = tmp_path / ("log.json.gz" if zipped else "log.json")
    path.write_bytes(gzip.compress(text.encode(encoding)) if zipped else text.encode(encoding))
    [conversation], reasons = read(path)
    assert (conversation.messages, conversation.steps, reasons) == (LYON, [2, 4], [])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "pages",
    [
        [{"data": RECORDS}],
        [{"object": "list", "tags": [{"name": "prod"}], "runs": RECORDS, "next": None}],
        [{"result": {"items": RECORDS}}],
        [{"traces": [{"id": 1, "calls": RECORDS}]}],
        [{"data": RECORDS[:1], "has_more": True}, {"data": RECORDS[1:], "has_more": False}],
    ],
)
def test_records_may_be_listed_inside_a_wrapper(tmp_path, pages, indent):
    (path := tmp_path / "export.json").write_text(
        "\n".join(json.dumps(page, indent=indent) for page in pages)
    )
    [conversation], reasons = read(path)
    assert (conversation.messages, conversation.steps, reasons) == (LYON, [2, 4], [])


def test_a_wrapped_record_in_no_form_is_reported(tmp_path):
    [_], [reason] = read(write_lines(tmp_path / "export.json", [{"data": [*RECORDS, {"event": "start"}]}]))
    assert "needs a" in reason


def test_a_console_may_hold_other_output_and_a_record_that_was_cut(tmp_path):
    (path := tmp_path / "console.txt").write_text(f"[INFO] Started\n{INDENTED[:40]}\n{INDENTED}")
    [conversation], reasons = read(path)
    assert conversation.steps == [2, 4] and ["not JSON" in reason for reason in reasons] == [True, True]


def test_a_list_that_was_cut_keeps_its_start(tmp_path):
    (path := tmp_path / "log.json").write_text(json.dumps(RECORDS)[:-20])
    [conversation], [reason] = read(path)
    assert conversation.steps == [2] and "cut short" in reason


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "prompt,reply\n" * 50), ("a.jsonl", '{"event": "Ann"}\n' * 50), ("a.yaml", "models: {}")],
)
def test_an_unknown_form_gets_one_message_that_says_what_is_read(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=rf"{name}: .*no form.*LangSmith.*HAR"):
        read(path)
    [_], [reason] = read([path, write_lines(tmp_path / "log.jsonl", RECORDS)])
    assert "no form" in reason


def test_yaml_that_is_nested_without_end_is_refused(tmp_path):
    (path := tmp_path / "deep.yaml").write_text("interactions:\n- " + "[" * 5000)
    [_], [reason] = read([path, write_lines(tmp_path / "log.jsonl", RECORDS)])
    assert "Reading stopped" in reason
