"""What all charts share: colours, safe labels, and the frame with the title and the key.

A chart is first a plain dict, a `Spec`. The report draws those as they are, since plotly's Python classes
would take longer than all the rest of it. `Chart` gives everybody else a figure.
"""

import textwrap
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, ParamSpec

from ..reading.wording import one_line
from ..values.text import visible

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Spec = dict[str, Any]
P = ParamSpec("P")

INK, MUTED, RULE = "#1c2530", "#566270", "#e3e7ec"
BLUE, SKY, ORANGE = "#1f6cb0", "#6fa9dc", "#d9730d"

# Blue against orange, in steps of lightness, so that they stay apart without colour vision and in grey.
# The keys are those of reading.statuses.STATUSES, which has a sign for each.
COLOURS = {
    "pass": "#cfe4f7",
    "mixed": "#f5a95b",
    "fail": "#a8330a",
    "condition": "#fbeeb0",
    "advice": "#e4f0dc",
    "guarded": "#dcd8ee",
    "error": "#59636e",
    "skip": "#eef0f2",
}
CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage"]]}

LETTER = 6.8  # pixels, on average, at the size of a label
LINE = 18
MIN_WIDTH = 680

_ENTITIES = {ord(sign): f"&#{ord(sign)};" for sign in "&<>%$"}

# Charts bring their own paper, so that they read the same in a dark theme and in print.
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hoverlabel": {"bgcolor": "white", "bordercolor": MUTED, "font": {"color": INK}, "align": "left"},
        "xaxis": {"gridcolor": RULE, "zeroline": False, "fixedrange": True},
        "yaxis": {"gridcolor": RULE, "zeroline": False, "fixedrange": True},
    }
}


@lru_cache(maxsize=4096)
def label(text: str, limit: int = 200) -> str:
    """Text that plotly shows as it is, and does not read as tags, a %{template} or $TeX$."""
    return one_line(text, limit).translate(_ENTITIES)


def frame(
    title: str,
    *,
    width: float,
    height: float,
    note: str = "",
    simulated: str = "",
    key: Mapping[str, str] | None = None,
    table: Iterable[Iterable[str]] = (),
    left: float = 16,
    right: float = 16,
    top: float = 8,
    bottom: float = 16,
) -> Spec:
    """The layout around a plotting area of `width` by `height` pixels, with room on each side for labels.

    `simulated` is reading.summary.simulated_note(trials), and `key` maps words to their colours.
    `table` has the chart's content as rows of text, for where it cannot be drawn. All text is escaped here.
    """
    whole = max(left + width + right, MIN_WIDTH)
    letters = int((whole - 32) / 6.3)
    lines = [label(line) for line in textwrap.wrap(note, letters)]
    lines += [f"<b>{label(line)}</b>" for line in textwrap.wrap(simulated, letters - 12)]
    lines += _key_lines(key or {}, letters)
    top += 44 + LINE * len(lines)
    corner = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "xanchor": "left", "yanchor": "top"}
    words = {"text": "<br>".join(lines), "align": "left", "font": {"color": MUTED}, "showarrow": False}
    tall = top + height + bottom
    return {
        "template": _TEMPLATE,
        "width": round(whole),
        "height": round(tall),
        "margin": {"l": left, "r": whole - left - width, "t": top, "b": bottom, "autoexpand": False},
        "title": {
            "text": f"<b>{label(title)}</b>",
            "font": {"size": 16},
            "x": 16 / whole,
            "y": 1 - 14 / tall,
            "yanchor": "top",
        },
        "annotations": [corner | words | {"xshift": 14 - left, "yshift": top - 36}] if lines else [],
        "showlegend": False,
        "meta": {
            "table": {
                "title": title,
                "notes": [visible(text) for text in (note, simulated, "; ".join(key or ()))],
                "rows": [[one_line(text, 200) for text in row] for row in table],
            }
        },
    }


def take_table(spec: Spec) -> Spec | None:
    """Take the table out of a chart that is about to be sent to plotly.js. Somebody else's has none."""
    meta = spec["layout"].get("meta")
    return meta.pop("table", None) if isinstance(meta, dict) else None


def _key_lines(key: Mapping[str, str], letters: int) -> list[str]:
    lines: list[str] = []
    room = 0
    for words, colour in key.items():
        if room < len(words) + 3:
            lines.append("")
            room = letters
        lines[-1] += f'<span style="color:{colour};font-size:17px">■</span> {label(words)}\u2003'
        room -= len(words) + 5
    return lines


def empty(title: str, why: str, simulated: str = "") -> Spec:
    """Make a frame that says why there is nothing to draw."""
    hidden = {"visible": False}
    layout = frame(title, width=100, height=10, note=why, simulated=simulated, top=0, bottom=0)
    return {"data": [], "layout": layout | {"xaxis": hidden, "yaxis": hidden}}


def figure(spec: Spec) -> "Figure":
    from plotly.graph_objects import Figure  # slow to import, and the report does without it

    return Figure(spec)


class Chart(Generic[P]):
    """Make a function that gives a `Spec` give a plotly figure. The function itself stays as `spec`."""

    def __init__(self, spec: Callable[P, Spec]) -> None:
        self.spec = spec
        update_wrapper(self, spec)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> "Figure":
        return figure(self.spec(*args, **kwargs))
