"""A grid of labelled tiles: the shape of every matrix that we draw."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

from ..reading.kinds import SCRIPTED_SUITES
from ..reading.statuses import STATUSES
from ..reading.wording import display_width, interval, one_line, percent, telling_length, wrap_name
from ..values.wording import counted
from .theme import COLOURS, LETTER, MUTED, Spec, frame, label

Row = TypeVar("Row", bound=Hashable)

ROW_LETTERS, _COLUMN_LETTERS = 40, 32
_SMALL_LETTER = 6.2
_LEVELS = {status: level for level, status in enumerate(COLOURS)}
_SCALE = [[(level + end) / len(COLOURS), COLOURS[name]] for name, level in _LEVELS.items() for end in (0, 1)]


@dataclass(frozen=True, slots=True)
class Tile:
    """Plain text throughout: the grid escapes it."""

    status: str  # a key of STATUSES, which gives the colour and the sign
    text: str = ""  # after the sign
    detail: str = ""  # a second, smaller line
    hover: Sequence[str] = ()  # lines, under the names of the row and the column


def rate_tile(cell: Any) -> Tile:
    """The tile for one row of reading.summary.tally(...).itertuples()."""
    apart = [counted(n, noun) for n, noun in ((cell.errors, "error"), (cell.skips, "skip")) if n]
    hover = [f"{mode} × {count}" for mode, count in list(cell.modes.items())[:4]]
    if apart:
        hover.append(f"Not rated: {', '.join(apart)}")
    if not cell.rated:
        return Tile(cell.status, "error" if cell.errors else "skip", f"× {cell.errors or cell.skips}", hover)
    counts = f"{cell.passed}/{cell.rated}" + (" !" if cell.errors else "")
    if cell.injected:
        return Tile(cell.status, counts, "planted", [f"{cell.passed} of {cell.rated} checks held", *hover])
    if getattr(cell, "suite", "") in SCRIPTED_SUITES:  # sent once, so there is no rate
        return Tile(cell.status, STATUSES[cell.status].probe)
    span = interval(cell.low, cell.high)
    rate = f"{cell.passed} of {cell.rated} passed: {percent(cell.rate)} ({span})"
    return Tile(cell.status, counts, span, [rate, *hover])


def grid(
    title: str,
    rows: Sequence[Row],
    columns: Sequence[str],
    tiles: Mapping[tuple[Row, str], Tile],
    *,
    note: str = "",
    simulated: str = "",
    meanings: Mapping[str, str] | None = None,
    name: Callable[[Row], str] = str,
    section: Callable[[Row], str] = lambda row: "",
) -> Spec:
    """Draw the tiles as one heatmap trace, so that a widget can update it in place.

    `meanings` rewords statuses in the key. A heading goes above each row whose `section` differs from the
    last. A pair with no tile stays blank.
    """
    lines, ticks, left = with_headings(rows, name, section)
    found = [[None if row is None else tiles.get((row, column)) for column in columns] for row in lines]
    present = [tile for line in found for tile in line if tile]
    longest = max((max(len(tile.text) + 2, len(tile.detail) * 0.85) for tile in present), default=0)
    wide = max(_comfortable_width(columns), longest * 6 + 8)
    tall = 38 if any(tile.detail for tile in present) else 28
    headings = (heading for heading, _ in groupby(map(section, rows)) if heading)
    names = [next(headings, "") if row is None else name(row) for row in lines]
    x_axis, top, right = _column_axis(columns, wide)
    layout = frame(
        title,
        width=wide * max(len(columns), 1),
        height=tall * max(len(lines), 1),
        note=note,
        simulated=simulated,
        key=_key({tile.status for tile in present}, meanings or {}),
        table=[["", *columns], *map(_text_row, names, found)],
        left=left,
        top=top,
        right=right,
    )
    layout |= {"xaxis": x_axis, "yaxis": label_axis(ticks)}
    layout["meta"] |= {"rows": lines, "columns": list(columns)}
    return {
        "data": [_heatmap(found, names, columns, 12 if wide >= longest * 7 + 6 else 10)],
        "layout": layout,
    }


def cell_at(figure: Any, x: float, y: float) -> tuple[Any, ...] | None:
    """What a click on a grid points at: the parts of the row's key, then the column. None on a heading."""
    row, column = figure.layout.meta["rows"][round(y)], figure.layout.meta["columns"][round(x)]
    if row is None:
        return None
    return (*row, column) if isinstance(row, list | tuple) else (row, column)


