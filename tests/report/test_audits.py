"""How a gateway audit reads: by each probe's own reason, and with no statistics."""

import json
import re

import pytest
from report.made_up import exchange, stored, trial

from toolmatrix import charts
from toolmatrix.charts.grid import rate_tile
from toolmatrix.reading.decision import decide
from toolmatrix.reading.summary import cells
from toolmatrix.report import summary_html, trial_html, write_report
from toolmatrix.report.ci import junit_xml, markdown_summary
from toolmatrix.values import MODES, Evidence

HIDDEN, CHANGED = "A refusal ended as stop.", "HTTP 529 came back as 500."


def probe(case, *ending, **fields):
    return trial(*ending, suite="audit", simulated=True, case=case, **fields)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    trials = [
        probe("finish_refusal", "fail", "refusal", reason=HIDDEN),
        probe("status_overloaded", "fail", "bad_envelope", reason=CHANGED),
        probe("parallel_off", "fail", "option_dropped", reason="No switch.", ability="parallel_off"),
        *(probe(f"schema_{number}") for number in range(70)),
    ]
    evidence = Evidence(exchanges=(exchange(), exchange(model="a upstream", url="http://upstream.invalid")))
    return stored(tmp_path_factory.mktemp("audit"), trials, evidence, kind="audit")


def test_the_verdict_gives_each_finding_in_its_own_words(results):
    assert str(decide(results)).splitlines() == [
        "a: no-go",
        "  73 probes: 70 intact, 2 lost, 1 limited.",
        f"  finish_refusal: {HIDDEN}",
        f"  status_overloaded: {CHANGED}",
        "  Condition: parallel_off: No switch.",
    ]


def test_nothing_that_is_shared_speaks_of_a_model_or_an_interval(results):
    page = re.sub(r"(?s)<script>.*", "", write_report(results).read_text(encoding="utf-8"))
    for text in (page, summary_html(results), junit_xml(results), markdown_summary(results)):
        assert all(words in text for words in (HIDDEN, CHANGED, "The gateway is real"))
        assert not any(words in text for words in (MODES["refusal"].meaning, "95%", "All results are"))


def test_the_charts_give_no_row_to_each_probe_that_passed(results):
    topics, findings = charts.matrix(results), charts.failure_modes(results)
    assert list(topics.data[0].text[0]) == ["✓ 70/70 intact"]
    assert list(findings.layout.meta["rows"]) == ["parallel_off", "finish_refusal", "status_overloaded"]
    assert HIDDEN in json.dumps(findings.data[0].hovertext)
    assert {rate_tile(cell).detail for cell in cells(results).itertuples()} == {""}  # as in the panel


def test_what_arrived_upstream_says_so_and_has_no_command(results):
    html = trial_html(results, results.trials["id"][0])
    assert "Request 1 as it arrived upstream" in html
    assert (html.count("curl -sS"), html.count("upstream.invalid")) == (1, 1)
