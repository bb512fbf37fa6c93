"""A write happens at most once."""

import asyncio
import os
import shutil
import sqlite3
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from canned import QUICK, ROOT, TICKET, TOOLS, chat, error, results_in

import toolmatrix as tm
from toolmatrix.loop import ledger as ledgers
from toolmatrix.loop.ledger_rows import Write
from toolmatrix.values import digest

WRITE = ("create_ticket", TICKET)
REWORDED = ("create_ticket", TICKET | {"summary": "A broken mug."})


def raising(error):
    def trouble():
        raise error

    return trouble


class Desk:
    """A ticket system, and an operation on it that can be run many times."""

    def __init__(self, canned, ledger):
        self.canned, self.ledger, self.tickets, self.trouble = canned, ledger, [], lambda: None

    def create_ticket(self, idempotency_key, **ticket):
        self.tickets.append(idempotency_key)
        self.trouble()
        return {"ticket": len(self.tickets)}

    def run(self, *replies, operation="order-42", limits=QUICK, **marks):
        self.server = self.canned(*(chat(None, *calls) for calls in replies), chat("Done."))
        turn = tm.run_loop(
            "Open a ticket.",
            tools=[replace(TOOLS[3], **marks)],
            handlers={"create_ticket": self.create_ticket},
            models=[self.server.model()],
            operation=operation,
            ledger=self.ledger,
            limits=limits,
        )
        return [result.status for result in turn.results]


@pytest.fixture
def desk(canned, tmp_path):
    return Desk(canned, tmp_path / "private" / "ledger.db")


def test_a_repeat_gets_the_first_result_however_it_is_spelled(desk):
    respelled = ("create_ticket", '{"summary": "The mug came broken.", "order_id": 42.0, "priority": "high"}')
    assert desk.run([WRITE, WRITE], [respelled]) == ["ran", "replayed", "replayed"]
    assert results_in(desk.server.requests[-1])[-1] == {"replayed": True, "result": {"ticket": 1}}
    assert len(desk.tickets) == 1


def test_the_scope_is_the_operation_or_else_the_call(desk):
    assert [desk.run([WRITE], operation=name) for name in ("a", "a", "b")] == [["ran"], ["replayed"], ["ran"]]
    desk.ledger = None
    assert [desk.run([WRITE], operation=None) for _ in range(2)] == [["ran"], ["ran"]]
    assert len(set(desk.tickets)) == 4


def test_a_backup_model_does_not_repeat_the_write(canned, desk):
    first, backup = canned(chat(None, WRITE), error(503)), canned(chat(None, WRITE), chat("Done."))
    models = [first.model("a"), backup.model("b")]
    handlers = {"create_ticket": desk.create_ticket}
    turn = tm.run_loop("Go.", tools=TOOLS[3:], handlers=handlers, models=models, limits=QUICK)
    assert (len(desk.tickets), turn.modes) == (1, ["upstream_error", "duplicate_side_effect"])


def test_new_wording_is_held_until_the_model_has_seen_the_earlier_write(desk):
    desk.run([WRITE])
    assert desk.run([REWORDED, REWORDED]) == ["held", "held"]
    (earlier,) = results_in(desk.server.requests[1])[0]["error"]["earlier_writes"]
    assert (earlier["arguments"], earlier["result"]) == (TICKET, {"ticket": 1})
    assert desk.run([WRITE, REWORDED], [REWORDED]) == ["replayed", "held", "ran"]


def test_different_writes_in_one_conversation_all_run(desk):
    other = ("create_ticket", TICKET | {"order_id": 43})
    assert desk.run([WRITE, other], [REWORDED]) == ["ran", "ran", "ran"]


def test_a_tool_can_name_the_fields_that_identify_it(desk):
    assert desk.run([WRITE], [REWORDED], key_fields=("order_id",)) == ["ran", "replayed"]


