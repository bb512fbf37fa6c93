"""Pictures of schemas: who takes which tool, what is sent, what changed, and which keywords work."""

import json
from collections import Counter
from collections.abc import Sequence
from difflib import unified_diff
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from ..cases.keywords import FEATURES
from ..dialects import declare
from ..loop.validation import SCHEMA_MODES
from ..reading.results import Results
from ..reading.summary import aliases, simulated_note
from ..reading.views import is_about_keywords
from ..schema import STATUSES, lint, lower, statuses
from ..schema.linting import failing, worst_first
from ..schema.targets import TARGET_FACTS
from ..values import TARGETS, Finding, InputError, Target, Tool
from ..values.spelling import did_you_mean
from ..values.text import visible
from ..values.wording import and_more, listed
from .cards import View, card, code, remark, table
from .grid import Tile, grid
from .theme import COLOURS, Chart, Spec, empty, figure

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_TOOLS = 120
MAX_FINDINGS = 12
MAX_HOVERED = 3
MAX_NAMED = 8


class _Look(NamedTuple):
    colour: str
    face: str
    meaning: str


_LOOKS = {
    STATUSES["advice"]: _Look("pass", "accepted", "accepted as written"),
    STATUSES["converted"]: _Look("condition", "refused", "refused, and converts cleanly"),
    STATUSES["loss"]: _Look("mixed", "refused, loss", "refused, and converts with a loss"),
    STATUSES["impossible"]: _Look("fail", "impossible", "no form of it can be sent"),
}
_OUTCOMES = {
    "converted": "Same meaning",
    "loss": "A loss",
    "impossible": "Still refused",
    "mistake": "Still wrong",
}
_NO_REQUEST = "From the rules alone: no request was sent."
_WORST_FIRST = ("rejected", "ignored", "respected", "unclear", "outage")
_KEYWORD_TILES = {
    "respected": ("pass", "accepted and respected"),
    "ignored": ("mixed", "accepted, and ignored at least once"),
    "rejected": ("fail", "rejected"),
    "unclear": ("skip", "no call to judge"),
    "outage": ("error", "outage, not rated"),
}
_MARKED = {"+": COLOURS["pass"], "-": "#fde0c2"}