def label_axis(ticks: Sequence[str]) -> Spec:
    """Put escaped labels at 0, 1, 2... from the top. As categories, two equal labels would merge."""
    return {
        "type": "linear",
        "tickmode": "array",
        "tickvals": list(range(len(ticks))),
        "ticktext": list(ticks),
        "range": [len(ticks) - 0.5, -0.5],
        "showgrid": False,
        "ticks": "",
        "ticklabelstandoff": 6,
    }


def with_headings(
    rows: Sequence[Row], name: Callable[[Row], str], section: Callable[[Row], str]
) -> tuple[list[Row | None], list[str], float]:
    """The rows with None where a heading goes, the label of each, and the pixels that the labels need."""
    names, headings = list(map(name, rows)), list(map(section, rows))
    limit = telling_length([*names, *headings], ROW_LETTERS)
    lines: list[Row | None] = []
    ticks, current, longest = [], "", 0.0
    for row, text, heading in zip(rows, names, headings, strict=True):
        if heading != current:
            current = heading
            lines.append(None)
            ticks.append(f'<b><span style="color:{MUTED}">{label(heading, limit)}</span></b>')
        lines.append(row)
        ticks.append(label(text, limit))
        longest = max(longest, display_width(text, limit), 1.1 * display_width(heading, limit))
    return lines, ticks, 32 + LETTER * longest


def _comfortable_width(columns: Sequence[str]) -> float:
    """Give a column enough width for the names to lie flat, if the grid then still fits a notebook."""
    count = max(len(columns), 1)
    parts = [part for column in columns for part in wrap_name(column, 1)]
    flat = _SMALL_LETTER * max(map(display_width, parts), default=0) + 1
    return max(min(640 / count, 130), flat if flat * count <= 760 else 40)


def _column_axis(columns: Sequence[str], wide: float) -> tuple[Spec, float, float]:
    """The axis, and the room that it needs above and to the right. Names lie flat if they can."""
    letters = int(wide / _SMALL_LETTER)
    wrapped = [wrap_name(one_line(column, 200), letters) for column in columns]
    if all(len(lines) <= 4 and max(map(display_width, lines)) <= letters for lines in wrapped):
        depth = max(map(len, wrapped), default=1)
        ticks = ["<br>".join([" "] * (depth - len(lines)) + list(map(label, lines))) for lines in wrapped]
        angle, top, right = 0, 20 + 15.0 * depth, 16.0
    else:
        limit = telling_length(columns, _COLUMN_LETTERS)
        ticks = [label(column, limit) for column in columns]
        length = LETTER * max(display_width(column, limit) for column in columns)
        angle, top, right = -60, 20 + 0.84 * length, max(16, (length - wide) / 2)
    placed = {"side": "top", "tickangle": angle, "range": [-0.5, len(columns) - 0.5], "ticklabelstandoff": 2}
    return label_axis(ticks) | placed | {"tickfont": {"size": 11}}, top, right


def _key(present: set[str], meanings: Mapping[str, str]) -> dict[str, str]:
    return {
        f"{words.sign} {meanings.get(status, words.cell)}": COLOURS[status]
        for status, words in STATUSES.items()
        if status in present
    }


def _heatmap(found: list[list[Tile | None]], rows: Sequence[str], columns: Sequence[str], size: int) -> Spec:
    heads = list(map(label, columns))
    hover = [
        [
            "<br>".join([f"<b>{row}</b>", column, *map(label, tile.hover)]) if tile else ""
            for column, tile in zip(heads, line, strict=True)
        ]
        for row, line in zip(map(label, rows), found, strict=True)
    ]
    return {
        "type": "heatmap",
        "z": [[_LEVELS[tile.status] if tile else None for tile in line] for line in found],
        "text": [[_face(tile) if tile else "" for tile in line] for line in found],
        "hovertext": hover,
        "texttemplate": "%{text}",
        "textfont": {"size": size},
        "hovertemplate": "%{hovertext}<extra></extra>",
        "hoverongaps": False,
        "colorscale": _SCALE,
        "zmin": -0.5,
        "zmax": len(COLOURS) - 0.5,
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
    }


def _text_row(name: str, tiles: list[Tile | None]) -> list[str]:
    faces = [
        f"{STATUSES[tile.status].sign} {tile.text} {tile.detail}".strip() if tile else "" for tile in tiles
    ]
    return [name, *faces]


def _face(tile: Tile) -> str:
    first = f"{STATUSES[tile.status].sign} {label(tile.text)}".rstrip()
    return f'{first}<br><span style="font-size:82%">{label(tile.detail)}</span>' if tile.detail else first
