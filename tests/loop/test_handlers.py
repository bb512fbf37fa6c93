"""What reaches a handler, and what becomes of whatever it does."""

import asyncio
import io
import json
import math
import sqlite3
import sys
import threading
from collections import UserDict, UserString, deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from email import message_from_string
from enum import Enum
from functools import partial
from http import HTTPStatus
from ipaddress import ip_network
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import attrs
import httpx2
import numpy as np
import pandas as pd
import pytest
from canned import QUICK, chat, results_in
from pydantic import AnyUrl

import toolmatrix as tm
from toolmatrix.loop import results

ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}


@pytest.fixture
def refund(canned):
    """Plays one reply for each set of arguments at a write, and gives the statuses."""

    def play(handler, *calls, schema=ORDER, **marks):
        play.server = canned(*(chat(None, ("refund", each)) for each in calls), chat("Done."))
        tools, models = [tm.Tool("refund", "", schema, "write", **marks)], [play.server.model()]
        turn = tm.run_loop("Go.", tools=tools, handlers={"refund": handler}, models=models, limits=QUICK)
        return [result.status for result in turn.results]

    return play


def with_key(schema):
    return ORDER | {"properties": ORDER["properties"] | {"idempotency_key": schema}}


@pytest.mark.parametrize(
    "handler",
    [lambda order, user="me": 1, partial(lambda **given: 1, user="me"), lambda order: 1],
    ids=["default", "partial", "no such parameter"],
)
def test_an_argument_outside_the_schema_sets_no_parameter(refund, handler):
    calls = {"order": 1, "user": "admin"}, {"order": 1}
    assert refund(handler, *calls, key_fields=("order",)) == ["rejected", "ran"]
    assert "'user'" in results_in(refund.server.requests[1])[0]["error"]["detail"]


def test_arguments_that_are_declared_anywhere_or_collected_do_arrive(refund):
    assert refund(lambda **given: 1, {"order": 1, "note": "x"}) == ["ran"]
    schema = {"type": "object", "allOf": [{"$ref": "#/$defs/order"}], "$defs": {"order": ORDER}}
    assert refund(lambda order=0: 1, {"order": 1}, schema=schema) == ["ran"]


@pytest.mark.parametrize("schema", [ORDER, with_key({"type": "string"})], ids=["undeclared", "declared"])
def test_a_key_that_the_model_made_up_makes_no_new_write(refund, schema):
    keys, calls = [], [{"order": 1, "idempotency_key": key} for key in "ab"]
    statuses = refund(lambda order, idempotency_key: keys.append(idempotency_key), *calls, schema=schema)
    assert (statuses, [len(key) for key in keys]) == (["ran", "replayed"], [32])


@pytest.mark.parametrize(
    ("schema", "key_fields"), [({"maxLength": 8}, ()), ({"type": "string"}, ("idempotency_key",))]
)
def test_the_models_key_stays_where_the_author_needs_it(refund, schema, key_fields):
    keys, call = [], {"order": 1, "idempotency_key": "a"}
    options = {"schema": with_key(schema), "key_fields": key_fields}
    refund(lambda order, idempotency_key: keys.append(idempotency_key), call, **options)
    assert keys == ["a"]


def wrapped_timeout(order):
    try:
        raise TimeoutError
    except TimeoutError as error:
        raise RuntimeError("The payment service failed.") from error


def grouped_reset(order):
    raise ExceptionGroup("A task failed.", [ConnectionResetError()])


def cancelled(order):
    raise asyncio.CancelledError


async def cancelled_inside(order):
    raise asyncio.CancelledError


async def exits(order):
    sys.exit(1)


def unprintable(order):
    raise type("Odd", (Exception,), {"__str__": None})


def fails_midway(order):
    yield "debited"
    raise ValueError


@pytest.mark.parametrize(
    "handler",
    [
        wrapped_timeout,
        grouped_reset,
        cancelled,
        cancelled_inside,
        exits,
        unprintable,
        fails_midway,
        lambda order: sys.exit(1),
        lambda order: next(iter(())),
        lambda order: int("\ud800"),
    ],
)
def test_whatever_a_handler_raises_becomes_a_result(refund, handler):
    assert refund(handler, {"order": 1}, timeout=3) == ["unknown"]
    assert results_in(refund.server.requests[1])[0]["error"]["type"] == "tool_failed"


