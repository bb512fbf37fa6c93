"""Plain functions from results to a plotly figure."""

from typing import TYPE_CHECKING, Literal

from ..reading.results import Results
from .display import show
from .failures import conversion_spec, failure_modes_spec, streaming_spec
from .grid import cell_at
from .handoffs import handoff_spec
from .matrices import incompatibility_spec, matrix_spec
from .theme import figure
from .usage import cost_spec, latency_spec, tokens_spec

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

__all__ = [
    "cell_at",
    "conversion",
    "cost",
    "failure_modes",
    "handoff",
    "incompatibility",
    "latency",
    "matrix",
    "show",
    "streaming",
    "tokens",
]


def matrix(results: Results) -> "Figure":
    """Every case on every model. `cell_at` turns a click on it into (suite, case, model).

    For an audit, it is every topic on every route.
    """
    return figure(matrix_spec(results))


def incompatibility(results: Results) -> "Figure":
    """The ten modes on every model: how often each occurred, and whether it was handled safely."""
    return figure(incompatibility_spec(results))


def failure_modes(results: Results, by: Literal["provider", "model"] = "provider") -> "Figure":
    """How often each mode decided a trial. For an audit, the probes that did not get through."""
    return figure(failure_modes_spec(results, by))


def streaming(results: Results) -> "Figure":
    """Pass rates, streamed and unstreamed, on the cases that ran both ways."""
    return figure(streaming_spec(results))


def conversion(results: Results) -> "Figure":
    """Pass rates with schemas converted and as written, on the cases that ran both ways."""
    return figure(conversion_spec(results))


def handoff(results: Results, *, unchanged: bool = False) -> "Figure":
    """Every ordered pair of aliases. `unchanged` shows how a naive client fares."""
    return figure(handoff_spec(results, unchanged))


def latency(results: Results) -> "Figure":
    return figure(latency_spec(results))


def tokens(results: Results) -> "Figure":
    return figure(tokens_spec(results))


def cost(results: Results) -> "Figure":
    return figure(cost_spec(results))