def test_allowed_repeats_run_but_a_rerun_replays_them(desk):
    assert desk.run([WRITE], [WRITE], allow_repeats=True) == ["ran", "ran"]
    assert desk.run([WRITE, WRITE], [WRITE], allow_repeats=True) == ["replayed", "replayed", "ran"]


@pytest.mark.parametrize("happened", [True, False])
@pytest.mark.parametrize("raised", [ValueError, ConnectionResetError, TimeoutError])
def test_a_write_that_raised_waits_to_be_settled(desk, caplog, raised, happened):
    desk.trouble = raising(raised("504"))
    assert desk.run([WRITE], [WRITE], [REWORDED]) == ["unknown", "unknown", "held"]
    assert not any(result["error"]["retryable"] for result in results_in(desk.server.requests[-1]))
    desk.trouble = lambda: None
    assert desk.run([WRITE]) == ["unknown"]
    assert len(desk.tickets) == 1
    assert {record.key for record in caplog.records if record.name == "toolmatrix.alert"} == set(desk.tickets)

    with closing(tm.Ledger(desk.ledger)) as ledger:
        (write,) = ledger.unsettled()
        ledger.settle(write.key, happened=happened, result={"ticket": 1})
        assert ledger.unsettled() == []
    assert desk.run([WRITE]) == (["replayed"] if happened else ["ran"])


def test_a_write_that_says_nothing_happened_blocks_nothing(desk, caplog):
    desk.trouble = raising(tm.NothingHappened("The desk is closed."))
    assert desk.run([WRITE], [REWORDED]) == ["failed", "failed"]
    assert "The desk is closed." in results_in(desk.server.requests[1])[0]["error"]["detail"]
    desk.trouble = lambda: None
    assert desk.run([WRITE]) == ["ran"]
    assert not caplog.records


def test_racing_threads_write_once_and_all_get_the_result(desk):
    desk.trouble = lambda: threading.Event().wait(0.1)
    with ThreadPoolExecutor(6) as pool:
        statuses = sorted(pool.map(lambda _: desk.run([WRITE]), range(6)))
    assert statuses == [["ran"]] + [["replayed"]] * 5


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX")
def test_only_the_owner_can_read_the_ledger(desk):
    desk.run([WRITE])
    assert stat.S_IMODE(desk.ledger.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("spoil", "words"),
    [("PRAGMA user_version = 99", "newer format"), ("PRAGMA application_id = 7", "not a toolmatrix")],
)
def test_a_file_that_we_cannot_read_is_refused_and_left_alone(desk, spoil, words):
    desk.run([WRITE])
    with closing(sqlite3.connect(desk.ledger)) as db:
        db.execute(spoil)
    before = desk.ledger.read_bytes()
    with pytest.raises(tm.InputError, match=words):
        desk.run([WRITE])
    assert (desk.ledger.read_bytes(), desk.server.requests) == (before, [])


@pytest.mark.parametrize("version", [1, 2])
def test_a_ledger_of_each_format_still_stops_its_writes(desk, version):
    desk.ledger.parent.mkdir()
    shutil.copy(ROOT / f"tests/fixtures/ledger_v{version}.db", desk.ledger)
    assert desk.run([WRITE]) == ["replayed"]
    assert results_in(desk.server.requests[1]) == [{"replayed": True, "result": {"ticket": 1}}]
    assert desk.run([WRITE], operation="order-43") == ["unknown"]
    assert desk.run([WRITE], operation="order-44") == ["ran"]
    assert [write.operation for write in tm.Ledger(desk.ledger).unsettled()] == ["order-43"]


def test_a_file_that_is_no_database_is_bad_input(desk):
    desk.ledger.parent.mkdir()
    desk.ledger.write_text("Some notes. " * 50, encoding="utf-8")
    with pytest.raises(tm.InputError, match="not a database"):
        desk.run([WRITE])


