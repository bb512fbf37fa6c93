"""Small phrases that the charts, the report and the terminal matrix share."""

import re
from collections.abc import Collection

from rich.cells import cell_len

from ..values.text import visible


def one_line(text: str, limit: int) -> str:
    """Put text on one line. A long one loses its middle, because related names differ at either end."""
    text = visible(text).replace("\n", " ").replace("\t", " ")
    head = limit // 2
    return text if len(text) <= limit else f"{text[:head]}…{text[len(text) - (limit - head - 1) :]}"


def display_width(text: str, limit: int = 200) -> int:
    """Measure `one_line(text, limit)` in Latin letters. A Chinese character takes the room of two."""
    return cell_len(one_line(text, limit))


def telling_length(names: Collection[str], limit: int) -> int:
    """Raise the limit until `one_line` no longer makes two of the names look alike."""
    distinct = set(names)
    while limit < 100 and len({one_line(name, limit) for name in distinct}) < len(distinct):
        limit += 10
    return limit


def wrap_name(name: str, width: int) -> list[str]:
    """Break a name after its separators. A part longer than the width stays whole."""
    lines = [""]
    for part in re.split(r"(?<=[/_:\- ])", name):
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    return lines


def percent(rate: float) -> str:
    """Round a rate, but never to a 0% or 100% that is not true."""
    if 1e-9 < rate < 1 - 1e-9:
        rate = min(max(rate, 0.01), 0.99)
    return f"{abs(rate):.0%}"  # abs, or a rounding error could show as -0%


def interval(low: float, high: float) -> str:
    return f"{percent(low)[:-1]}–{percent(high)}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"
