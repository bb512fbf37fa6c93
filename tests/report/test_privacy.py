"""Unless show_text asks for it, nothing that is shared quotes a logged conversation."""

import html
import json
import re

import pytest
from report.canaries import CANARY, MISTAKES, PAY, conversation, replay
from report.made_up import evidence_of, marked, stored, trial
from typer.testing import CliRunner

import toolmatrix as tm
from toolmatrix import charts, report
from toolmatrix.cli import app
from toolmatrix.cli.outcome import conclude
from toolmatrix.report.masking import Mask


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("replay"))


@pytest.fixture
def imported(tmp_path):
    request = {"model": "m", "messages": conversation(0)["messages"][:2]}
    request["tools"] = [{"type": "function", "function": PAY}]
    records = [{"request": request, "status": 400, "response": {"error": {"message": f"Bad: {CANARY}"}}}]
    for answer in MISTAKES[:-2]:
        calls = [{"id": "c", "function": {"name": c.name, "arguments": c.arguments}} for c in answer.calls]
        message = {"role": "assistant", "content": answer.text, "tool_calls": calls}
        records.append({"request": request, "response": {"choices": [{"message": message}]}})
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    tm.import_traffic(tmp_path / "log.jsonl", tmp_path / "results")
    return tm.load_results(tmp_path / "results")


@pytest.fixture
def imported_in_format_1(tmp_path):
    """That release had no show_text, and its reasons quoted values."""
    failure = trial("fail", "request_rejected", suite="import", reason=f"Bad: {CANARY}")
    return stored(tmp_path, [failure], evidence_of(json.dumps({"unit": CANARY}), text=CANARY), kind="import")


def everything_shown(results, capsys):
    folder = results.folder
    conclude(results, gate=False, junit=folder / "junit.xml", summary=folder / "summary.md")
    shown = {name: (folder / name).read_text("utf-8") for name in ("report.html", "junit.xml", "summary.md")}
    shown["terminal"] = "".join(capsys.readouterr())
    for form in ("jsonl", "csv"):
        shown[form] = CliRunner().invoke(app, ["export", str(folder), "--format", form]).stdout
    shown |= {"frame": results.trials.to_csv(), "summary": report.summary_html(results)}
    shown["charts"] = charts.matrix(results).to_json() + charts.tools(results).to_json()
    for each in results.trials.itertuples():
        shown[f"trial {each.id}"] = report.trial_html(results, each.id)
        if each.suite == "replay":
            shown[f"step {each.id}"] = report.step_html(results, each.id)
    return shown


@pytest.mark.parametrize("source", ["replayed", "imported", "imported_in_format_1"])
def test_no_surface_quotes_the_log_until_the_report_is_asked_to(source, request, capsys):
    results = request.getfixturevalue(source)
    shown = everything_shown(results, capsys)
    assert all(shown.values())
    assert [name for name, text in shown.items() if CANARY in text or "curl -sS" in text] == []

    CliRunner().invoke(app, ["report", str(results.folder), "--show-text"])
    page = (results.folder / "report.html").read_text("utf-8")
    assert CANARY in page and "curl -sS" in page
    assert re.search(f"(Cannot read|Bad): {CANARY}", page), "the endpoint's own words come back too"


def test_the_canaries_went_through_every_way_of_failing(replayed, imported):
    invalid = {
        "schema_violation",
        "invalid_enum",
        "invalid_json_arguments",
        "unknown_tool",
        "request_rejected",
    }
    differing = {"wrong_arguments", "missing_call", "unasked_write", "upstream_error"}
    assert set(replayed.trials["modes"].explode()) >= invalid | differing
    assert set(imported.trials["modes"].explode()) >= invalid


def test_a_run_with_show_text_quotes_the_log(tmp_path):
    results = replay(tmp_path, show_text=True)
    assert f"Receipt of {CANARY}" in (results.folder / "report.html").read_text("utf-8")


def test_the_worst_differences_name_a_repeated_step_once(tmp_path):
    table = report.summary_html(replay(tmp_path, repeats=2)).partition("The worst differences")[2]
    places = re.findall(r"log\.jsonl:\d+, messages\[\d+\]", table)
    assert len(places) == len(set(places)) == 4


def step_of(results, line, **options):
    where = f"model == 'new' and case == 'logged_write' and logged_at == 'log.jsonl:{line}'"
    return html.unescape(report.step_html(results, results.trials.query(where)["id"].item(), **options))


def test_a_step_marks_the_changed_field_and_shows_only_what_is_no_text(replayed):
    assert marked(step_of(replayed, 1)) == ['"account": "•••1",', '"account": "•••9",']
    page = step_of(replayed, 2)
    assert marked(page) == ['"cents": 1250,', '"speed": "express",', '"cents": 1300,', '"speed": "slow",']
    assert '"urgent": true' in page and '"memo": "•••"' in page


def test_with_the_text_a_step_has_the_log_the_baseline_and_the_candidate(replayed):
    page = step_of(replayed, 5, show_text=True)
    wanted = [
        f"Pay {CANARY}, case 4.",
        "<h3>Log",
        "<h3>Baseline",
        "as the log",
        "<h3>Candidate",
        f"Done, {CANARY}.",
    ]
    places = [page.index(text) for text in wanted]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("text", "other", "shown"),
    [
        ("A-1042", "A-1043", "•••2"),
        ("A-10423", "A-1042", "•••3"),
        ("2027-03-04", "2027-04-04", "•••3•••"),
        ("ZFA04Y", "Q69X3R", "•••"),
        ("ab", "cd", "•••"),
        ("card-4711", "other-card-entirely", "•••"),
        ("12 Mill Lane", "13 Mill Lane", "•••"),
        ("A-1042", 1042, "•••"),
    ],
)
def test_a_changed_id_shows_its_differing_characters_unless_they_give_it_away(text, other, shown):
    assert Mask(frozenset()).word(text, other) == shown