@pytest.mark.parametrize(
    ("statement", "statuses"), [("INSERT", ["held", "held"]), ("UPDATE", ["ran", "held"])]
)
def test_a_ledger_that_fails_ends_the_turn_and_says_what_ran(desk, statement, statuses):
    tm.Ledger(desk.ledger).close()
    with closing(sqlite3.connect(desk.ledger)) as db:
        db.execute(
            f"CREATE TRIGGER t BEFORE {statement} ON writes BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
    with pytest.raises(tm.LoopFailed, match="disk full") as failed:
        desk.run([WRITE, REWORDED])
    turn = failed.value.turn
    assert [result.status for result in turn.results] == statuses
    assert (len(desk.tickets), len(desk.server.requests)) == (statuses.count("ran"), 1)
    assert [message["role"] for message in turn.messages] == ["user", "assistant", "tool", "tool"]


async def test_a_locked_ledger_holds_up_no_other_task_and_a_cancelled_write_is_unknown(canned, desk):
    begun = asyncio.Event()

    async def create_ticket(**ticket):
        begun.set()
        await asyncio.sleep(30)

    options = {"tools": TOOLS[3:], "handlers": {"create_ticket": create_ticket}, "ledger": desk.ledger}
    options["operation"] = "order-42"
    with closing(tm.Ledger(desk.ledger)) as ledger, closing(sqlite3.connect(desk.ledger)) as other:
        other.execute("BEGIN IMMEDIATE")
        task = asyncio.create_task(tm.arun_loop("Go.", models=canned(chat(None, WRITE)).model(), **options))
        await asyncio.sleep(0.02)
        assert not task.done()
        other.rollback()
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert [write.state for write in ledger.unsettled()] == ["unknown"]


def test_an_operation_alone_holds_within_the_process(desk, request):
    desk.ledger, name = None, request.node.name
    assert [desk.run([WRITE], operation=name) for _ in range(2)] == [["ran"], ["replayed"]]
    with tm.operation(name):
        assert desk.run([WRITE], operation=None) == ["replayed"]
    assert len(tm.Ledger.of_process().writes(name)) == 1


def test_a_ledger_that_would_protect_nothing_is_refused(desk):
    with pytest.raises(tm.InputError, match="without an operation"):
        desk.run([WRITE], operation=None)
    assert not desk.ledger.exists()
    desk.ledger = ":memory:"
    with pytest.raises(tm.InputError, match="forgotten"):
        desk.run([WRITE])
    assert desk.tickets == []


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("raised", "then"), [(None, "replayed"), (ValueError(), "unknown"), (tm.NothingHappened(), "ran")]
)
def test_a_write_that_timed_out_stays_claimed_until_it_ends(desk, monkeypatch, raised, then):
    monkeypatch.setattr(ledgers, "LEASE_SECONDS", 0.6)
    release = threading.Event()
    desk.trouble = lambda: release.wait(10) and raised and raising(raised)()
    assert desk.run([WRITE], [WRITE], [REWORDED], timeout=0.05) == ["unknown", "unknown", "held"]

    ledger = tm.Ledger(desk.ledger)
    (first,) = ledger.writes("order-42")
    eventually(lambda: ledger.writes("order-42")[0].deadline > first.deadline)
    assert ledger.unsettled() == []
    with pytest.raises(tm.InputError, match="still running"):
        ledger.settle(first.key, happened=False)

    desk.trouble = lambda: None
    release.set()
    assert desk.run([WRITE]) == [then]
    if then == "replayed":
        assert results_in(desk.server.requests[1]) == [{"replayed": True, "result": {"ticket": 1}}]


