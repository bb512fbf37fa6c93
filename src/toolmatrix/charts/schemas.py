"""Pictures of schemas: who takes which tool, what is sent, what changed, and which keywords work."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from html import escape
from typing import TYPE_CHECKING, Any

from ..cases.keywords import FEATURES
from ..dialects import declare
from ..reading.results import Results
from ..reading.summary import aliases, simulated_note
from ..schema import STATUSES, lint, lower, statuses
from ..validation import SCHEMA_MODES
from ..values import TARGETS, Finding, Target, Tool
from .grid import Tile, grid
from .theme import COLOURS, INK, MUTED, RULE, Spec, empty, figure

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_TOOLS = 120
MAX_FINDINGS = 12

_TOOL_TILES = dict(zip(STATUSES.values(), ("pass", "condition", "mixed", "fail"), strict=True))
_KEYWORD_TILES = {
    "respected": ("pass", "accepted and respected"),
    "ignored": ("mixed", "accepted, and ignored at least once"),
    "rejected": ("fail", "rejected"),
    "unclear": ("skip", "no call to judge"),
    "outage": ("error", "outage, not rated"),
}
_PAPER = f"background:white;color:{INK};border:1px solid {RULE};padding:8px 10px;text-align:left"
_CODE = f"margin:0;background:none;color:{INK};font-size:11.5px;line-height:1.35;white-space:pre-wrap"
_MARKED = {"+": COLOURS["pass"], "-": "#fde0c2"}


@dataclass(frozen=True, repr=False)
class View:
    """A notebook shows the HTML, and a terminal the text."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return f'<div class="mathjax_ignore tex2jax_ignore">{self.html}</div>'  # "$ref" is not mathematics

    def __repr__(self) -> str:
        return self.text


def support(tools: Sequence[Tool], targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> "Figure":
    """Every tool against every target. Hover over a tile for its findings."""
    findings = [finding for finding in lint(tools, targets, strict=strict) if finding.level != "advice"]
    table = statuses(tools, targets, findings)
    own: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        own.setdefault((finding.tool, finding.target), []).append(finding)
    ranks = {name: sum(map(list(_TOOL_TILES).index, row.values())) for name, row in table.items()}
    worst = set(sorted(table, key=lambda name: -ranks[name])[:MAX_TOOLS])
    rows = [name for name in table if name in worst]
    tiles: dict[tuple[str, str], Tile] = {
        (name, t): _tool_tile(table[name][t], own.get((name, t), [])) for name in rows for t in targets
    }
    notes = ["From the rules alone: no request was sent."]
    notes += [f"{finding.target}: {finding.message}" for finding in findings if not finding.tool]
    notes += [f"Shown: the {len(rows)} of {len(table)} tools that change most."] * (len(rows) < len(table))
    title = f"Every tool on every target{', strict' * strict}"
    meanings = {status: words for words, status in _TOOL_TILES.items()}
    return figure(grid(title, rows, targets, tiles, note=" ".join(notes), meanings=meanings))


def _tool_tile(status: str, findings: list[Finding]) -> Tile:
    hover = [line for f in _worst_first(findings)[:4] for line in (f.path, f"  {f.message}")]
    hover += [f"and {len(findings) - 4} more"] * (len(findings) > 4)
    return Tile(_TOOL_TILES[status], status.split()[-1] if findings else status, hover=hover)


def _worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -list(STATUSES).index(finding.level))