def support(tools: Sequence[Tool], targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> "Figure":
    """Draw every tool against every target. Hover over a tile for its findings."""
    findings = failing(lint(tools, targets, strict=strict), targets)
    status = statuses(tools, targets, findings)
    own: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        own.setdefault((finding.tool, finding.target), []).append(finding)
    rows = [tool.name for tool in tools_worst_first(tools)[:MAX_TOOLS]]
    tiles: dict[tuple[str, str], Tile] = {
        (name, t): _tool_tile(status[name][t], own.get((name, t), [])) for name in rows for t in targets
    }
    notes = [_NO_REQUEST]
    notes += [f"{finding.target}: {finding.message}" for finding in findings if not finding.tool]
    if len(rows) < len(tools):
        notes.append(f"Shown: the {len(rows)} of {len(tools)} tools that change most.")
    title = "Every tool on every target, strict" if strict else "Every tool on every target"
    meanings = {look.colour: look.meaning for look in _LOOKS.values()}
    return figure(grid(title, rows, targets, tiles, note=" ".join(notes), meanings=meanings))


def _tool_tile(status: str, findings: list[Finding]) -> Tile:
    hover = []
    for finding in worst_first(findings)[:MAX_HOVERED]:
        hover += [finding.path, f"  {finding.message}", f"  Fix: {finding.fix}"]
    hover += and_more(len(findings), MAX_HOVERED)
    return Tile(_LOOKS[status].colour, _LOOKS[status].face, hover=hover)


def fixes(tools: Sequence[Tool], targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> View:
    """Tabulate what is refused as written: a row for each problem, with its tools and its fix.

    With `strict`, only what strict mode adds is listed.
    """
    findings = failing(lint(tools, targets, strict=strict), targets)
    if strict:
        known = set(lint(tools, targets))
        findings = [finding for finding in findings if finding not in known]
    groups: dict[tuple[str, str, str, bool], list[Finding]] = {}
    for finding in sorted(worst_first(findings), key=_is_on_a_legacy_target):
        kind = (finding.level, finding.rule, finding.fix, _is_on_a_legacy_target(finding))
        groups.setdefault(kind, []).append(finding)
    rows = []
    for (level, _, fix, _), group in groups.items():
        problems = "\n".join(dict.fromkeys(finding.problem for finding in group))
        names = listed(
            list(dict.fromkeys(finding.tool or "the request" for finding in group)), most=MAX_NAMED
        )
        where = "\n".join(dict.fromkeys(finding.target or "every target" for finding in group))
        rows.append([problems, where, names, _OUTCOMES[level], fix])
    title = "What strict mode refuses as well" if strict else "What is refused as written, and the fix"
    note = _NO_REQUEST if rows else f"Nothing. {_NO_REQUEST}"
    return table(title, note, ["Problem", "Targets", "Tools", "Once converted", "Fix"], rows)


def _is_on_a_legacy_target(finding: Finding) -> bool:
    return any(target == finding.target and facts.is_legacy for target, facts in TARGET_FACTS.items())


def _rank(tool: Tool, target: Target, strict: bool) -> tuple[bool, bool, int]:
    """Rank how badly a target takes a tool. What a default request meets counts most."""
    findings = failing(lower((tool,), target, strict=strict).findings, [target])
    if not findings:
        return False, False, 0
    level = list(STATUSES).index(worst_first(findings)[0].level)
    return not strict and not TARGET_FACTS[target].is_legacy, not TARGET_FACTS[target].is_legacy, level


def worst_place(tool: Tool, targets: Sequence[Target] = TARGETS) -> tuple[Target, bool]:
    """Find the target that takes a tool worst, and whether that is in strict mode."""
    places = [(target, strict) for strict in (False, True) for target in targets]
    return max(places, key=lambda place: _rank(tool, *place))


def tools_worst_first(tools: Sequence[Tool]) -> list[Tool]:
    return sorted(tools, key=lambda tool: _rank(tool, *worst_place(tool)), reverse=True)


def pick(tools: Sequence[Tool], name: str | None) -> Tool:
    """Give the tool of that name. With no name, give the one that the targets take worst."""
    if name is None and tools:
        return tools_worst_first(tools)[0]
    for tool in tools:
        if tool.name == name:
            return tool
    raise InputError(f"There is no tool named {name!r}.{did_you_mean(str(name), [t.name for t in tools])}")


def side_by_side(tool: Tool, targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> View:
    """Show one tool as each target is sent it."""
    texts = {t: _indented(declare(lower((tool,), t, strict=strict).tools, t)[0]) for t in targets}
    cards = "".join(card(target, code(escape(text))) for target, text in texts.items())
    layout = "display:grid;grid-template-columns:repeat(auto-fill,minmax(300px,1fr));gap:8px"
    plain = "\n\n".join(f"{target}\n{text}" for target, text in texts.items())
    return View(f'<div style="{layout}">{cards}</div>', plain)


def diffs(tool: Tool, targets: Sequence[Target] = TARGETS, *, strict: bool = False) -> View:
    """Show what conversion changes in one tool, and why. Targets that get the same changes share a card."""
    alike: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for target in targets:
        [before] = lower((tool,), target, strict=strict, as_written=True).tools
        after = lower((tool,), target, strict=strict)
        alike.setdefault((_reasons(after.findings), _changes(before, after.tools[0])), []).append(target)
    subject = f"{visible(tool.name)}, strict," if strict else visible(tool.name)
    cards, texts = [], []
    for (reasons, lines), names in alike.items():
        title = f"{subject} for {', '.join(names)}"
        if not lines:
            title += ": unchanged"
        rows = [
            f'<div style="background:{_MARKED.get(line[0], "none")}">{escape(line)}</div>' for line in lines
        ]
        cards.append(card(title, "".join(map(remark, reasons)) + code("".join(rows))))
        texts.append("\n".join([title, *reasons, *lines]))
    return View(f'<div style="display:grid;gap:8px">{"".join(cards)}</div>', "\n\n".join(texts))


def _reasons(findings: Sequence[Finding]) -> tuple[str, ...]:
    reasons = [
        visible(f"{finding.level}, {finding.path}: {finding.message} Fix: {finding.fix}")
        for finding in worst_first(findings)[:MAX_FINDINGS]
    ]
    return (*reasons, *and_more(len(findings), MAX_FINDINGS))


def _changes(*versions: Tool) -> tuple[str, ...]:
    """Make a unified diff that takes no notice of a comma gained or lost at the end of a line."""
    fields = ("name", "description", "strict", "parameters")
    texts = [_indented({field: getattr(tool, field) for field in fields}) for tool in versions]
    old, new = ([line.removesuffix(",") for line in text.split("\n")] for text in texts)
    return tuple("…" if line.startswith("@@") else line for line in list(unified_diff(old, new, n=2))[3:])


def _indented(value: Any) -> str:
    return visible(json.dumps(value, indent=2, ensure_ascii=False))


@Chart
def keywords(results: Results) -> Spec:
    """Draw each feature of the keywords suite on each model: rejected, respected or ignored."""
    title = "Schema keywords on every model"
    trials = results.trials[is_about_keywords(results.trials)]
    if trials.empty:
        return empty(title, "Run the keywords suite to see this.")
    cells = _by_case_and_model(trials)
    return grid(
        title,
        list(dict.fromkeys([*FEATURES, *(case for case, _ in cells)])),
        aliases(results),
        {key: _keyword_tile(own) for key, own in cells.items()},
        note="Each keyword is sent as written, with a prompt that needs it or tempts the model to break it.",
        simulated=simulated_note(trials),
        meanings=dict(_KEYWORD_TILES.values()),
    )


def keyword_table(results: Results) -> View:
    """Tabulate the keywords suite: for each model, the features that it rejects, ignores and respects."""
    trials = results.trials[is_about_keywords(results.trials)]
    found: dict[tuple[str, str], list[str]] = {}
    for (case, model), own in _by_case_and_model(trials).items():
        found.setdefault((model, _worst_support(own)), []).append(case)
    supports = [each for each in _WORST_FIRST if any(key[1] == each for key in found)]
    rows = []
    for model in aliases(results) if found else ():
        rows.append([model, *(", ".join(sorted(found.get((model, one), ["-"]))) for one in supports)])
    head = ["Model", *(_KEYWORD_TILES[each][1].capitalize() for each in supports)]
    note = simulated_note(trials) if rows else "Run the keywords suite to see this."
    return table("Schema keywords, model by model", note, head, rows)


def _by_case_and_model(trials: Any) -> dict[tuple[str, str], list[Any]]:
    cells: dict[tuple[str, str], list[Any]] = {}
    for trial in trials[["case", "model", "outcome", "modes", "reason", "requests", "retries"]].itertuples():
        cells.setdefault((str(trial.case), str(trial.model)), []).append(trial)
    return cells


def _worst_support(trials: list[Any]) -> str:
    return min(map(_support, trials), key=_WORST_FIRST.index)


def _keyword_tile(trials: list[Any]) -> Tile:
    counts = Counter(map(_support, trials))
    worst = _worst_support(trials)
    reason = next(trial.reason for trial in trials if _support(trial) == worst)
    hover = [f"{word} in {count} of {len(trials)}" for word, count in sorted(counts.items())]
    share = f" {counts[worst]}/{len(trials)}" if len(counts) > 1 else ""
    return Tile(_KEYWORD_TILES[worst][0], worst + share, hover=[*hover, *filter(None, [reason])])


def _support(trial: Any) -> str:
    """Say what became of the keyword. Only a call can show that it was respected or ignored."""
    if trial.outcome == "pass":  # an answer in words passes too, but only a call leads to a second request
        return "respected" if trial.requests - trial.retries > 1 else "unclear"
    if trial.outcome != "fail":
        return "outage" if trial.outcome == "error" else "unclear"
    if trial.modes[0] == "request_rejected":
        return "rejected"
    return "ignored" if {*SCHEMA_MODES, "wrong_arguments"} & set(trial.modes) else "unclear"
