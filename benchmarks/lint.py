"""CPU time to check and lint the 430 MCP tools for every target, and for ten times as many.

TOOLMATRIX_CORPUS=... python benchmarks/lint.py
"""

import json
import os
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from toolmatrix.schema import check_schema, lint
from toolmatrix.values import InputError, Tool

COPIES = count()


def distinct(listed: list[dict], times: int) -> list[Tool]:
    """Each copy has a name and a schema of its own, so that no cache of tools can help."""
    return [
        Tool(f"{tool['name']}_{n}", tool.get("description", ""), tool["inputSchema"] | {"title": f"Copy {n}"})
        for tool, n in zip(json.loads(json.dumps(listed * times)), COPIES, strict=False)
    ]


def seconds(tools: list[Tool], strict: bool) -> float:
    start = time.process_time()
    for tool in tools:
        check_schema(tool)
    lint(tools, strict=strict)
    return time.process_time() - start


def refusal_ms() -> float:
    """For references that double at each of 30 levels."""
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(30)}
    tool = Tool("doubling", "", {"$ref": "#/$defs/d0", "$defs": levels | {"d30": {}}})
    start = time.process_time()
    with suppress(InputError):
        check_schema(tool)
        raise SystemExit("The schema was not refused.")
    return (time.process_time() - start) * 1000


if __name__ == "__main__" and "TOOLMATRIX_CORPUS" not in os.environ:
    print("Skipped: TOOLMATRIX_CORPUS is not set.")
elif __name__ == "__main__":
    files = sorted(Path(os.environ["TOOLMATRIX_CORPUS"], "tools/mcp").glob("*.json"))
    listed = [tool for file in files for tool in json.loads(file.read_text(encoding="utf-8"))["tools"]]
    for strict in (False, True):
        once, tenfold = (seconds(distinct(listed, times), strict) for times in (1, 10))
        print(
            f"{'strict' if strict else 'not strict':>10}: {len(listed)} tools in {once:.2f} s, "
            f"{10 * len(listed):,} in {tenfold:.2f} s ({tenfold / once:.1f} times as long)"
        )
    print(f"References that expand exponentially are refused in {refusal_ms():.1f} ms")
