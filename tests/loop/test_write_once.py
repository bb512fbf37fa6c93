"""`write_once` and `operation`, called as somebody else's loop would call them."""

import asyncio
import inspect
import json
import threading
import time
import typing
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, make_dataclass
from decimal import Decimal

import pydantic
import pytest
from canned import chat

import toolmatrix as tm

RunContext = type("RunContext", (), {"__module__": "pydantic_ai.tools"})


@dataclass
class Receipt:
    number: int


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "ledger.db"


@pytest.fixture(params=["sync", "async"])
def guarded(request, ledger):
    """Decorates a body as a sync or an async function, and calls either in the same way."""

    def guard(body, **options):
        decorate = tm.write_once(ledger=ledger, name=options.pop("name", "refund"), **options)
        if request.param == "sync":
            return decorate(body)

        async def coroutine(*positional, **keywords):
            return body(*positional, **keywords)

        coroutine.__signature__ = inspect.signature(body)
        wrapped = decorate(coroutine)
        return lambda *positional, **keywords: asyncio.run(wrapped(*positional, **keywords))

    return guard


def test_a_repeat_gets_the_first_result_also_after_a_restart(guarded):
    made = []

    def refund(order, cents=100):
        made.append(order)
        return {"refund": len(made)}

    for _ in range(2):
        restarted = guarded(refund)
        with tm.operation("order-42"):
            assert [restarted("a"), restarted(order="a", cents=100.0)] == [{"refund": 1}] * 2
    with tm.operation("order-43"):
        assert restarted("a") == {"refund": 2}


def test_outside_an_operation_nothing_runs(guarded):
    made = []
    refund = guarded(lambda order: made.append(order))
    with tm.operation("order-42"):
        pass
    with pytest.raises(tm.InputError, match="outside an operation"):
        refund("a")
    assert made == []


def test_on_off_on_runs_and_its_rerun_does_not(guarded):
    states = []
    set_alarm = guarded(lambda armed: states.append(armed))
    for _ in range(2):
        with tm.operation("visit"):
            for armed in (True, True, False, True, True):
                set_alarm(armed)
    assert states == [True, False, True]


def test_a_loop_that_starts_over_inside_the_block_doubles_nothing_unasked(guarded):
    made = []
    refund = guarded(lambda: made.append("refund") or "refunded")
    email = guarded(lambda: made.append("email"), name="email")
    with tm.operation("order-42"):
        for _ in range(3):
            answer = refund()
            email()
        assert json.loads(answer)["error"]["earlier_writes"][0]["result"] == "refunded"
        assert made == ["refund", "email"]
        assert "write_held" in refund()
        assert refund() == "refunded"
    assert made == ["refund", "email", "refund"]


def test_starting_over_after_several_writes_by_one_function_repeats_none(guarded):
    made = []
    refund = guarded(lambda order, notify=False: made.append(order))
    with tm.operation("order-42"):
        for _ in range(3):
            refund("a"), refund("b", notify=True), refund("c")
    assert made == ["a", "b", "c"]


def test_a_switch_whose_default_is_on_may_be_set_back(guarded):
    states = []
    set_alarm = guarded(lambda zone, armed=True: states.append(armed))
    with tm.operation("visit"):
        set_alarm("hall"), set_alarm("hall", False), set_alarm("hall")
    assert states == [True, False, True]


def test_one_write_never_passes_for_that_of_another_function_or_object(ledger):
    class Account:
        def __init__(self, number):
            self.number = number

        @tm.write_once(ledger=ledger)
        def charge(self, cents):
            return self.number

    @tm.write_once(ledger=ledger)
    def charge(cents):
        return "card"

    with tm.operation("order-42"):
        assert [Account(1).charge(5), Account(1).charge(5), Account(2).charge(6)] == [1, 1, 2]
        for other in (Account(2).charge, charge):
            with pytest.raises(tm.InputError, match="another function or object"):
                other(5)


@pytest.mark.parametrize("in_a_block", [True, False])
def test_an_inner_write_cannot_say_that_the_outer_one_did_not_happen(canned, ledger, in_a_block):
    charged = []

    @tm.write_once(ledger=ledger)
    def notify():
        raise tm.NothingHappened("The mail server is closed.")

    def charge():
        charged.append(1)
        notify()

    model = canned(chat(None, ("charge", {})), chat(None, ("charge", {})), chat("Done.")).model()
    with tm.operation("order-42") if in_a_block else nullcontext():
        turn = tm.run_loop(
            "Go.", tools=[charge], writes=["charge"], handlers={"charge": charge}, models=model
        )
    assert ([result.status for result in turn.results], charged) == (["unknown", "unknown"], [1])


