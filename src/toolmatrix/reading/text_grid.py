"""A grid in plain text, for columns whose names are much wider than their cells."""

import math
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from .wording import display_width, one_line

Line = tuple[str, str, Mapping[str, str]]  # a heading, the row's name, and its text in each column


def text_grid(rows: Sequence[Line], columns: Sequence[str], width: int) -> Iterator[str]:
    """Lines of text. Columns that do not fit go into further blocks, and a blank line ends each block."""
    step = 1 + max(len(text) for _, _, texts in rows for text in texts.values())
    longest = 3 + max(display_width(name, 40) for name in [*columns, *(row[1] for row in rows)])
    margin = min(max(longest, 16), max(28, width - step * len(columns)))
    blocks = math.ceil(len(columns) / max((width - margin) // step, 1))
    size = math.ceil(len(columns) / blocks)
    step = min(step + 2, max((width - margin) // size, step))
    for start in range(0, len(columns), size):
        yield from _block(rows, columns[start : start + size], margin, step)
        yield ""


def _block(rows: Sequence[Line], columns: Sequence[str], margin: int, step: int) -> Iterator[str]:
    """Each column's name has a line of its own, with a rule that leads down to its cells."""
    for place, column in reversed(list(enumerate(columns))):
        name, reach = one_line(column, 80), margin + place * step
        if cell_len(name) + 2 > reach:
            yield name
            start = "└"
        else:
            start = f"{name} "
        yield f"{start}{'─' * (reach - cell_len(start))}┐" + "│".rjust(step) * (len(columns) - place - 1)
    heading = ""
    for section, name, texts in rows:
        if section != heading:
            heading = section
            yield heading
        cells = "".join(texts.get(column, "").ljust(step) for column in columns)
        yield f"  {_fit(name, margin - 3)} {cells}".rstrip()


def _fit(name: str, room: int) -> str:
    return set_cell_size(one_line(name, room), room)
