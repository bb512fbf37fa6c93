"""Horizontal bars, each with its name on the left and its figures on the right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .grid import label_axis, with_headings
from .theme import INK, LETTER, MUTED, SKY, Spec, frame, label

RATE_AXIS = {"range": [0, 1], "tickformat": ".0%"}


@dataclass(frozen=True, slots=True)
class Bar:
    """Plain text throughout: the chart escapes it."""

    name: str
    value: float
    text: str
    span: tuple[float, float] | None = None  # drawn as a whisker
    colour: str = SKY
    section: str = ""
    hover: Sequence[str] = ()


def bars(
    title: str,
    rows: Sequence[Bar],
    axis: Spec,
    *,
    note: str,
    simulated: str,
    key: Mapping[str, str] | None = None,
) -> Spec:
    """Draw the bars. `axis` holds plotly's settings for the axis of values."""
    lines, ticks, left = with_headings(
        range(len(rows)), lambda row: rows[row].name, lambda row: rows[row].section
    )
    places = [place for place, row in enumerate(lines) if row is not None]
    spans = [(bar.value, bar.span or (bar.value, bar.value)) for bar in rows]
    end = axis.get("range", [0, max(high for _, (_, high) in spans) * 1.02 or 1])[1]
    right = 28 + LETTER * max(len(bar.text) for bar in rows)
    trace = {
        "type": "bar",
        "orientation": "h",
        "y": places,
        "x": [bar.value for bar in rows],
        "width": 0.62,
        "marker": {"color": [bar.colour for bar in rows], "line": {"color": MUTED, "width": 0.5}},
        "hovertext": [_hover(bar) for bar in rows],
        "hoverinfo": "text",
        "error_x": {
            "visible": any(bar.span for bar in rows),
            "array": [max(high - value, 0) for value, (_, high) in spans],
            "arrayminus": [max(value - low, 0) for value, (low, _) in spans],
            "color": INK,
            "thickness": 1,
            "width": 3,
        },
    }
    figures = {
        "type": "scatter",
        "mode": "text",
        "y": places,
        "x": [end] * len(rows),
        "text": [f"\u2003{label(bar.text)}" for bar in rows],
        "textposition": "middle right",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    size = {"width": max(860 - left - right, 240), "height": 24 * len(lines), "left": left, "right": right}
    table = [filter(None, (bar.section, bar.name, bar.text)) for bar in rows]
    layout = frame(title, note=note, simulated=simulated, key=key, table=table, top=8, bottom=36, **size)
    axes = {
        "xaxis": {"range": [0, end], "nticks": 6, "tickfont": {"color": MUTED}} | axis,
        "yaxis": label_axis(ticks),
    }
    return {"data": [trace, figures], "layout": layout | axes}


def _hover(bar: Bar) -> str:
    return "<br>".join(label(line) for line in (bar.section, bar.name, bar.text, *bar.hover) if line)
