"""An async write that is given up while a thread of its own is at work."""

import asyncio
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import anyio.to_thread
import pytest
from canned import chat

import toolmatrix as tm

anyio.run(anyio.to_thread.run_sync, int)  # its first use loads modules for longer than a time limit here


def in_an_executor(work):
    return asyncio.get_running_loop().run_in_executor(None, work)


async def in_a_child_task(work):
    async with asyncio.TaskGroup() as group:
        task = group.create_task(asyncio.to_thread(work))
    return task.result()


async def gathered(work):
    return (await asyncio.gather(in_an_executor(work)))[0]


BRIDGES = {
    "to_thread": asyncio.to_thread,
    "run_in_executor": in_an_executor,
    "wait_for": lambda work: asyncio.wait_for(asyncio.to_thread(work), 10),
    "wait_for an executor": lambda work: asyncio.wait_for(in_an_executor(work), 10),
    "shield": lambda work: asyncio.shield(in_an_executor(work)),
    "child task": in_a_child_task,
    "gather": gathered,
}
LOOPS = {
    "run_loop": tm.run_loop,
    "arun_loop": lambda *arguments, **options: asyncio.run(tm.arun_loop(*arguments, **options)),
}


def debit_then_close(canned, loop, debit, log, ledger):
    return LOOPS[loop](
        "Go.",
        tools=[tm.Tool("debit", effect="write", timeout=0.2), tm.Tool("close", effect="write", timeout=10)],
        handlers={"debit": debit, "close": lambda: log.append("close")},
        models=canned(chat(None, ("debit", {}), ("close", {})), chat("Done.")).model(),
        operation="order-42",
        ledger=ledger,
    )


def slow_debit(log):
    def work():
        time.sleep(0.6)
        log.append("debit")
        return "debited"

    return work


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("bridge", BRIDGES)
def test_the_next_write_waits_for_the_thread_and_its_late_result_is_kept(canned, loop, bridge):
    log, ledger = [], tm.Ledger()

    async def debit():
        return await BRIDGES[bridge](slow_debit(log))

    turn = debit_then_close(canned, loop, debit, log, ledger)
    assert [result.status for result in turn.results] == ["unknown", "ran"]
    assert log == ["debit", "close"]
    first = ledger.writes("order-42")[0]
    assert (first.state, first.result) == ("done", "debited")


@pytest.mark.parametrize("loop", LOOPS)
def test_the_next_write_waits_for_a_thread_of_anyio(canned, loop):
    log = []

    async def debit():
        await anyio.to_thread.run_sync(slow_debit(log))

    debit_then_close(canned, loop, debit, log, tm.Ledger())
    assert log == ["debit", "close"]


@pytest.mark.parametrize("loop", LOOPS)
def test_what_follows_the_thread_is_cancelled(canned, loop):
    log, ledger = [], tm.Ledger()

    async def debit():
        await asyncio.to_thread(slow_debit(log))
        await asyncio.sleep(30)

    debit_then_close(canned, loop, debit, log, ledger)
    assert log == ["debit", "close"]
    assert [write.tool for write in ledger.unsettled()] == ["debit"]


async def test_another_tasks_thread_does_not_keep_a_write_from_being_cancelled():
    ledger, release = tm.Ledger(), threading.Event()
    unrelated = asyncio.create_task(asyncio.to_thread(release.wait, 10))

    @tm.write_once(ledger=ledger)
    async def debit():
        await asyncio.sleep(30)

    with tm.operation("order-42"), pytest.raises(TimeoutError):
        await asyncio.wait_for(debit(), 0.05)
    assert len(ledger.unsettled()) == 1
    release.set()
    await unrelated


@pytest.mark.parametrize("bridge", BRIDGES)
async def test_a_cancelled_write_stays_claimed_until_its_thread_ends(bridge):
    log, ledger, began = [], tm.Ledger(), threading.Event()

    @tm.write_once(ledger=ledger)
    async def debit():
        return await BRIDGES[bridge](lambda: (began.set(), slow_debit(log)()))

    @tm.write_once(ledger=ledger)
    async def close():
        log.append("close")

    with tm.operation("order-42"):
        task = asyncio.create_task(debit())
        assert await asyncio.to_thread(began.wait, 10)
        task.cancel()
        await asyncio.wait([task])
        assert ledger.unsettled() == []
        await close()
    assert log == ["debit", "close"]
    assert [write.tool for write in ledger.unsettled()] == ["debit"]


@pytest.mark.parametrize("loop", LOOPS)
def test_the_next_write_waits_for_a_thread_that_the_handler_itself_gave_up_on(canned, loop):
    log = []

    async def debit():
        await asyncio.wait_for(asyncio.to_thread(slow_debit(log)), 0.1)

    debit_then_close(canned, loop, debit, log, tm.Ledger())
    assert log == ["debit", "close"]


@pytest.mark.parametrize("guard", ["write_once", "arun_loop"])
async def test_a_cancelled_write_starts_no_further_thread_and_leaves_the_loop_as_it_was(canned, guard):
    ledger, sent, began, release = tm.Ledger(), [], threading.Event(), threading.Event()
    original = asyncio.get_running_loop().run_in_executor

    def send():
        began.set()
        release.wait(10)
        sent.append("one")

    async def send_all():
        for _ in range(5):
            await asyncio.to_thread(send)

    async def write():
        with tm.operation("order-42"):
            if guard == "write_once":
                return await tm.write_once(ledger=ledger)(send_all)()
            tools, model = [tm.Tool("send", effect="write")], canned(chat(None, ("send", {}))).model()
            return await tm.arun_loop(
                "Go.", tools=tools, handlers={"send": send_all}, models=model, ledger=ledger
            )

    task = asyncio.create_task(write())
    assert await asyncio.to_thread(began.wait, 10)
    task.cancel()
    await asyncio.wait([task])
    assert ledger.unsettled() == []
    release.set()
    async with asyncio.timeout(10):
        while not ledger.unsettled():
            await asyncio.sleep(0.01)
    assert sent == ["one"]
    assert asyncio.get_running_loop().run_in_executor == original


def test_threads_that_start_after_the_time_limit_do_not_put_the_cancellation_off(canned):
    log, ledger = [], tm.Ledger()

    async def debit():
        while True:
            await asyncio.to_thread(time.sleep, 0.05)

    debit_then_close(canned, "run_loop", debit, log, ledger)
    assert (log, len(ledger.unsettled())) == (["close"], 1)


def test_a_write_keeps_the_late_result_of_a_write_inside_it(canned):
    log, ledger = [], tm.Ledger()

    @tm.write_once(ledger=tm.Ledger())
    async def book():
        return await asyncio.to_thread(slow_debit(log))

    async def debit():
        with tm.operation("order-42"):
            return await book()

    debit_then_close(canned, "run_loop", debit, log, ledger)
    assert (log, ledger.writes("order-42")[0].result) == (["debit", "close"], "debited")


def test_the_next_write_waits_for_a_process_of_a_pool(canned):
    log, ledger = [], tm.Ledger()

    async def debit():
        await asyncio.get_running_loop().run_in_executor(pool, time.sleep, 0.6)
        log.append("debit")

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        debit_then_close(canned, "run_loop", debit, log, ledger)
    assert log == ["debit", "close"]
