"""python -m toolmatrix.simulator"""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress

from .hosting import listen
from .server import serve
from .values import Settings


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m toolmatrix.simulator",
        description="Serve the simulated models on loopback, and print the URL.",
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--latency-ms", type=float, default=0, help="delay before each reply")
    parser.add_argument("--rpm", type=float, help="requests a minute that each model takes")
    parser.add_argument("--failure-rate", type=float, default=0, help="share of requests that meet an outage")
    parser.add_argument("--any-model", action="store_true", help="let unknown model ids behave well")
    parser.add_argument(
        "--until-stdin-closes", action="store_true", help="end with the parent, not on Ctrl-C"
    )
    options = vars(parser.parse_args())
    port, is_child = options.pop("port"), options.pop("until_stdin_closes")
    if is_child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        settings = Settings(**options)
        listener, url = listen(port)
    except (ValueError, OSError, OverflowError) as error:
        parser.error(str(error))
    print(url, flush=True)

    async def run() -> None:
        await serve(listener, settings, asyncio.to_thread(sys.stdin.read) if is_child else asyncio.Future())

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


if __name__ == "__main__":
    main()