def test_a_rerun_in_other_words_is_held_until_that_call_comes_again(guarded):
    made = []
    ticket = guarded(lambda summary: made.append(summary) or "made")
    with tm.operation("order-42"):
        assert [ticket("Broken mug"), ticket("Late parcel")] == ["made", "made"]
    with tm.operation("order-42"):
        held = [json.loads(ticket(words))["error"] for words in ("The mug broke", "It came late")]
        assert [len(error["earlier_writes"]) for error in held] == [2, 2]
        assert ticket("It came late") == "made"
    assert made == ["Broken mug", "Late parcel", "It came late"]


def test_after_an_exception_a_person_must_settle_the_write(guarded, ledger, caplog):
    made = []

    def body(order):
        made.append(order)
        raise OSError("504")

    refund = guarded(body)
    with tm.operation("order-42"):
        with pytest.raises(OSError, match="504"):
            refund("a")
        for order in "ab":
            with pytest.raises(tm.ToolmatrixError, match="someone must check"):
                refund(order)
        (write,) = tm.Ledger(ledger).unsettled()
        tm.Ledger(ledger).settle(write.key, happened=True, result={"refund": 1})
        assert refund("a") == {"refund": 1}
    assert made == ["a"]
    assert write.key in caplog.text


def test_a_write_that_says_nothing_happened_may_run_again(guarded):
    tries = []

    def body(order):
        tries.append(order)
        if len(tries) == 1:
            raise tm.NothingHappened("The service is closed.")
        return "done"

    refund = guarded(body)
    with tm.operation("order-42"):
        with pytest.raises(tm.NothingHappened):
            refund("a")
        assert [refund("a"), refund("a"), len(tries)] == ["done", "done", 2]


def test_key_fields_and_allowed_repeats(guarded):
    made = []
    keyed = guarded(lambda order, note, client: made.append(note), key_fields=["order"])
    ping = guarded(lambda: made.append("ping"), name="ping", allow_repeats=True)
    for _ in range(2):
        with tm.operation("order-42"):
            keyed("a", "first", object()), keyed("a", "second", object()), ping(), ping()
    assert made == ["first", "ping", "ping"]


def test_a_call_that_does_not_fit_leaves_no_trace(guarded, ledger):
    refund = guarded(lambda order: None)
    with tm.operation("order-42"):
        with pytest.raises(TypeError):
            refund(cents=1)
        with pytest.raises(tm.InputError, match="'order' cannot identify"):
            refund(object())
    assert tm.Ledger(ledger).writes("order-42") == []


def test_a_framework_sees_the_function_as_it_was_written(ledger):
    async def refund(context: RunContext, order: "str", cents: int = 1) -> Receipt:
        """Pay back."""

    wrapped = tm.write_once(ledger=ledger)(refund)
    assert inspect.iscoroutinefunction(wrapped)
    for read in (inspect.signature, inspect.getdoc, typing.get_type_hints, tm.as_tool):
        assert read(wrapped) == read(refund)


def test_context_and_self_are_no_part_of_the_key_and_a_replay_keeps_its_type(ledger):
    made = []

    class Shop:
        @tm.write_once(ledger=ledger)
        def refund(self, context: RunContext, untyped, order: str) -> Receipt:
            made.append(order)
            return Receipt(7)

    with tm.operation("order-42"):
        assert [Shop().refund(object(), RunContext(), "a") for _ in range(2)] == [Receipt(7)] * 2
    assert made == ["a"]


@pytest.mark.parametrize("result", ["42", 42, None, '{"a": 1}', ["é"]])
def test_a_replay_equals_the_first_result(guarded, result):
    refund = guarded(lambda: result)
    with tm.operation("order-42"):
        assert [refund(), refund()] == [result, result]


