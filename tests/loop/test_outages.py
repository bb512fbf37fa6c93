"""A model that is down goes last, and is tried again later."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from canned import Answer, chat, error

import toolmatrix as tm
from toolmatrix.loop import outages


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(outages, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def ask(*servers, messages="Hi.", **limits):
    models = [server.model(f"m{server.server_port}") for server in servers]
    return tm.run_loop(messages, tools=[], handlers={}, models=models, limits=tm.Limits(backoff=0, **limits))


def test_later_turns_go_straight_to_the_backup_and_try_again_ever_less_often(canned, clock):
    primary, backup = canned(error(503)), canned(chat("Backup."))
    sent = []
    for clock.now in (0, 29, 31, 90, 92):
        assert ask(primary, backup).text == "Backup."
        sent.append(len(primary.requests))
    assert sent == [3, 3, 4, 4, 5]
    assert "was down" in ask(primary, backup).adaptations[0]

    primary.answers, clock.now = [chat("Primary.")], 1000
    assert [ask(primary, backup).text for _ in range(2)] == ["Primary."] * 2


def test_a_model_that_is_down_is_still_the_last_resort(canned):
    primary, backup = canned(error(503)), canned(chat("Backup."), error(400))
    ask(primary, backup)
    primary.answers = [error(503), chat("Primary.")]
    assert ask(primary, backup).text == "Primary."


@pytest.mark.parametrize(("failure", "limits"), [(error(400), {}), (error(503), {"cooldown": 0})])
def test_a_refused_request_or_a_cooldown_of_zero_passes_no_model_over(canned, failure, limits):
    primary, backup = canned(failure, chat("Primary.")), canned(chat("Backup."))
    assert [ask(primary, backup, retries=0, **limits).text for _ in range(2)] == ["Backup.", "Primary."]


def test_only_one_turn_at_a_time_tries_a_model_that_was_down(clock):
    memory, model = outages.Outages(), tm.Model("m", "openai-chat", "m")
    memory.failed(model, again=False)
    clock.now = 31
    assert [memory.standing(model, 30) for _ in range(2)] == ["due", "down"]


def test_the_primarys_own_fields_do_not_reach_a_backup_that_goes_first(canned):
    primary, backup = canned(error(503)), canned(chat("Backup."))
    earlier = {"role": "assistant", "content": "Hello.", "reasoning_content": "Private."}
    messages = [{"role": "user", "content": "Hi."}, earlier, {"role": "user", "content": "Go on."}]
    for _ in range(2):
        ask(primary, backup, messages=messages)
    assert "Private." in str(primary.requests)
    assert "Private." not in str(backup.requests)


@pytest.mark.parametrize(("backups", "requests"), [(1, 1), (0, 3)])
def test_a_stall_that_uses_up_the_wait_is_retried_only_when_no_backup_is_left(canned, backups, requests):
    stalled = canned(Answer("", stall=5))
    models = [stalled.model("stalled", timeout=0.2), *[canned(chat("Backup.")).model()] * backups]
    with nullcontext() if backups else pytest.raises(tm.LoopFailed, match="timeout"):
        tm.run_loop("Hi.", tools=[], handlers={}, models=models, limits=tm.Limits(backoff=0, retry_wait=0.1))
    assert len(stalled.requests) == requests
