"""Send one request and bring back what happened. Trouble on the way is a failure mode, never an exception."""

import asyncio
import json
import time
from bisect import bisect_left
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from .. import dialects
from ..config import credentials, redactor_for
from ..config.clouds import addressed
from ..config.keys import secrets_in_signed
from ..simulator import shared_url
from ..values import Exchange, Model, Reply, Request, Target, Tool, distinct
from ..values.caching import tool_cache
from ..values.jsontext import dumps
from .connections import Connections, Response
from .output_caps import OutputCap
from .pacing import Load, Pacer, now
from .sign_ins import Session, SignInFailed

_NOTICES = ("retry-after", "dropped", "dropped-params", "warning")  # how the headers that we keep end


@tool_cache(256)
def declaration(tools: tuple[Tool, ...], target: Target, cache: bool = False) -> str:
    """Write the JSON for a request's "tools": most of its bytes, and the same every time."""
    return dumps(dialects.declare(tools, target, cache=cache)).decode() if tools else ""


@dataclass(frozen=True, slots=True)
class _Alias:
    """What is kept from one of a model's requests to the next."""

    pacer: Pacer
    output_cap: OutputCap
    session: Session | None


class Transport:
    """Holds the connections, and each model's pace and sign-in, for one event loop."""

    def __init__(self, batch: bool = True) -> None:
        """`batch` is False where somebody waits for each reply: see `Pacer.wait`."""
        self._batch = batch
        self._connections = Connections()
        self._aliases: dict[tuple[object, ...], _Alias] = {}

    def pacer(self, model: Model) -> Pacer:
        return self._alias(model).pacer

    def output_cap(self, model: Model) -> OutputCap:
        return self._alias(model).output_cap

    def _alias(self, model: Model) -> _Alias:
        key = (model.alias, model.issuer, model.rpm, model.sign_in)
        if key not in self._aliases:
            session = Session(model, model.sign_in) if model.sign_in else None
            self._aliases[key] = _Alias(Pacer(model.rpm, self._batch), OutputCap(model), session)
        return self._aliases[key]

    async def send(self, model: Model, request: Request, patience: float = 0.0) -> Exchange:
        """Send a request that is in wire names, with lowered tools.

        It is held back for up to `patience` seconds if the endpoint's limits have no room for it.
        """
        body, dropped = dialects.encode(model, request)
        url, body = addressed(model, body, request.stream)
        offered = request.tools if isinstance(request.tools, tuple) else tuple(request.tools)
        tools = declaration(offered, model.target, bool(model.cache_tools))
        place = dialects.facts_of(model.dialect).tools_field
        if place in body:  # from `params`, such as a provider's built-in ones
            tools = dumps(json.loads(tools or "[]") + body.pop(place)).decode()
        content = dumps(body)
        if tools:
            content = b'%b,"%b":%b}' % (content[:-1], place.encode(), tools.encode())

        alias = self._alias(model)
        load = Load(1, len(content), dialects.cap_of(model) or 0)
        await alias.pacer.wait(load, patience)
        sent, start = now(), time.perf_counter()
        try:
            response, reply = await self._post(model, alias.session, url, content, request.stream)
            if alias.session and response.status and reply.failure == "auth_failed":
                alias.session.forget()  # a token may be revoked or lapse early, and a new one may do
                response, reply = await self._post(model, alias.session, url, content, request.stream)
        finally:
            alias.pacer.release(load)

        exchange = Exchange(
            model=model.alias,
            url=url,
            body=body,
            tools=tools,
            status=response.status,
            content_type=response.headers.get("content-type", ""),
            raw=response.body[: dialects.MAX_REPLY_BYTES].decode(errors="replace"),
            reply=dialects.in_view_of(reply, model, request),
            latency_ms=(response.ended - start) * 1000,
            ttft_ms=_first_token_ms(reply, response, start),
            dropped=tuple([each.words for each in dropped]),
            lacks=distinct([each.ability for each in dropped]),
            simulated=model.simulated or "x-simulated" in response.headers,
            notices={name: text for name, text in response.headers.items() if name.endswith(_NOTICES)},
        )
        alias.pacer.learn(load, sent, exchange, response.headers)
        return exchange

    async def _post(
        self, model: Model, session: Session | None, url: str, content: bytes, stream: bool
    ) -> tuple[Response, Reply]:
        address = url if model.base_url else f"{shared_url()}/v1{url}"
        try:
            signed = await session.headers(address, content) if session else {}
        except SignInFailed as failure:
            reply = Reply(failure="auth_failed", detail=failure.explained(redactor_for([model])))
            return Response(ended=time.perf_counter()), reply
        response = await self._connections.post(model, address, credentials(model) | signed, content, stream)
        reply = _read(model, response)
        # An error may quote the key, and callers log the turn that holds it. Nothing later knows of a token.
        tokens = secrets_in_signed(signed) if signed else ()
        if reply.failure or any(token.encode() in response.body for token in tokens):
            text = response.body.decode("latin-1")  # it keeps every byte, and keys are ASCII
            if (clean := redactor_for([model], keys=tokens).without_keys(text)) != text:
                response.chunks = [clean.encode("latin-1")]
                reply = _read(model, response)
        return response, reply

    async def aclose(self) -> None:
        await self._connections.aclose()


def _read(model: Model, response: Response) -> Reply:
    if not response.status:
        return response.broken or Reply(failure="unreachable")
    reply = dialects.parse_reply(
        model.dialect,
        response.body,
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


def _first_token_ms(reply: Reply, response: Response, start: float) -> float | None:
    if reply.first_token_offset is None:
        return None
    position = bisect_left(response.arrivals, (reply.first_token_offset, 0.0))
    return (response.arrivals[min(position, len(response.arrivals) - 1)][1] - start) * 1000


_shared: dict[asyncio.AbstractEventLoop, tuple[Transport, AsyncIterator[None]]] = {}


async def shared_transport() -> Transport:
    """The running event loop's transport, so that one call reuses the last one's connections."""
    loop = asyncio.get_running_loop()
    if loop not in _shared:
        transport = Transport(batch=False)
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
