import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from report.made_up import HOSTILE, evidence_of, exchange, hostile, marked, stored, trial

from toolmatrix import report
from toolmatrix.values import MODES, Evidence, Expected, InputError, Mismatch


def shown(folder, evidence, **fields):
    results = stored(folder, [trial("fail", "invalid_enum", **fields)], evidence)
    return report.trial_html(results, results.trials["id"][0])


@pytest.mark.parametrize(
    ("arguments", "path", "marks"),
    [
        ('{"city": "Lyon", "unit": "K"}', "$.unit", ['"unit": "celsius"', '"unit": "K"']),
        ('{"unit": "celsius"}', "$.city", ['"city": "Lyon",', "$.city has no value"]),
        ('{"a b": [1, {"c": 2}], "c": 3}', '$["a b"][1].c', ['"c": 2']),
        ('{"città": 1, "a": 2}', "$.città", ['"città": 1,']),
        ('{"a.b": 1, "a": {"b": 2}}', "$.a.b", ['"b": 2']),
        (json.dumps({"list": list(range(500))}), "$.list[400]", ["400,"]),
        ('{"city": "Lyon",}', "", ['{"city": "Lyon",}']),
        ("", "", ["(empty)"]),
    ],
)
def test_the_offending_path_is_marked(tmp_path, arguments, path, marks):
    assert marked(shown(tmp_path, evidence_of(arguments, path))) == marks


def test_a_wrong_value_is_marked_beside_what_would_have_done(tmp_path):
    evidence = replace(
        evidence_of(path=""),
        expected=(Expected("get_weather", {"city": {"$any_of": ["Paris", "Nice"]}}),),
        mismatches=(Mismatch("wrong_arguments", "not that city", 0, "$.city", "Paris", "Lyon"),),
    )
    assert marked(shown(tmp_path, evidence)) == ['"city": "Paris" or "Nice"', '"city": "Lyon",']


def test_a_trial_shows_its_own_blame_the_remedy_and_the_wire(tmp_path):
    page = html.unescape(shown(tmp_path, evidence_of(), blame="schema", simulated=True))
    wanted = [
        "Blame:</b> schema",
        MODES["invalid_enum"].remedy,
        "simulated",
        "Weather?",
        "HTTP 200",
        '"${MY_KEY:?}"',
    ]
    assert [text for text in wanted if text not in page] == []


def test_a_trial_without_traffic_shows_its_reason(tmp_path):
    assert "No tool has an enum." in shown(tmp_path, Evidence(), reason="No tool has an enum.")


def test_hostile_text_stays_text(tmp_path):
    results = hostile(tmp_path)
    for page in (report.trial_html(results, 1), report.summary_html(results)):
        assert "&lt;img src=x" in page
        assert not re.search("<img|<script|\x1b|\u202e", page)


def test_an_unknown_trial_is_named(tmp_path):
    with pytest.raises(InputError, match="99"):
        report.trial_html(stored(tmp_path, [trial()]), 99)


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got = self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))
        self.send_response_only(204)
        self.end_headers()


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="needs curl and a POSIX shell")
@pytest.mark.parametrize(
    ("dialect", "header", "value"),
    [
        ("openai-chat", "authorization", "Bearer k 1"),
        ("anthropic", "x-api-key", "k 1"),
        ("gemini", "x-goog-api-key", "k 1"),
    ],
)
def test_curl_sends_the_same_request_and_runs_nothing_in_it(tmp_path, dialect, header, value):
    body = {"text": f"{HOSTILE}\nJSON\n$(touch ran) `touch ran` \\ é" + "x" * 200_000}
    path = "/v1/m:generate?a=[1]&b=$(id)'"
    extra = {"X-Team": "", "X-Token": "$(touch ran) ${TOKEN}"}
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        thread = Thread(target=server.handle_request, daemon=True)
        thread.start()
        sent = exchange(url=f"http://127.0.0.1:{server.server_port}{path}", body=body)
        command = report.curl(sent, {"dialect": dialect, "api_key_env": "MY_KEY", "headers": extra})
        variables = {"PATH": os.environ["PATH"], "MY_KEY": "k 1", "X_TEAM": "blue", "TOKEN": "t"}
        subprocess.run(["sh"], input=command, text=True, env=variables, cwd=tmp_path, check=True)
        thread.join()
    got_path, headers, got = server.got
    assert (got_path, json.loads(got)) == (path, body | {"tools": [{"name": "get_weather"}]})
    assert (headers[header], headers["x-team"], headers["x-token"]) == (value, "blue", "$(touch ran) t")
    assert not list(tmp_path.iterdir())
