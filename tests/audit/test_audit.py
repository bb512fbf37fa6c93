"""Whole audits: what is stored, how they end, and when they stop."""

import json
import re
import socket
from itertools import count

import pytest
from audit.faulty_gateway import FaultyGateway, Reply, Route, drop

from toolmatrix.audit import UPSTREAM_PORT, audit_gateway, audit_own_gateway
from toolmatrix.audit.probe import Upstream
from toolmatrix.audit.running import AT_ONCE
from toolmatrix.loading import shipped
from toolmatrix.matrix.store import Reader, Store
from toolmatrix.reading.decision import decide
from toolmatrix.simulator import HttpError
from toolmatrix.values import DIALECTS, InputError, Run, Tool

A_VENDOR = Reply(200, json.dumps({"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}))


def after(number, reply):
    seen = count(1)
    return lambda body: reply if next(seen) > number else None


def falls_back(reply):
    if reply.status == 400 and "Scripted" in reply.text:
        reply.status, reply.text = A_VENDOR.status, A_VENDOR.text


def shaky(body, seen=count()):  # noqa: B008
    """It crashes on one keyword, and has one passing outage."""
    if "multipleOf" in json.dumps(body) or next(seen) == 5:
        return Reply(500, '{"error": {"message": "KeyError"}}')
    return None


@pytest.fixture(scope="module")
def gateway():
    routes = {
        "sound": Route(),
        "shaky": Route("anthropic", request=shaky, up=drop("pattern"), tries=2),
        "astray": Route(up=lambda body: A_VENDOR),
        "wrong-key": Route(up=lambda body: Reply(401, '{"error": {"message": "Incorrect API key."}}')),
        "balanced": Route(up=after(10, A_VENDOR)),
        "falls-back": Route(down=falls_back),
        "dies": Route(request=after(10, Reply(503, "Down."))),
    }
    with FaultyGateway(routes).serving() as gateway:
        yield gateway


@pytest.fixture
def audit(gateway, tmp_path):
    gateway.asked.clear()
    return lambda *routes: audit_gateway(
        [gateway.models[route] for route in routes], upstream_port=gateway.upstream_port, out=tmp_path
    )


def test_an_audit_leaves_other_results_as_they_are(audit, tmp_path):
    assert audit("astray").folder == audit("astray").folder == tmp_path
    with Store(tmp_path) as store:
        run = store.begin(Run())
    assert audit("astray").folder == tmp_path / "audit"
    assert Reader(tmp_path).run().id == run.id


def test_a_tool_that_the_upstream_refuses_in_any_form_is_no_loss(tmp_path, monkeypatch):
    usual = Upstream._answer
    monkeypatch.setattr(
        Upstream,
        "_answer",
        lambda self, asked: HttpError(400, "Too complex.") if "odd" in asked.tools else usual(self, asked),
    )
    monkeypatch.setattr("toolmatrix.audit.running.PROBES", {})
    results = audit_own_gateway(tools=[Tool("odd")], out=tmp_path)
    assert list(results.trials.query("tool == 'odd'")["blame"]) == ["schema"] * len(DIALECTS)
    assert decide(results).exit_code == 0


def test_our_own_gateway_loses_nothing_in_any_dialect(tmp_path):
    results = audit_own_gateway(tools=shipped("data/tools.json"), out=tmp_path)
    trials = results.trials
    assert decide(results).exit_code == 0, str(decide(results))
    assert len(trials) == results.run.settings["planned"]
    assert (results.run.kind, set(trials["suite"]), trials["simulated"].all()) == ("audit", {"audit"}, True)
    assert set(trials["provider"]) == {f"simulated {dialect}" for dialect in DIALECTS}
    assert set(trials["case"][trials["outcome"] == "pass"]) == set(trials["case"])
    limits = trials[trials["outcome"] == "fail"]
    assert set(zip(limits["model"], limits["case"], strict=True)) == {
        ("to-anthropic", "choice_subset"),
        ("to-anthropic", "choice_subset_required"),
        ("to-gemini", "parallel_off"),
        ("to-gemini-interactions", "parallel_off"),
    }
    assert limits["reason"].str.contains("The gateway reported: ").all()
    assert not re.search(r"\btm-[\w-]{32}", repr([results.run, *map(results.evidence, trials["id"])]))


def test_losses_show_through_retries_and_a_passing_outage(audit):
    results = audit("shaky")
    trials = results.trials.set_index("case")
    lost = trials[(trials["outcome"] != "pass") & (trials["outcome"] != "skip") & trials["ability"].isna()]
    assert lost["modes"].to_dict() == {
        "schema_multipleOf": ["request_rejected"],
        "schema_pattern": ["schema_altered"],
        "schema_propertyNames": ["schema_altered"],
    }
    sent, *arrived = results.evidence(trials["id"]["schema_pattern"]).exchanges
    assert '"pattern"' in sent.tools
    assert [('"pattern"' in e.tools, e.url.endswith("/v1/messages")) for e in arrived] == [(False, True)] * 2
    assert decide(results).exit_code == 1
    assert "schema_pattern: properties.value.pattern" in str(decide(results))


@pytest.mark.parametrize("route", ["astray", "wrong-key"])
def test_a_first_probe_that_goes_elsewhere_stops_everything(audit, gateway, route):
    results = audit("sound", route, "shaky")
    assert gateway.asked == {"sound": 1, route: 1}
    assert "may be calling a real vendor" in results.run.stopped
    assert [str(verdict).count(results.run.stopped) for verdict in decide(results).verdicts] == [1, 1, 1]
    assert decide(results).exit_code == 3


def test_a_later_probe_that_goes_elsewhere_stops_everything(audit, gateway):
    assert "may be calling a real vendor" in audit("balanced").run.stopped
    assert gateway.asked["balanced"] <= 10 + AT_ONCE


def test_a_fallback_after_an_error_stops_everything(audit):
    results = audit("falls-back")
    assert "a fallback" in results.run.stopped
    assert str(decide(results)).count("a fallback") == 1
    assert "status_429" not in set(results.trials["case"])


def test_a_gateway_that_goes_down_is_an_outage_and_no_loss(audit):
    results = audit("dies")
    assert "fail" not in set(results.trials["outcome"])
    assert "HTTP 503" in results.run.stopped
    assert "finding" in [note.kind for note in decide(results).verdicts[0].notes]
    assert decide(results).exit_code == 3


def test_a_gateway_that_is_not_running_is_an_outage(tmp_path):
    with FaultyGateway({"gone": Route()}).serving() as gone:
        pass
    results = audit_gateway([gone.models["gone"]], upstream_port=gone.upstream_port, out=tmp_path)
    assert results.run.stopped.startswith("The gateway of gone gave no answer")
    assert (len(results.trials), decide(results).exit_code) == (1, 3)


@pytest.mark.parametrize(
    ("models", "port", "said"),
    [([], 1, "Name the aliases"), ("sim/gemini", 1, "not on a gateway"), (None, 70000, "from 1 to 65535")],
)
def test_bad_input_sends_nothing(gateway, tmp_path, models, port, said):
    with pytest.raises(InputError, match=said):
        audit_gateway(
            [gateway.models["sound"]] if models is None else models, upstream_port=port, out=tmp_path
        )
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_named(audit, gateway):
    with (
        socket.create_server(("127.0.0.1", gateway.upstream_port)),
        pytest.raises(InputError, match="Free it"),
    ):
        audit("sound")


def test_the_command_audits_and_reports(command, gateway, tmp_path):
    alias = {"dialect": "openai-chat", "model": "sound", "base_url": gateway.models["sound"].base_url}
    (tmp_path / "toolmatrix.yaml").write_text(json.dumps({"models": {"mine": alias}}), encoding="utf-8")
    code, out, err = command(f"toolmatrix audit -m mine --upstream-port {gateway.upstream_port}")
    assert (code, "mine: go" in out and "gateway is real" in out) == (0, True)
    assert f"http://127.0.0.1:{gateway.upstream_port}/v1beta" in err
    assert "passed the gateway audit" in (tmp_path / "results/report.html").read_text(encoding="utf-8")


def test_the_config_is_printed_without_running(command, tmp_path):
    code, out, _ = command("toolmatrix audit --print-config")
    assert (code, f"127.0.0.1:{UPSTREAM_PORT}" in out, list(tmp_path.iterdir())) == (0, True, [])
    assert str(UPSTREAM_PORT) in command("toolmatrix audit --help")[1]
