"""Send one request and bring back what happened. Trouble on the way is a failure mode, never an exception."""

import asyncio
import base64
import json
import time
from bisect import bisect_left
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import aiohttp
import httpx2
from openai import DefaultAioHttpClient

from . import __version__, dialects
from .config import credentials
from .jsontext import dumps
from .pacing import Pacer
from .simulator import shared_url
from .values import OUTAGES, Exchange, Model, Reply, Request, Target, Tool

CONNECT_SECONDS = 10.0
PATIENCE = 5  # a reply that keeps trickling in gets this many times the model's timeout in all

_HEADERS = {"content-type": "application/json", "user-agent": f"toolmatrix/{__version__}"}
_NOTICES = ("retry-after", "dropped", "dropped-params", "warning")  # how the names of those that we keep end


@lru_cache(maxsize=256)
def declaration(tools: tuple[Tool, ...], target: Target, cache: bool = False) -> str:
    """The JSON for a request's "tools": most of its bytes, and the same every time."""
    return dumps(dialects.declare(tools, target, cache=cache)).decode() if tools else ""


@dataclass
class _Response:
    status: int = 0
    headers: httpx2.Headers | None = None
    body: bytearray = field(default_factory=bytearray)
    arrivals: list[tuple[int, float]] = field(default_factory=list)  # bytes so far, and when
    broken: Reply | None = None


class Transport:
    """Holds the connections and each model's pace, for one event loop."""

    def __init__(self) -> None:
        self._clients: dict[bool, httpx2.AsyncClient] = {}
        self._pacers: dict[tuple[object, ...], Pacer] = {}

    def pacer(self, model: Model) -> Pacer:
        key = (model.alias, model.issuer, model.rpm)
        if key not in self._pacers:
            self._pacers[key] = Pacer(model.rpm)
        return self._pacers[key]

    async def send(self, model: Model, request: Request) -> Exchange:
        """`request` is in wire names, with lowered tools."""
        body, dropped = dialects.encode(model, request)
        tools = declaration(tuple(request.tools), model.target, model.cache_tools)
        if "tools" in body:  # from `params`, such as a provider's built-in ones
            tools = dumps(json.loads(tools or "[]") + body.pop("tools")).decode()
        content = b'%b,"tools":%b}' % (dumps(body)[:-1], tools.encode()) if tools else dumps(body)
        url = dialects.endpoint(model, request.stream)

        pacer = self.pacer(model)
        await pacer.wait()
        start = time.perf_counter()
        response = await self._post(model, shared_url() + "/v1" + url if not model.base_url else url, content)
        latency = time.perf_counter() - start

        reply = _read(model, response)
        if reply.failure == "rate_limited":
            pacer.limited(reply.retry_after or 1.0)
        elif reply.failure not in OUTAGES and response.status != 404:
            pacer.answered()
        headers = response.headers or httpx2.Headers()
        return Exchange(
            model=model.alias,
            url=url,
            body=body,
            tools=tools,
            status=response.status,
            content_type=headers.get("content-type", ""),
            raw=response.body[: dialects.MAX_REPLY_BYTES].decode(errors="replace"),
            reply=reply,
            latency_ms=latency * 1000,
            ttft_ms=_first_token_ms(reply, response, start),
            dropped=dropped,
            simulated=model.simulated or "x-simulated" in headers,
            notices={name: text for name, text in headers.multi_items() if name.endswith(_NOTICES)},
        )

    async def _post(self, model: Model, url: str, content: bytes) -> _Response:
        key, extra = credentials(model)
        address, basic = _address(url)
        given = basic | dialects.auth_headers(model.dialect, key) | extra
        headers = _HEADERS | {name.lower(): value for name, value in given.items()}
        waits = {"connect": min(CONNECT_SECONDS, model.timeout), "read": model.timeout}
        request = httpx2.Request(
            "POST", address, headers=headers, content=content, extensions={"timeout": waits}
        )
        got = _Response()
        try:
            async with asyncio.timeout(model.timeout * PATIENCE):
                # A redirect would take the key somewhere that the user never named.
                response = await self._client(model).send(request, stream=True, follow_redirects=False)
                got.status, got.headers = response.status_code, response.headers
                try:
                    async for chunk in response.aiter_bytes():
                        got.body += chunk
                        got.arrivals.append((len(got.body), time.perf_counter()))
                        if len(got.body) > dialects.MAX_REPLY_BYTES:
                            break
                finally:
                    await response.aclose()
        except (TimeoutError, httpx2.ReadTimeout):
            detail = f"No answer came within the timeout of {model.timeout:g} s."
            got.broken = Reply(failure="timeout", detail=detail, retryable=True)
        except (httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            got.broken = Reply(
                failure="unreachable", detail=str(error) or type(error).__name__, retryable=True
            )
        return got

    def _client(self, model: Model) -> httpx2.AsyncClient:
        # The SDK's HTTP client alone: it takes proxy and CA settings from the environment, but no OPENAI_*
        # variable, which must not reach other providers. Our own simulator is never behind a proxy.
        if model.simulated not in self._clients:
            limits = httpx2.Limits(max_connections=4096, keepalive_expiry=30)
            self._clients[model.simulated] = DefaultAioHttpClient(
                limits=limits, trust_env=not model.simulated
            )
        return self._clients[model.simulated]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()


@lru_cache(maxsize=256)
def _address(url: str) -> tuple[httpx2.URL, dict[str, str]]:
    """The URL without its user and password, and the header that carries them."""
    parsed = httpx2.URL(url)
    if not parsed.userinfo:
        return parsed, {}
    token = base64.b64encode(f"{parsed.username}:{parsed.password}".encode()).decode()
    return parsed.copy_with(userinfo=b""), {"authorization": f"Basic {token}"}


def _read(model: Model, response: _Response) -> Reply:
    if response.headers is None:
        return response.broken or Reply(failure="unreachable")
    reply = dialects.parse_reply(
        model.dialect,
        bytes(response.body),
        status=response.status,
        content_type=response.headers.get("content-type"),
        headers=response.headers,
    )
    # What broke after a complete reply changes nothing, and a cut stream already has its name.
    if response.broken and reply.failure == "unfinished_stream":
        stalled = response.broken.failure == "timeout"
        return replace(reply, failure="timeout", detail=response.broken.detail) if stalled else reply
    if response.broken and response.status == 200 and reply.failure in ("bad_envelope", "upstream_error"):
        return response.broken
    return reply


def _first_token_ms(reply: Reply, response: _Response, start: float) -> float | None:
    if reply.first_token_offset is None:
        return None
    position = bisect_left(response.arrivals, (reply.first_token_offset, 0.0))
    return (response.arrivals[min(position, len(response.arrivals) - 1)][1] - start) * 1000


_shared: dict[asyncio.AbstractEventLoop, tuple[Transport, AsyncIterator[None]]] = {}


async def shared_transport() -> Transport:
    """The running event loop's transport, so that one call reuses the last one's connections."""
    loop = asyncio.get_running_loop()
    if loop not in _shared:
        transport = Transport()
        _shared[loop] = transport, _until_shutdown(loop, transport)
        await anext(_shared[loop][1])
    return _shared[loop][0]


async def _until_shutdown(loop: asyncio.AbstractEventLoop, transport: Transport) -> AsyncIterator[None]:
    """asyncio has no shutdown hook, but it does close unfinished async generators."""
    try:
        yield
    finally:
        del _shared[loop]
        await transport.aclose()