def side_by_side(tool: Tool, targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> View:
    """One tool as each target is sent it."""
    texts = {target: _declared(tool, target, strict=strict) for target in targets}
    cards = "".join(
        f'<div style="{_PAPER}"><b>{escape(target)}</b><pre style="{_CODE}">{escape(text)}</pre></div>'
        for target, text in texts.items()
    )
    layout = "display:grid;grid-template-columns:repeat(auto-fill,minmax(300px,1fr));gap:8px"
    plain = "\n\n".join(f"{target}\n{text}" for target, text in texts.items())
    return View(f'<div style="{layout}">{cards}</div>', plain)


def diff(tool: Tool, target: Target, *, strict: bool = False) -> View:
    """What conversion changes in one tool, line by line, and why."""
    before = _declared(tool, target, strict=strict, as_written=True).splitlines()
    after = _declared(tool, target, strict=strict).splitlines()
    lines = _changes(before, after)
    findings = _worst_first(lower((tool,), target, strict=strict).findings)
    status = statuses([tool], [target], findings)[tool.name][target]
    title = f"{tool.name} for {target}{', strict' * strict}: {status}"
    reasons = [f"{f.level}, {f.path}: {f.message}" for f in findings[:MAX_FINDINGS]]
    reasons += [f"and {len(findings) - MAX_FINDINGS} more"] * (len(findings) > MAX_FINDINGS)
    rows = "".join(f'<div style="background:{_MARKED.get(x[0], "none")}">{escape(x)}</div>' for x in lines)
    why = "".join(f'<div style="color:{MUTED};font-size:12px">{escape(reason)}</div>' for reason in reasons)
    html = f'<div style="{_PAPER}"><b>{escape(title)}</b>{why}<pre style="{_CODE}">{rows}</pre></div>'
    return View(html, "\n".join([title, *reasons, *lines]))


def diffs(tool: Tool, targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> View:
    """The diff for each target."""
    views = [diff(tool, target, strict=strict) for target in targets]
    html = f'<div style="display:grid;gap:8px">{"".join(view.html for view in views)}</div>'
    return View(html, "\n\n".join(view.text for view in views))


def _changes(before: list[str], after: list[str]) -> list[str]:
    """A unified diff that takes no notice of a comma gained or lost at the end of a line."""
    old, new = ([line.removesuffix(",") for line in lines] for lines in (before, after))
    return ["…" if line.startswith("@@") else line for line in list(unified_diff(old, new, n=2))[3:]]


def _declared(tool: Tool, target: Target, **options: bool) -> str:
    return json.dumps(
        declare(lower((tool,), target, **options).tools, target)[0], indent=2, ensure_ascii=False
    )


def keywords(results: Results) -> "Figure":
    """Each feature of the keywords suite on each model: rejected, respected or ignored."""
    return figure(keywords_spec(results))


def keywords_spec(results: Results) -> Spec:
    title = "Schema keywords on every model"
    trials = results.trials[results.trials["suite"] == "keywords"]
    if trials.empty:
        return empty(title, "Run the keywords suite to see this.")
    cells: dict[tuple[str, str], list[Any]] = {}
    for trial in trials[["case", "model", "outcome", "modes", "reason"]].itertuples():
        cells.setdefault((str(trial.case), str(trial.model)), []).append(trial)
    return grid(
        title,
        list(dict.fromkeys([*FEATURES, *(case for case, _ in cells)])),
        aliases(results),
        {key: _keyword_tile(own) for key, own in cells.items()},
        note="Each keyword is sent as written, with a prompt that needs it or tempts the model to break it.",
        simulated=simulated_note(trials),
        meanings=dict(_KEYWORD_TILES.values()),
    )


def _keyword_tile(trials: list[Any]) -> Tile:
    counts = Counter(map(_support, trials))
    verdict = next(word for word in ("rejected", "ignored", "respected", "unclear", "outage") if counts[word])
    reason = next(trial.reason for trial in trials if _support(trial) == verdict)
    hover = [f"{word} in {count} of {len(trials)}" for word, count in sorted(counts.items())]
    share = f" {counts[verdict]}/{len(trials)}" if len(counts) > 1 else ""
    return Tile(_KEYWORD_TILES[verdict][0], verdict + share, hover=[*hover, *filter(None, [reason])])


def _support(trial: Any) -> str:
    """Only a call can show that a keyword was ignored: a refusal or a broken reply cannot."""
    if trial.outcome != "fail":
        return {"pass": "respected", "error": "outage"}.get(trial.outcome, "unclear")
    if trial.modes[0] == "request_rejected":
        return "rejected"
    return "ignored" if {*SCHEMA_MODES, "wrong_arguments"} & set(trial.modes) else "unclear"
