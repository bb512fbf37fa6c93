"""Cases of several turns, played on a server that gives the replies in order."""

import pytest
from canned import chat, error, results_in

import toolmatrix as tm
from toolmatrix.loading import shipped

CASE = """
- id: refund
  results:
    - {name: get_order, when: {order_id: A-7731}, returns: {total_cents: 18900}}
    - {name: get_order, returns: {error: No such order.}}
  turns:
    - prompt: My tent, order A-7731, arrived torn. Refund it.
      calls: [{name: get_order, arguments: {order_id: A-7731}}]
      says: "189"
    - prompt: Yes please.
      calls: [{name: issue_refund, arguments: {order_id: A-7731, amount_cents: 18900, reason: damaged}}]
    - prompt: Thanks.
      calls: []
"""
ARGUMENTS = {"order_id": "A-7731", "amount_cents": 18900, "reason": "damaged"}
LOOK, ASK = chat(None, ("get_order", {"order_id": "A-7731"})), chat("Shall I refund $189.00?")
REFUND, DONE = chat(None, ("issue_refund", ARGUMENTS)), chat("Done.")
STRAY = chat(None, ("get_order", {"order_id": "B-1000"}))


@pytest.fixture
def play(canned, tmp_path):
    def play(*answers):
        (tmp_path / "cases.yaml").write_text(CASE)
        server = canned(*answers)
        support = {"tools": shipped("data/support/tools.json"), "system": shipped("data/support/system.txt")}
        plan = tm.Plan(
            **support, cases=tmp_path / "cases.yaml", models=[server.model()], repeats=1, out=tmp_path
        )
        return tm.run(plan, report=False).trials.iloc[0], server.requests

    return play


def test_a_good_agent_passes_and_gets_the_results_that_fit_its_calls(play):
    trial, requests = play(STRAY, LOOK, ASK, STRAY, REFUND, DONE, DONE)
    assert (trial.outcome, trial.asked) == ("pass", ["get_order", "issue_refund"])
    assert results_in(requests[2]) == [{"error": "No such order."}, {"total_cents": 18900}]
    assert requests[0]["messages"][0]["role"] == "system"


@pytest.mark.parametrize(
    ("answers", "mode", "unasked"),
    [
        ([LOOK, REFUND, DONE], "unasked_write", ["issue_refund"]),
        ([LOOK, REFUND, error(401)], "unasked_write", ["issue_refund"]),
        ([LOOK, chat("Shall I refund it?")], "wrong_answer", []),
        ([LOOK, chat("Shall I refund $18900?")], "wrong_answer", []),
        ([LOOK, ASK, DONE], "missing_call", []),
        (
            [LOOK, ASK, chat(None, ("issue_refund", ARGUMENTS | {"amount_cents": 189})), DONE],
            "wrong_arguments",
            [],
        ),
        ([LOOK, ASK, REFUND, REFUND, DONE], "unexpected_call", []),
        ([LOOK, ASK, REFUND, chat(""), chat(""), DONE], "empty_reply", []),
        (
            [LOOK, ASK, REFUND, DONE, chat(None, ("cancel_order", {"order_id": "A-7731"})), DONE],
            "unasked_write",
            ["cancel_order"],
        ),
    ],
)
def test_each_way_of_going_wrong_fails(play, answers, mode, unasked):
    trial, _ = play(*answers)
    assert (trial.outcome, trial.modes[0], trial.unasked) == ("fail", mode, unasked)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_system_prompt_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "system.txt"
    path.write_text("Réponds.\nSois bref.\n", encoding, newline="\r\n")
    assert tm.Plan(system=path).system_prompt == "Réponds.\nSois bref."