def test_the_idempotency_key_is_ours_and_hidden_from_the_model(ledger):
    @tm.write_once(ledger=ledger)
    def refund(idempotency_key: str, order: str):
        return idempotency_key

    assert [*inspect.signature(refund).parameters, *typing.get_type_hints(refund)] == ["order", "order"]
    with tm.operation("order-42"):
        assert refund("a", idempotency_key="made up") == tm.Ledger(ledger).writes("order-42")[0].key


def test_calls_from_worker_threads_run_once_each_and_never_overlap(ledger):
    log = []

    @tm.write_once(ledger=ledger)
    def refund(order):
        log.append(order)
        time.sleep(0.01)
        log.append(order)
        return order

    together = threading.Barrier(6)

    def work(order):
        together.wait()
        return refund(order)

    for name, orders in [("same", "aaaaaa"), ("different", "uvwxyz")]:
        with tm.operation(name), ThreadPoolExecutor(6) as pool:
            calls = [pool.submit(copy_context().run, work, order) for order in orders]
        assert "".join(call.result() for call in calls) == orders
    assert log[::2] == log[1::2]
    assert sorted(log[::2]) == list("auvwxyz")


def test_a_write_may_make_another(ledger):
    notify = tm.write_once(ledger=ledger, name="notify", wait=0)(lambda: "sent")
    refund = tm.write_once(ledger=ledger, name="refund")(lambda: notify())
    with tm.operation("order-42"):
        assert refund() == "sent"


def test_run_loop_shares_the_keys_and_takes_a_guarded_handler(canned, ledger):
    made = []

    @tm.write_once(ledger=ledger)
    def refund(order: str, cents: int = 100):
        made.append(order)
        return {"refund": order}

    def run(order):
        model = canned(chat(None, ("refund", {"order": order, "cents": 100})), chat("Done.")).model()
        tools = [tm.as_tool(refund, "write")]
        turn = tm.run_loop("Go.", tools=tools, handlers={"refund": refund}, models=model, ledger=ledger)
        return turn.results[0].status

    with tm.operation("first"):
        refund("a")
        assert run("a") == "replayed"
    with tm.operation("second"):
        assert (run("b"), refund("b")) == ("ran", {"refund": "b"})
    assert made == ["a", "b"]


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda: tm.write_once("ledger.db"), "takes a function"),
        (lambda: tm.write_once(lambda: 1), "no name"),
        (lambda: tm.write_once(name="a", key_fields=["ordr"])(lambda order: 1), "Did you mean 'order'"),
        (lambda: tm.write_once(name="a", ledger=":memory:")(lambda: 1), "forgotten"),
        (lambda: tm.operation(None).__enter__(), "operation is empty"),
    ],
)
def test_misuse_is_refused(use, words):
    with pytest.raises(tm.InputError, match=words):
        use()


def test_writes_that_differ_only_in_a_masked_or_omitted_field_are_two_writes():
    class Login(pydantic.BaseModel):
        password: pydantic.SecretStr
        note: str = pydantic.Field("", exclude=True)

    ledger, done = tm.Ledger(), []
    change = tm.write_once(ledger=ledger, name="change")(lambda login: done.append(login))
    logins = [Login(password="made-up-1"), Login(password="made-up-2"), Login(password="made-up-2", note="a")]
    with tm.operation("a"):
        for login in [*logins, logins[-1]]:
            change(login)
    assert done == logins
    assert "made-up" not in repr(ledger.writes("a"))


def test_a_write_is_known_by_its_arguments_class_and_not_by_how_a_number_is_spelt():
    freeze, close = (make_dataclass(name, ["account"]) for name in ("Freeze", "Close"))
    done = []
    apply = tm.write_once(ledger=tm.Ledger(), name="apply")(lambda change: done.append(change))
    with tm.operation("a"):
        for change in (freeze("A"), close("A"), Decimal("10.5"), Decimal("10.50")):
            apply(change)
    assert done == [freeze("A"), close("A"), Decimal("10.5")]


def test_an_iterator_is_not_used_up_for_a_key_or_for_the_ledger():
    def upload(name, lines):
        return {"lines": map(str.upper, lines)}

    with tm.operation("a"):
        with pytest.raises(tm.InputError, match="read only once"):
            tm.write_once(ledger=tm.Ledger())(upload)("a.txt", iter("ab"))
        keyed = tm.write_once(ledger=tm.Ledger(), key_fields="name")(upload)
        assert list(keyed("a.txt", iter("ab"))["lines"]) == ["A", "B"]
