"""CPU per request of our gateway and of LiteLLM's proxy, side by side on one simulator.

Each is a process of its own, and each turn is the usual two requests. LiteLLM is installed on first use.
"""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path

import aiohttp
import psutil

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from gateway_client import user, wish  # noqa: E402
from litellm_proxy import VERSION, litellm, process_id  # noqa: E402
from local_servers import free_port, serving  # noqa: E402

from toolmatrix.dialects import parse_reply  # noqa: E402

KEY = "sk-benchmark-only"
TURNS, WARM_UP, AT_ONCE = 80, 16, 8
# Each alias's dialect, and the model and path that LiteLLM needs for it.
UPSTREAMS = {
    "gpt": ("openai-chat", "openai/gpt-4o", "/v1"),
    "claude": ("anthropic", "anthropic/claude-sonnet-4-5", "/v1/messages"),
    "gemini": ("gemini", "gemini/gemini-3-pro-preview", "/v1beta"),
}
# LiteLLM cannot give Claude its thinking back when the client echoes only the standard fields.
PARAMS = {"claude": {"thinking": {"type": "disabled"}}}
EXAMPLES = json.loads((ROOT / "data/tools.json").read_text(encoding="utf-8"))
COPIES = [
    tool | {"function": tool["function"] | {"name": f"copy_{n}"}} for n, tool in enumerate(EXAMPLES * 7)
]
numbers = count()


@contextmanager
def module(arguments, health, log, env=None):
    """Serves `python -m ...` on a free port. Yields the root URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with serving([sys.executable, "-m", *arguments, "--port", str(port)], url + health, log, env):
        yield url


@contextmanager
def ours(simulator):
    models = {
        alias: {"dialect": dialect, "model": f"sim-{dialect}", "base_url": f"{simulator}/v1"}
        | {"params": PARAMS.get(alias, {})}
        for alias, (dialect, _, _) in UPSTREAMS.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "toolmatrix.json"
        keys = {"benchmark": {"key_env": "BENCHMARK_KEY"}}
        config.write_text(json.dumps({"models": models, "gateway_keys": keys}), encoding="utf-8")
        arguments = ["toolmatrix", "gateway", "--config", config]
        with module(arguments, "/health", "gateway.log", {"BENCHMARK_KEY": KEY}) as url:
            yield f"{url}/v1"


def theirs(simulator):
    models = [
        {
            "model_name": alias,
            "litellm_params": {
                "model": model,
                "api_base": simulator + path,
                "api_key": "none",
                **PARAMS.get(alias, {}),
            },
        }
        for alias, (_, model, path) in UPSTREAMS.items()
    ]
    settings = {"router_settings": {"num_retries": 0}, "general_settings": {"master_key": KEY}}
    return litellm(json.dumps({"model_list": models, **settings}))


async def load(url, turns, **fields):
    async def ask(messages):
        async with session.post(f"{url}/chat/completions", json=fields | {"messages": messages}) as response:
            reply = parse_reply("openai-chat", await response.read(), status=response.status)
        assert not reply.failure, reply.detail
        return reply

    async def client():
        for _ in range(turns // AT_ONCE):
            messages = [user(wish(city=f"Town {next(numbers)}"))]
            first = await ask(messages)
            result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "sunny"}
            assert "sunny" in (await ask([*messages, first.message, result])).text

    async with aiohttp.ClientSession(headers={"authorization": f"Bearer {KEY}"}) as session:
        await asyncio.gather(*(client() for _ in range(AT_ONCE)))


def cpu_ms(url, **fields):
    process = psutil.Process(process_id(url))
    asyncio.run(load(url, WARM_UP, **fields))
    before = sum(process.cpu_times()[:2])
    asyncio.run(load(url, TURNS, **fields))
    return (sum(process.cpu_times()[:2]) - before) * 1000 / (2 * TURNS)


def main():
    with (
        module(["toolmatrix.simulator", "--any-model"], "/v1/models", "simulator.log") as simulator,
        ours(simulator) as our_url,
        theirs(simulator) as their_url,
    ):
        print(f"ms of CPU a request, on {os.cpu_count()} cores. LiteLLM {VERSION}.")
        print(f"{'alias':8}{'stream':8}{'tools':>5}{'ours':>8}{'LiteLLM':>9}{'ratio':>7}")
        for tools, alias, stream in product((EXAMPLES, EXAMPLES + COPIES), UPSTREAMS, (False, True)):
            a, b = (cpu_ms(url, model=alias, stream=stream, tools=tools) for url in (our_url, their_url))
            print(f"{alias:8}{stream!s:8}{len(tools):5}{a:8.2f}{b:9.2f}{a / b:7.2f}", flush=True)


if __name__ == "__main__":
    main()