def test_no_secret_in_a_handlers_error_goes_to_the_model_or_the_ledger(canned, monkeypatch, tmp_path):
    key = "Zq8madeUpForThisTest0123456789ab"
    monkeypatch.setenv("BACKUP_KEY", key)

    def handler(order):
        # The key straddles the place where the text is cut.
        raise ValueError(f"403 for https://pay.example/?api_key=hunter2hunter2 CUST-123456 {'.' * 480} {key}")

    server = canned(chat(None, ("refund", {"order": 1})), chat("Done."))
    turn = tm.run_loop(
        "Go.",
        tools=[tm.Tool("refund", "", ORDER, "write")],
        handlers={"refund": handler},
        models=[server.model(), server.model("backup", api_key_env="BACKUP_KEY")],
        redact=[r"CUST-\d+"],
        operation="order-1",
        ledger=tmp_path / "ledger.db",
    )
    kept = f"{server.requests} {turn.results} {(tmp_path / 'ledger.db').read_bytes()}"
    assert "403 for" in json.dumps(server.requests)
    assert [secret for secret in ("hunter2", "CUST-123456", key[:6]) if secret in kept] == []


class Row:
    def __repr__(self):
        return "<Row ...>"


class Closed:
    def __str__(self):
        raise OSError("The session is closed.")


class Version:
    """Like a record of an ORM, whose text is only a label."""

    total = 18900

    def __str__(self):
        return "Version object (1)"


class Page:
    def __init__(self):
        self.total = 250

    def __iter__(self):
        return iter([1, 2])


def rows(query):
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    return db.execute(query).fetchall()


def written(text):
    buffer = io.StringIO()
    buffer.write(text)
    return buffer


def pages(order):
    yield from "ab"


