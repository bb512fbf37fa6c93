"""Post bytes over HTTP and collect the response. Trouble on the way is a failure mode, never an exception."""

import asyncio
import ssl
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from .. import __version__, dialects
from ..config.clouds import uses_invoke_model
from ..values import InputError, Model, Reply
from . import event_stream

CONNECT_SECONDS = 10.0
PATIENCE = 5  # a reply that keeps trickling in gets this many times the model's timeout in all
LINGER_SECONDS = 0.5  # of silence, before we look whether a stream that is still open has had its final event

_HEADERS = {"content-type": "application/json", "user-agent": f"toolmatrix/{__version__}"}
_BAD_SETTINGS = "The proxy or CA settings in the environment cannot be used"


@dataclass(slots=True)
class Response:
    status: int = 0  # 0 when none came
    headers: dict[str, str] = field(default_factory=dict)  # by their names in lower case
    chunks: list[bytes] = field(default_factory=list)
    arrivals: list[tuple[int, float]] = field(default_factory=list)  # bytes so far, and when
    broken: Reply | None = None
    ended: float = 0.0

    @property
    def body(self) -> bytes:
        if len(self.chunks) != 1:
            self.chunks = [b"".join(self.chunks)]
        return self.chunks[0]


@dataclass(frozen=True, slots=True)
class _Route:
    """How to reach one URL. Finding that out for each request would cost more than sending it."""

    url: URL  # without its user and password, which are in `headers`
    headers: dict[str, str]
    proxy: URL | None


class Connections:
    """The open connections of one event loop. They keep no cookie and read no .netrc."""

    def __init__(self) -> None:
        self._sessions: dict[bool, aiohttp.ClientSession] = {}  # by whether connections are reused
        self._routes: dict[str, _Route] = {}
        self._hanging_up: set[str] = set()  # hosts that close a connection which they said they would keep
        self._tls: ssl.SSLContext | None = None
        self._watch = _Watch()

    async def post(
        self, model: Model, url: str, headers: dict[str, str], content: bytes, stream: bool
    ) -> Response:
        """`headers` has its names in lower case."""
        route, got = self._route(url, model.simulated), Response()
        session = self._session(reuse=route.url.raw_authority not in self._hanging_up)
        waits = _waits(model.timeout)
        deadline = asyncio.timeout(None)
        self._watch.add(deadline, model, got if stream else None)
        try:
            async with (
                deadline,
                session.post(
                    route.url,
                    data=content,
                    headers=route.headers | headers,
                    timeout=waits,
                    proxy=route.proxy,
                    ssl=self._tls or True,
                    allow_redirects=False,  # or the key could go somewhere that the user never named
                ) as response,
            ):
                got.status = response.status
                got.headers = _headers_of(response)
                # The next request would race llama.cpp's hang-up, and losing would look like an outage.
                if stream and "llama.cpp" in got.headers.get("server", ""):
                    self._hanging_up.add(route.url.raw_authority)
                await _collect(response, got, model)
        except aiohttp.ConnectionTimeoutError:
            got.broken = _unreachable(f"No connection was made within {waits.sock_connect:g} s.")
        except TimeoutError:
            detail = f"No answer came within the timeout of {model.timeout:g} s."
            got.broken = Reply(failure="timeout", detail=detail, retryable=True)
        except aiohttp.ClientResponseError as error:  # its own text holds a URL, and so maybe a password
            who = "The proxy" if isinstance(error, aiohttp.ClientHttpProxyError) else "The server"
            got.broken = _unreachable(f"{who} gave no usable response: {error.status} {error.message}")
        except (aiohttp.ClientError, OSError) as error:
            got.broken = _unreachable(str(error) or type(error).__name__)
        finally:
            self._watch.remove(deadline)
        got.ended = time.perf_counter()
        return got

    def _route(self, text: str, simulated: bool) -> _Route:
        if text not in self._routes:
            url, headers = URL(text), dict(_HEADERS)
            if url.user is not None or url.password is not None:
                login = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
                headers["authorization"] = f"Basic {login}"
            proxy = None if simulated else _proxy_for(url)  # our own simulator is never behind a proxy
            if self._tls is None and "https" in (url.scheme, proxy and proxy.scheme):
                self._tls = _tls_context()
            self._routes[text] = _Route(url.with_user(None), headers, proxy)
        return self._routes[text]

    def _session(self, reuse: bool) -> aiohttp.ClientSession:
        if reuse not in self._sessions:
            if reuse:
                connector = aiohttp.TCPConnector(limit=4096, keepalive_timeout=30)
            else:
                connector = aiohttp.TCPConnector(limit=4096, force_close=True)
            jar = aiohttp.DummyCookieJar()
            self._sessions[reuse] = aiohttp.ClientSession(connector=connector, cookie_jar=jar)
        return self._sessions[reuse]

    async def aclose(self) -> None:
        for session in self._sessions.values():
            await session.close()


