"""A grid as a table of buttons, with the same tiles and colours as the charts."""

from collections import defaultdict
from typing import Any, NamedTuple

from markupsafe import Markup

from ...charts.grid import rate_tile
from ...charts.theme import COLOURS
from ...reading.results import Results
from ...reading.statuses import STATUSES
from ...reading.summary import aliases, cells, simulated_note, tool_cells, worst_rows
from ...reading.views import CELL
from ...reading.wording import one_line, wrap_name
from .controls import html, joined, key, note

TILE_STYLE = "".join(
    f".tm-panel .tm-is-{status} {{ background: {colour}; }}" for status, colour in COLOURS.items()
)

_TOOLS_LEAVE_OUT = "It counts ordinary calls. Probes, planted faults and handoffs are in the grid of cases."


class Heatmap(NamedTuple):
    table: Markup
    legend: Markup
    left_out: int  # rows


def heatmap(results: Results, *, by_tool: bool, most_cells: int) -> Heatmap:
    """Draw the grid. If it has too many cells, the rows that fail most are kept."""
    models = aliases(results)
    fields = ["tool", "model"] if by_tool else CELL
    tallied = tool_cells(results) if by_tool else cells(results)
    tallied, left_out = worst_rows(tallied, fields[:-1], max(most_cells // max(len(models), 1), 1))
    sections: dict[Any, dict[Any, dict[Any, Markup]]] = defaultdict(lambda: defaultdict(dict))
    for cell in tallied.itertuples():
        *row, model = parts = [getattr(cell, name) for name in fields]
        sections["Tools" if by_tool else cell.section][tuple(row)][model] = _tile(cell, parts)
    lines = []
    for section, rows in sections.items():
        lines.append(html('<tr><th class="tm-section" colspan="{}">{}</th></tr>', len(models) + 1, section))
        for names, tiles in rows.items():
            line = joined(html("<td>{}</td>", tiles.get(model, "")) for model in models)
            lines.append(
                html('<tr><th title="{}">{}</th>{}</tr>', ": ".join(names), one_line(names[-1], 60), line)
            )
    heads = joined(html("<th>{}</th>", _breakable(model)) for model in models)
    table = html("<table><thead><tr><th></th>{}</tr></thead><tbody>{}</tbody></table>", heads, joined(lines))
    about = ["Trials passed, of those rated, and the 95% interval.", simulated_note(results.trials)]
    if by_tool:
        about.append(_TOOLS_LEAVE_OUT)
    return Heatmap(table, _signs(set(tallied["status"])) + note(" ".join(filter(None, about))), left_out)


def _signs(statuses: set[str]) -> Markup:
    signs = joined(
        html('<span><i class="tm-is-{}">{}</i> {}</span>', status, words.sign, words.cell)
        for status, words in STATUSES.items()
        if status in statuses
    )
    return html('<p class="tm-legend tm-muted">{}</p>', signs)


def _tile(cell: Any, parts: list[str]) -> Markup:
    tile = rate_tile(cell)
    return html(
        '<button class="tm-is-{}" data-key="{}" title="{}">{} {}<small>{}</small></button>',
        tile.status,
        key(*parts),
        "\n".join([" on ".join(parts[-2:]), *tile.hover]),
        STATUSES[tile.status].sign,
        tile.text,
        tile.detail,
    )


def _breakable(name: str) -> Markup:
    return joined(html("<span>{}</span>", part) for part in wrap_name(name, 1))
