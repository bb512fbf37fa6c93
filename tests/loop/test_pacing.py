"""Rate limits and output caps. The limits are the simulator's, met on a clock that skips all waiting."""

import asyncio
import math
import random
import selectors
from collections import Counter

import pytest
from canned import QUICK, Answer, chat, error

import toolmatrix as tm
from toolmatrix.loop import retries
from toolmatrix.loop.allowances import read_reports
from toolmatrix.loop.connections import Response
from toolmatrix.loop.transport import Transport
from toolmatrix.simulator import HttpError, Record, Simulator
from toolmatrix.simulator.rate_limits import RateLimits
from toolmatrix.simulator.values import Settings
from toolmatrix.simulator.vendor import Vendor
from toolmatrix.values import Request

EPOCH = 1_800_000_017.3


class SkippingLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock jumps to the next timer."""

    def __init__(self):
        self.moment, selector = 0.0, selectors.DefaultSelector()
        selector.select = self._skip
        super().__init__(selector)

    def _skip(self, seconds):
        self.moment += seconds + 1e-6
        return []

    def time(self):
        return self.moment


class Endpoint:
    """Takes the place of the sockets: the simulated vendor, with seeded delays on the way in and out."""

    def __init__(self, names_the_wait=True, **settings):
        self.vendor, self.statuses = Vendor(Settings(**settings)), Counter()
        self.vendor._rate_limits = RateLimits(self.vendor.settings, lambda: EPOCH + self.now())
        self.random, self.names_the_wait = random.Random(1), names_the_wait

    def now(self):
        return asyncio.get_running_loop().time()

    async def post(self, model, url, headers, content, stream):
        await asyncio.sleep(self.random.uniform(0.01, 0.15))
        record = Record(model.dialect, url, headers)
        self.vendor.handle(
            record, content, {"model": model.model, "stream": False} if model.dialect == "gemini" else {}
        )
        self.statuses[record.status] += 1
        await asyncio.sleep(self.random.uniform(0.5, 3) if record.status == 200 else 0.05)
        said = dict(record.response_headers)
        if record.status == 429 and record.action.retry_after is not None and self.names_the_wait:
            said["retry-after"] = str(math.ceil(record.action.retry_after))
        return Response(record.status, said, [record.response])


def play(dialect, requests, at_once=8, limits=None, **settings):
    """Send requests of 200 to 1,500 tokens. Returns the share refused, the number lost, and the seconds."""
    endpoint, sizes = Endpoint(**settings), random.Random(2)
    model = tm.Model("m", dialect, f"sim-{dialect}", "http://127.0.0.1/v1")
    queue = [
        Request([{"role": "user", "content": "abc " * sizes.randint(200, 1500)}]) for _ in range(requests)
    ]
    failures = []

    async def worker(transport, most):
        for _ in range(most):
            if queue:
                tries = retries.attempts(transport, model, queue.pop(), limits or tm.Limits(retry_wait=300))
                failures.append([exchange async for exchange in tries][-1].reply.failure)

    async def main():
        transport = Transport(batch=limits is None)
        transport._connections = endpoint
        await worker(transport, 1)  # as the runner does, until the alias has answered
        await asyncio.gather(*(worker(transport, requests) for _ in range(at_once)))
        return endpoint.now()

    random.seed(3)
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        seconds = runner.run(main())
    return endpoint.statuses[429] / endpoint.statuses.total(), requests - failures.count(None), seconds


@pytest.mark.parametrize("at_once", [8, 64])
@pytest.mark.parametrize("fixed_windows", [False, True])
@pytest.mark.parametrize("dialect", ["openai-chat", "anthropic"])
@pytest.mark.parametrize(
    ("limit", "per_minute"),
    [({"rpm": 10}, 10), ({"rpm": 50}, 50), ({"rpm": 500, "tpm": 30_000}, 30_000 / 1150)],
)
def test_headers_keep_refusals_under_3_percent(limit, per_minute, dialect, fixed_windows, at_once):
    settings = limit | {"limit_headers": True, "limit_seconds": 60, "fixed_windows": fixed_windows}
    refused, lost, seconds = play(dialect, 120, at_once, **settings)
    assert (refused < 0.03, lost) == (True, 0)
    assert seconds < 1.1 * 120 / per_minute * 60


def test_the_same_limit_without_headers_refuses_more():
    assert play("anthropic", 120, rpm=50, limit_seconds=60)[0] > 0.03


def test_a_bucket_is_used_as_it_refills():
    _, _, seconds = play("openai-chat", 55, rpm=50, limit_seconds=60, limit_headers=True)
    assert seconds < 30  # waiting for the reset would take a minute


@pytest.mark.parametrize("fixed_windows", [False, True])
@pytest.mark.parametrize("rpm", [5, 15, 25])
def test_a_low_rate_is_learned_from_refusals_alone(rpm, fixed_windows):
    refused, lost, seconds = play("gemini", 200, rpm=rpm, limit_seconds=60, fixed_windows=fixed_windows)
    assert (refused < 1 / 3, lost) == (True, 0)
    assert seconds < 1.1 * 200 / rpm * 60


@pytest.mark.parametrize("wait", [None, 0, 1])
def test_refusals_at_random_do_not_teach_a_low_rate(wait):
    draws = random.Random(4)

    def script(conversation):
        return HttpError(429, "Rate limit reached.", retry_after=wait) if draws.random() < 0.1 else None

    assert play("anthropic", 600, script=script)[2] < 1.3 * play("anthropic", 600)[2]


def test_a_loop_with_a_small_budget_is_not_held_for_a_whole_window():
    limits = tm.Limits(retry_wait=5)
    settings = {"rpm": 5, "limit_seconds": 60, "limit_headers": True, "fixed_windows": True}
    _, lost, seconds = play("openai-chat", 25, 24, limits, **settings)
    assert (lost, seconds < 20) == (20, True)


@pytest.mark.parametrize("dialect", ["openai-responses", "anthropic"])
async def test_headers_are_read_over_real_http(dialect):
    with Simulator(rpm=600, limit_seconds=0.5, limit_headers=True, fixed_windows=True) as sim:
        model = tm.Model("m", dialect, f"sim-{dialect}", f"{sim.url}/v1")
        for _ in range(6):  # more than a window holds
            await tm.arun_loop("Hi.", tools=[], handlers={}, models=[model])
    assert [record.status for record in sim.requests] == [200] * 6


@pytest.mark.parametrize(
    ("limit", "remaining", "reset", "seconds"),
    [
        ("60", "59", "6m0s", 360),
        ("60", "59", "1h2m3.5s", 3723.5),
        ("60", "59", "120ms", 0.12),
        ("60", "0", "7", 7),
        ("-1", "-1", "0", None),
        ("60", "many", "1s", None),
        ("60", "59", "soon", None),
        ("60", "59", "", None),
        ("60", "59", "9" * 5000 + "x", None),
    ],
)
def test_reading_openais_headers(limit, remaining, reset, seconds):
    values = {"limit": limit, "remaining": remaining, "reset": reset}
    reports = read_reports({f"x-ratelimit-{name}-tokens": value for name, value in values.items()}, 0, 0)
    assert [report.reset for report in reports.values()] == ([] if seconds is None else [seconds])


def test_a_wait_of_zero_still_backs_off():
    assert all(2 <= retries._delay(3, 0.5, asked=0) <= 4 for _ in range(50))
    assert all(20 <= retries._delay(0, 0.5, asked=20) <= 21 for _ in range(50))


async def ask(model):
    return await tm.arun_loop("Hi.", tools=[], handlers={}, models=[model], limits=QUICK)


def small_context(request):
    if (cap := request["max_tokens"]) + 900 <= 4096:
        return chat("Hi.")
    return error(
        400,
        f"This model's maximum context length is 4096 tokens. However, you requested {cap + 900} tokens "
        f"(900 in the messages, {cap} in the completion).",
    )


def caps_sent(server):
    return [request["max_tokens"] for request in server.requests]


async def test_a_cap_that_overflows_the_context_is_lowered_and_remembered(canned):
    server = canned(small_context)
    turns = [await ask(server.model()) for _ in range(2)]
    assert [(turn.text, turn.modes, len(turn.exchanges)) for turn in turns] == [("Hi.", [], 1)] * 2
    assert caps_sent(server) == [8192, 4096, 2048, 2048]


async def test_the_users_own_cap_is_never_changed(canned):
    server = canned(small_context)
    with pytest.raises(tm.LoopFailed, match="maximum context length"):
        await ask(server.model(params={"max_tokens": 4000}))
    assert caps_sent(server) == [4000]


async def test_a_cap_that_is_larger_than_the_token_limit_is_lowered():
    with Simulator(tpm=6000) as sim:
        turn = await ask(tm.Model("m", "openai-chat", "sim-openai-chat", f"{sim.url}/v1"))
    assert turn.modes == []
    assert [(r.conversation.max_tokens, r.status) for r in sim.requests] == [(8192, 429), (4096, 200)]


async def test_a_cap_is_lowered_for_a_token_limit_and_raised_if_it_cuts_a_reply(canned):
    def reasoner(request):
        cap = request["max_tokens"]
        reply = chat("Hi.") if cap > 1500 else chat("H", finish="length")
        said = {"limit": "30000", "remaining": str(30_000 - cap), "reset": "1ms"}
        return Answer(reply.body, headers={f"x-ratelimit-{name}-tokens": text for name, text in said.items()})

    server = canned(reasoner)
    turns = [await ask(server.model()) for _ in range(3)]
    assert caps_sent(server) == [8192, 1024, 2048, 2048]
    assert [(turn.text, turn.modes) for turn in turns] == [("Hi.", [])] * 3
    assert [turn.exchanges[0].reply.usage.input_tokens for turn in turns] == [100, 200, 100]


async def test_a_cap_that_is_not_charged_is_left_alone():
    with Simulator(tpm=30_000, limit_headers=True) as sim:
        for _ in range(2):
            await ask(tm.Model("m", "anthropic", "sim-anthropic", f"{sim.url}/v1"))
    assert [record.conversation.max_tokens for record in sim.requests] == [8192, 8192]
