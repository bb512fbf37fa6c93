"""Run a simulator in a thread of this process, or one for the whole process in a child."""

import asyncio
import atexit
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from dataclasses import replace
from functools import cache
from typing import Any, Self

from .values import Action, Conversation, HttpError, Record, Settings


def listen(port: int) -> tuple[socket.socket, str]:
    """A socket that already queues connections, so its URL can be used before the server is up."""
    listener = socket.create_server(("127.0.0.1", port), backlog=socket.SOMAXCONN)
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


class Simulator:
    """A context manager that serves from a thread, and records every request. `options` are as in Settings.

    `script` may be replaced at any time. It runs in that thread, and what it raises is raised on exit.
    """

    url: str  # the root, once entered; a base URL adds /v1

    def __init__(self, port: int = 0, **options: Any) -> None:
        settings = Settings(**options)
        self.script = settings.script
        self.requests: list[Record] = []
        self._script_errors: list[Exception] = []
        self._port = port
        self._settings = replace(settings, script=self._run_script)

    def _run_script(self, conversation: Conversation) -> Action | None:
        try:
            return self.script(conversation) if self.script else None
        except Exception as error:
            self._script_errors.append(error)
            return HttpError(500)

    def __enter__(self) -> Self:
        from .server import serve  # aiohttp is slow to import, and listing the models does not need it

        async def run() -> None:
            await serve(listener, self._settings, asyncio.wrap_future(self._stop), self.requests.append)

        listener, self.url = listen(self._port)
        self._stop = Future[None]()
        self._thread = threading.Thread(target=asyncio.run, args=[run()], name="simulator", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set_result(None)
        self._thread.join()
        if self._script_errors:
            raise self._script_errors[0]


_lock = threading.Lock()


@cache
def _child() -> "subprocess.Popen[bytes]":
    # -P keeps files in the working folder from shadowing the modules that the child imports.
    command = [sys.executable, "-P", "-m", "toolmatrix.simulator", "--until-stdin-closes"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    atexit.register(_end, child)
    return child


def _end(child: "subprocess.Popen[bytes]") -> None:
    with child:
        child.kill()


@cache
def _url(child: "subprocess.Popen[bytes]") -> str:
    assert child.stdout
    if url := child.stdout.readline().decode().strip():
        return url
    raise RuntimeError(f"The simulator did not start: it exited with code {child.wait()}.")


def start_shared() -> None:
    """Start the shared simulator without waiting for it, or again if it has died."""
    with _lock:
        if _child().poll() is not None:
            _child.cache_clear()
            _child()


def shared_url() -> str:
    """The root URL of a simulator in a child process that lives as long as this one."""
    start_shared()
    with _lock:
        return _url(_child())
