"""What reading replies costs: python benchmarks/dialects.py. TOOLMATRIX_CORPUS adds the recorded ones."""

import gzip
import json
import os
import time
from pathlib import Path

from toolmatrix.dialects import MAX_REPLY_BYTES, parse_reply
from toolmatrix.values import DIALECTS

CALL = {"type": "function_call", "id": "a", "name": "f"}
# The event that opens a reply, and one that carries a few more characters of it.
STREAMS = {
    "openai-chat": (
        {},
        {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "word "}}]}}]},
    ),
    "openai-responses": (
        {"type": "response.output_item.added", "output_index": 0, "item": CALL},
        {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": "word "},
    ),
    "anthropic": (
        {"type": "content_block_start", "index": 0, "content_block": CALL | {"type": "tool_use"}},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": "word "}},
    ),
    "gemini": ({}, {"candidates": [{"content": {"parts": [{"text": "word "}]}}]}),
    "gemini-interactions": (
        {"event_type": "step.start", "index": 0, "step": CALL},
        {"event_type": "step.delta", "index": 0, "delta": {"type": "arguments_delta", "arguments": "word "}},
    ),
}


def seconds(dialect, bodies):
    start = time.process_time()
    for body, status in bodies:
        parse_reply(dialect, body, status=status)
    return time.process_time() - start


def main():
    for dialect, events in STREAMS.items():
        first, piece = (f"data: {json.dumps(event)}\n\n".encode() for event in events)
        short, long = (
            seconds(dialect, [(first + piece * count, 200)]) / count for count in (10_000, 100_000)
        )
        print(
            f"{dialect}: {short * 1e6:.1f} µs an event, {long / short:.2f} times that at 10 times the length"
        )
    for name, body in (("large", b" " * (MAX_REPLY_BYTES + 1)), ("deep", b"[" * MAX_REPLY_BYTES)):
        print(f"too {name}: refused in {seconds('openai-chat', [(body, 200)]) * 1000:.1f} ms")
    for dialect in DIALECTS if "TOOLMATRIX_CORPUS" in os.environ else ():
        with gzip.open(Path(os.environ["TOOLMATRIX_CORPUS"], "wire", f"{dialect}.jsonl.gz")) as lines:
            bodies = [(record["body"], record["status"]) for record in map(json.loads, lines)]
        print(f"{dialect}: {len(bodies)} recorded replies in {seconds(dialect, bodies):.2f} s")


if __name__ == "__main__":
    main()