async def async_pages(order):
    for page in "ab":
        yield page


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (np.arange(2000), list(range(2000))),
        (np.array(["2026-01-02"], "datetime64[ns]"), ["2026-01-02T00:00:00.000000000"]),
        ([np.dtype("int8"), np.datetime64("2026-01-02"), UserString("a")], ["int8", "2026-01-02", "a"]),
        ([*Enum("State", "OPEN SHIPPED"), *Enum("Unit", {"KG": "kg"})], ["OPEN", "SHIPPED", "kg"]),
        (httpx2.QueryParams("a=1&a=2"), [["a", "1"], ["a", "2"]]),
        (attrs.make_class("Sums", ["paid"])(5), {"paid": 5}),
        (rows("SELECT 5 paid, 7 owed"), [{"paid": 5, "owed": 7}]),
        (namedtuple("Sums", "paid owed")(5, 7), {"paid": 5, "owed": 7}),
        (written("paid\n5\n"), "paid\n5\n"),
        (message_from_string("To: a\n\nthe body"), "To: a\n\nthe body"),
        ([Path("a"), UUID(int=1), ip_network("10.0.0.0/8")], ["a", str(UUID(int=1)), "10.0.0.0/8"]),
        ([AnyUrl("https://a.test/b"), pd.NA, pd.Period("2026-01")], ["https://a.test/b", "<NA>", "2026-01"]),
        ({"n": np.int64(5), "ok": np.bool_(False)}, {"n": 5, "ok": False}),
        ({"missing": math.nan, "limit": math.inf}, {"missing": None, "limit": "inf"}),
        ({date(2026, 1, 2): Decimal("1.10"), 7: {"b", "a"}}, {"2026-01-02": "1.10", "7": ["a", "b"]}),
        ([map(str, range(2)), deque([1]), {"a": 1}.keys(), "é".encode()], [["0", "1"], [1], ["a"], "é"]),
        (SimpleNamespace(status=HTTPStatus.OK, when=UserDict(a=1)), {"status": 200, "when": {"a": 1}}),
        (
            pd.Series([1.5, None], ["a", "a"], name="x"),
            {"index": ["a", "a"], "columns": ["x"], "data": [[1.5], [None]]},
        ),
        (
            pd.DataFrame({"order": range(100)}),
            {"index": [*range(100)], "columns": ["order"], "data": [[n] for n in range(100)]},
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_result_reaches_the_model_whole(refund, value, sent):
    assert refund(lambda order: value, {"order": 1}) == ["ran"]
    assert results_in(refund.server.requests[1]) == [sent]


@pytest.mark.parametrize("handler", [pages, async_pages, lambda order: async_pages(order)])
def test_a_generator_is_run_to_its_end(refund, handler):
    assert refund(handler, {"order": 1}) == ["ran"]
    assert results_in(refund.server.requests[1]) == [["a", "b"]]


def test_a_cursor_is_read_in_the_thread_that_made_it(refund):
    refund(lambda order: {"rows": sqlite3.connect(":memory:").execute("SELECT 1, 2")}, {"order": 1})
    assert results_in(refund.server.requests[1]) == [{"rows": [[1, 2]]}]


@pytest.mark.parametrize(
    "value",
    [Row(), Closed(), Version(), Page(), rows("SELECT 1 a, 2 a"), b"\xff", {1: "a", "1": "b"}, [count()]],
)
def test_a_result_with_no_json_form_is_a_clear_error_and_its_write_stays_done(refund, value, monkeypatch):
    monkeypatch.setattr(results, "MAX_ITEMS", 100)
    assert refund(lambda order: value, {"order": 1}, {"order": 1}) == ["ran", "replayed"]
    error = results_in(refund.server.requests[1])[0]["error"]
    assert (error["type"], error["retryable"]) == ("result_not_json", False)


def ask(canned, handler, **marks):
    model = canned(chat(None, ("look", {})), chat("Done.")).model()
    tools = [tm.Tool("look", effect="read", **marks)]
    return tm.run_loop("Go.", tools=tools, handlers={"look": handler}, models=model).results[0]


def test_a_read_with_no_json_form_has_failed(canned):
    assert ask(canned, Row).status == "failed"


def test_an_async_handler_that_blocks_holds_up_no_other_thread(canned):
    blocking, release = threading.Event(), threading.Event()

    async def blocks():
        blocking.set()
        return release.wait(10)

    async def quick():
        release.set()

    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(ask, canned, blocks)
        blocking.wait(10)
        assert (ask(canned, quick).status, blocked.result().content) == ("ran", "true")


def test_an_async_handler_that_blocks_still_times_out(canned):
    release = threading.Event()

    async def blocks():
        release.wait(10)

    assert ask(canned, blocks, timeout=0.05).mode == "tool_timeout"
    assert ask(canned, partial(asyncio.sleep, 0), timeout=5).status == "ran"
    release.set()


def test_async_handlers_keep_their_event_loop_from_call_to_call(canned):
    async def which_loop():
        return id(asyncio.get_running_loop())

    assert len({ask(canned, which_loop).content for _ in range(3)}) == 1


def test_a_key_field_that_is_null_is_the_same_as_one_left_out(refund):
    schema = {"type": "object", "properties": {"order": {}, "line": {}}}
    calls = {"order": 1}, {"order": 1, "line": None}, {"order": 1, "line": 0}
    statuses = refund(lambda **arguments: "ok", *calls, schema=schema, key_fields=("order", "line"))
    assert statuses == ["ran", "replayed", "ran"]


@pytest.mark.parametrize("order", [{}, {"order": None}, {"order": ""}, {"order": []}, {"currency": "USD"}])
def test_key_fields_that_are_left_empty_do_not_make_two_writes_one(refund, order):
    schema = {"type": "object", "properties": {"order": {}, "invoice": {}, "currency": {"default": "EUR"}}}
    calls = [order | {"invoice": invoice} for invoice in "ABB"]
    statuses = refund(lambda **arguments: "ok", *calls, schema=schema, key_fields=("order", "currency"))
    assert statuses == ["ran", "ran", "replayed"]