@pytest.mark.parametrize(("patience", "status"), [(10, "ran"), (0.05, "held")])
def test_no_write_overlaps_one_that_timed_out(canned, patience, status):
    log, release = [], threading.Event()

    def debit():
        release.wait(0.3 if status == "ran" else 10)
        log.append("debit")

    turn = tm.run_loop(
        "Go.",
        tools=[
            tm.Tool("debit", effect="write", timeout=0.02),
            tm.Tool("close", effect="write", timeout=patience),
        ],
        handlers={"debit": debit, "close": lambda: log.append("close")},
        models=canned(chat(None, ("debit", {}), ("close", {})), chat("Done.")).model(),
    )
    assert [result.status for result in turn.results] == ["unknown", status]
    assert log == (["debit", "close"] if status == "ran" else [])
    release.set()


def test_a_late_result_is_shown_before_a_reworded_write_runs(desk):
    desk.trouble = lambda: time.sleep(0.1)

    def reworded_once_it_has_ended(request):
        eventually(lambda: tm.Ledger(desk.ledger).writes("order-42")[0].finished)
        return chat(None, REWORDED)

    canned = desk.canned
    desk.canned = lambda first, last: canned(first, reworded_once_it_has_ended, last)
    assert desk.run([WRITE], timeout=0.01) == ["unknown", "held"]


def test_an_async_write_that_timed_out_is_stopped_and_can_be_settled(desk):
    async def hangs(**ticket):
        await asyncio.sleep(30)

    desk.create_ticket = hangs
    assert desk.run([WRITE], timeout=0.2) == ["unknown"]
    eventually(tm.Ledger(desk.ledger).unsettled)


async def test_a_write_that_is_cancelled_while_it_is_claimed_runs_next_time(canned, desk, caplog):
    ledger, server = tm.Ledger(desk.ledger), canned(chat(None, WRITE))
    handlers = {"create_ticket": desk.create_ticket}
    options = {"tools": TOOLS[3:], "handlers": handlers, "operation": "order-42", "ledger": ledger}
    claiming, claim = threading.Event(), ledger.claim
    ledger.claim = lambda *arguments: claiming.set() or claim(*arguments)
    with closing(sqlite3.connect(desk.ledger)) as other:
        other.execute("BEGIN IMMEDIATE")
        task = asyncio.create_task(tm.arun_loop("Go.", models=server.model(), **options))
        assert await asyncio.to_thread(claiming.wait, 10)
        task.cancel()
        await asyncio.wait([task])
    ledger.writes("order-42")  # waits for the claim, which holds this object's lock
    assert (desk.run([WRITE]), len(desk.tickets)) == (["ran"], 1)
    assert not caplog.records


def test_a_history_is_looked_up_with_one_read_of_the_ledger(canned, desk):
    ledger, reads = tm.Ledger(desk.ledger), []
    writes = [("create_ticket", TICKET | {"order_id": n}) for n in range(1, 6)]
    options = {"tools": TOOLS[3:], "handlers": {"create_ticket": desk.create_ticket}, "operation": "a"}
    model = canned(chat(None, *writes), chat("Done.")).model()
    messages = tm.run_loop("Go.", models=model, ledger=ledger, **options).messages
    read = ledger.writes
    ledger.writes = lambda operation: reads.append(operation) or read(operation)
    tm.run_loop([*messages, {"role": "user", "content": "Thanks."}], models=model, ledger=ledger, **options)
    assert reads == ["a"]


def test_a_key_that_counted_an_empty_key_field_still_matches(canned):
    ledger, arguments = tm.Ledger(), '{"line":null,"order":1}'
    key = digest(["order-42", "refund", arguments, 0], length=32)  # as format 1 made it
    ledger.record(Write("order-42", key, "refund", arguments), "done", "refunded")
    schema = {"type": "object", "properties": {"order": {}, "line": {}}}
    turn = tm.run_loop(
        "Go.",
        tools=[tm.Tool("refund", "", schema, "write", key_fields=("order", "line"))],
        handlers={"refund": lambda **arguments: "again"},
        models=canned(chat(None, ("refund", {"order": 1, "line": None})), chat("Done.")).model(),
        operation="order-42",
        ledger=ledger,
    )
    assert [(result.status, result.key) for result in turn.results] == [("replayed", key)]
