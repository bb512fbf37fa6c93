import json
import re

import pytest
from canned import error

import toolmatrix as tm
from toolmatrix import api


def test_run_prints_the_matrix_and_leaves_a_store_and_a_report(command, tmp_path):
    code, out, err = command(
        "toolmatrix run -m sim/anthropic,sim/refuses --suite core --repeats 1 --out here --resume"
    )
    assert code == 0
    assert "valid_call" in out and "simulated" in out
    assert "all 4 example tools" in err and "report.html" in err and "no run in here to resume" in err
    assert (tmp_path / "here/report.html").exists()
    rows = [json.loads(line) for line in command("toolmatrix export here --format jsonl")[1].splitlines()]
    assert {row["model"] for row in rows} == {"sim/anthropic", "sim/refuses"}


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--tools absent.json", "absent.json"),
        ("--tools invalid.json", "broken_tool"),
        ("-m lokal", "'local'"),
        ("-m keyed", "UNSET_KEY"),
        ("--cases cases.yaml", "get_wether"),
        ("--suite cor", "'core'"),
        ("--repeats 0", "repeats"),
        ("--stream maybe", "stream"),
        ("--budget 10", "budget"),
        ("--tools ''", "--tools"),
        ("--cases ''", "--cases"),
        ("--gate --config close.yaml", "trials, and the limit"),
        ("--out cases.yaml", "cases.yaml"),
    ],
)
def test_bad_input_is_one_message_and_no_request(command, canned, tmp_path, flags, named):
    server = canned(error(500))
    local = {"dialect": "openai-chat", "model": "m", "base_url": server.url}
    config = {"models": {"local": local, "keyed": local | {"api_key_env": "UNSET_KEY"}}}
    (tmp_path / "toolmatrix.yaml").write_text(json.dumps(config))
    (tmp_path / "close.yaml").write_text(json.dumps(config | {"policy": {"good": 0.81, "bad": 0.8099999}}))
    (tmp_path / "invalid.json").write_text('[{"name": "broken_tool", "parameters": {"type": "objekt"}}]')
    (tmp_path / "cases.yaml").write_text("- {id: a, prompt: Hi, expect: [{name: get_wether, arguments: {}}]}")
    code, out, err = command(f"toolmatrix run -m local {flags}")
    assert (code, out, server.requests) == (2, "", [])
    assert named in err.splitlines()[-1]


def test_nothing_but_errors_exits_3(command, canned, tmp_path):
    local = {"dialect": "anthropic", "model": "m", "base_url": canned(error(401, "Key expired.")).url}
    (tmp_path / "toolmatrix.yaml").write_text(json.dumps({"models": {"local": local}}))
    code, out, _ = command("toolmatrix run")
    assert code == 3 and "Key expired." in out


def test_nothing_but_skips_exits_3(command):
    assert command("toolmatrix run -m sim/refuses --suite handoff --repeats 1")[0] == 3


def test_a_long_run_shows_progress_without_a_terminal(command, monkeypatch):
    monkeypatch.setattr(api, "LINE_SECONDS", 0)
    _, out, err = command("toolmatrix run -m sim/gemini --suite incompatibility --repeats 1")
    assert "7 of about 7 trials: " in err and "of about" not in out


def test_both_forms_of_a_schema_show_what_conversion_buys(command, tmp_path):
    tags = {"type": "object", "properties": {"tags": {"type": "array"}}, "required": ["tags"]}
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "add.tags", "parameters": tags}]))
    _, out, _ = command("toolmatrix run --tools tools.json -m sim/openai-chat --suite core --schemas both")
    assert "go with conditions" in out and "needs the converted schema" in out
    assert re.search(r"sim/openai-chat passed 0 of \d+ as-written and (\d+) of \1 converted", out)


def test_a_plan_takes_what_papermill_gives_and_knows_its_command():
    plan = tm.Plan(
        models="sim/gemini, sim/refuses", suites="core", stream=True, gate="false", repeats="5", cases=""
    )
    assert (plan.gate, plan.cases) == (False, None)
    assert (
        plan.command() == "toolmatrix run -m sim/gemini -m sim/refuses --suite core --repeats 5 --stream on"
    )
