"""Showing a chart in a notebook."""

import itertools
import json
from typing import TYPE_CHECKING

from ..values import digest
from .theme import CONFIG

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_shown = itertools.count()


def show(figure: "Figure") -> None:
    """Display a figure so that it draws in JupyterLab, and again after `jupyter nbconvert --to html`.

    The one output holds both forms, and a viewer draws only the one that it prefers. JupyterLab takes the
    data and needs no network. nbconvert takes the HTML, which loads plotly.js from its CDN.
    """
    from IPython.display import display

    data = json.loads(figure.to_json())
    name = f"chart-{digest(data)}-{next(_shown)}"  # the same in every run, so that outputs can be compared
    html = figure.to_html(config=CONFIG, include_plotlyjs="cdn", full_html=False, div_id=name)
    forms = {"application/vnd.plotly.v1+json": data | {"config": CONFIG}, "text/html": html}
    display(forms | {"text/plain": "<chart>"}, raw=True)  # type: ignore[no-untyped-call]
