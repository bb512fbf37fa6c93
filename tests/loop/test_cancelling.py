"""An async write that is given up while a thread of its own is at work."""

import asyncio
import threading
import time
from contextlib import suppress

import anyio
import pytest
from canned import chat

import toolmatrix as tm


async def in_a_child_task(work):
    async with asyncio.TaskGroup() as group:
        task = group.create_task(asyncio.to_thread(work))
    return task.result()


async def gathered(work):
    return (await asyncio.gather(asyncio.get_running_loop().run_in_executor(None, work)))[0]


BRIDGES = {
    "to_thread": asyncio.to_thread,
    "run_in_executor": lambda work: asyncio.get_running_loop().run_in_executor(None, work),
    "wait_for": lambda work: asyncio.wait_for(asyncio.to_thread(work), 10),
    "child task": in_a_child_task,
    "gather": gathered,
    "anyio": anyio.to_thread.run_sync,
}
LOOPS = {
    "run_loop": tm.run_loop,
    "arun_loop": lambda *arguments, **options: asyncio.run(tm.arun_loop(*arguments, **options)),
}


def debit_then_close(canned, loop, debit, log, ledger):
    return LOOPS[loop](
        "Go.",
        tools=[tm.Tool("debit", effect="write", timeout=0.05), tm.Tool("close", effect="write", timeout=10)],
        handlers={"debit": debit, "close": lambda: log.append("close")},
        models=canned(chat(None, ("debit", {}), ("close", {})), chat("Done.")).model(),
        operation="order-42",
        ledger=ledger,
    )


def slow_debit(log):
    def work():
        time.sleep(0.4)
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
async def test_a_write_once_function_outlasts_its_frameworks_timeout(bridge):
    log, ledger = [], tm.Ledger()

    @tm.write_once(ledger=ledger)
    async def debit():
        return await BRIDGES[bridge](slow_debit(log))

    @tm.write_once(ledger=ledger)
    async def close():
        log.append("close")

    with tm.operation("order-42"):
        with suppress(TimeoutError):
            await asyncio.wait_for(debit(), 0.05)
        assert ledger.unsettled() == []
        await close()
    with tm.operation("order-42"):
        assert await debit() == "debited"
    assert log == ["debit", "close"]