@lru_cache(maxsize=64)
def _waits(timeout: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(sock_connect=min(CONNECT_SECONDS, timeout), sock_read=timeout)


def _unreachable(detail: str) -> Reply:
    return Reply(failure="unreachable", detail=detail, retryable=True)


def _headers_of(response: aiohttp.ClientResponse) -> dict[str, str]:
    """Decode the headers as Latin-1, so that any bytes give text that can be stored."""
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.raw_headers}


async def _collect(response: aiohttp.ClientResponse, got: Response, model: Model) -> None:
    frames = None
    if got.headers.get("content-type") == event_stream.CONTENT_TYPE and uses_invoke_model(model):
        frames = event_stream.EventStream()
        got.headers["content-type"] = "text/event-stream"
    received = kept = 0
    while received <= dialects.MAX_REPLY_BYTES and (chunk := await response.content.readany()):
        received += len(chunk)
        got.chunks.append(frames.feed(chunk) if frames else chunk)
        kept += len(got.chunks[-1])
        got.arrivals.append((kept, time.perf_counter()))


@dataclass(slots=True)
class _Watched:
    model: Model
    stream: Response | None
    began: float
    last_event: int = -1  # where in the stream it began, at the last look
    searched: int = 0

    def is_over(self) -> bool:
        """Tell whether its time is up, or its server keeps a stream open after the final event."""
        if time.monotonic() - self.began > self.model.timeout * PATIENCE:
            return True
        if not self.stream or not self.stream.chunks:
            return False
        last_event = max(self.stream.body.rfind(b"data:"), 0)
        if last_event == self.last_event:
            if dialects.stream_is_over(self.model.dialect, self.stream.body, self.searched):
                return True
            self.searched = last_event
        self.last_event = last_event
        return False


class _Watch:
    """One timer for all the requests under way, which ends the wait for those that are over."""

    def __init__(self) -> None:
        self._requests: dict[asyncio.Timeout, _Watched] = {}
        self._timer: asyncio.TimerHandle | None = None

    def add(self, deadline: asyncio.Timeout, model: Model, stream: Response | None) -> None:
        self._requests[deadline] = _Watched(model, stream, time.monotonic())
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._look)

    def remove(self, deadline: asyncio.Timeout) -> None:
        del self._requests[deadline]

    def _look(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(LINGER_SECONDS, self._look) if self._requests else None
        for deadline, request in self._requests.items():
            if not deadline.expired() and request.is_over():
                deadline.reschedule(loop.time())


def _proxy_for(url: URL) -> URL | None:
    """Find the proxy that the environment names for this URL, if any."""
    proxies = getproxies()
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or _is_exempt(url, proxies.get("no", "")):
        return None
    with suppress(ValueError):
        proxy = URL(named if "://" in named else f"http://{named}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise InputError(f"{_BAD_SETTINGS}: a proxy should be a URL such as http://host:3128.")


def _is_exempt(url: URL, no_proxy: str) -> bool:
    """Whether NO_PROXY covers the URL. The standard library knows names and ports, but not these forms."""
    host = url.host or ""
    for entry in map(str.strip, no_proxy.split(",")):
        if entry.startswith("*") and host.endswith(entry[1:]):
            return True
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip("[]"), strict=False):
                return True
    return bool(proxy_bypass(f"{host}:{url.port}"))


def _tls_context() -> ssl.SSLContext:
    """Trust what the vendors' SDKs trust: SSL_CERT_FILE or SSL_CERT_DIR, or else the system's store."""
    from httpx2 import create_ssl_context  # slow to import, and plain HTTP does not need it

    try:
        return create_ssl_context()
    except OSError as error:
        raise InputError(f"{_BAD_SETTINGS}: {error}") from None
