"""A resume plays the trials that ended in an error again."""

import asyncio
import json
import sqlite3
import threading
from contextlib import closing

import pytest
from canned import Answer, chat, error

import toolmatrix as tm

TOOL = tm.Tool("look", effect="read")


def run(server, tmp_path, cases, **options):
    path = tmp_path / "cases.yaml"
    path.write_text(json.dumps(cases))
    plan = tm.Plan(tools=[TOOL], models=[server.model()], cases=path, out=tmp_path / "out", **options)
    return tm.run(plan, progress=False, report=False)


def test_a_case_that_always_meets_an_error_does_not_keep_the_rest_from_being_played(canned, tmp_path):
    cases = [{"id": f"c{n}", "prompt": f"Say {n}.", "expect": []} for n in range(6)]
    server = canned(lambda request: error(403) if "Say 5." in str(request) else chat("Done."))
    run(server, tmp_path, cases, repeats=10, concurrency=1, budget="none")
    with closing(sqlite3.connect(tmp_path / "out" / "results.db")) as db, db:
        db.execute("DELETE FROM trials WHERE repeat >= 6")

    trials = run(server, tmp_path, cases, repeats=10, concurrency=1, budget="none", resume=True).trials
    assert trials.outcome.value_counts().to_dict() == {"pass": 50, "error": 10}


def test_an_alias_that_is_still_dead_is_given_up_again(canned, tmp_path):
    cases = [{"id": f"c{n}", "prompt": f"Say {n}.", "expect": []} for n in range(6)]
    server = canned(error(403))
    run(server, tmp_path, cases, repeats=10)
    before = len(server.requests)
    assert set(run(server, tmp_path, cases, repeats=10, resume=True).trials.outcome) == {"error"}
    assert len(server.requests) - before <= 5


def test_the_budget_counts_what_was_paid_for_trials_that_were_played_again(canned, tmp_path):
    paid = []

    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return error(403)
        if "tools" not in request:
            return chat("OK")
        paid.append(5000)
        body = json.loads(chat(None, ("look", {})).body) | {"usage": {"prompt_tokens": 5000}}
        return Answer(json.dumps(body))

    cases = [{"id": "a", "turns": [{"prompt": "Look.", "calls": [{"name": "look", "arguments": {}}]}]}]
    server = canned(answer)
    for attempt in range(5):
        results = run(server, tmp_path, cases, repeats=2, budget=20_000, resume=attempt > 0)
    assert sum(paid) == 20_000
    assert "budget" in results.run.stopped


def test_tools_that_lost_a_secret_in_the_store_are_named_as_the_cause(tmp_path):
    tool = tm.Tool("look", "Sends Authorization: Bearer madeUp0123456789abc", effect="read")
    plan = tm.Plan(tools=[tool], models="sim/anthropic", suites="core", repeats=1, out=tmp_path)
    tm.run(plan, progress=False, report=False)
    with pytest.raises(tm.InputError, match="looked like a secret"):
        tm.run(tm.Plan(resume=True, out=tmp_path), progress=False)
    assert tm.run(plan.but(resume=True), progress=False, report=False).run.id == 1


async def test_the_tokens_of_a_trial_that_a_stop_cut_off_are_kept(canned, tmp_path):
    second_request = threading.Event()

    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            second_request.set()
            return Answer("", stall=2)
        body = json.loads(chat(None, ("look", {})).body) | {"usage": {"prompt_tokens": 5000}}
        return Answer(json.dumps(body))

    path = tmp_path / "cases.yaml"
    path.write_text("- {id: a, turns: [{prompt: Look., calls: [{name: look, arguments: {}}]}]}")
    plan = tm.Plan(tools=[TOOL], models=[canned(answer).model()], cases=path, repeats=1, out=tmp_path)
    task = asyncio.create_task(tm.arun(plan))
    assert await asyncio.to_thread(second_request.wait, 10)
    task.cancel()
    await asyncio.wait([task])
    assert tm.load_results(tmp_path).run.other_tokens == 5000
