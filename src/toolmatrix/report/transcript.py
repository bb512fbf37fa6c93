"""One trial, in full: what was asked, what came back, what was wrong with it and how to send it again."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from ..reading import audits
from ..reading.results import Results
from ..reading.summary import STATUSES
from ..values import MODES, Evidence, Exchange, InputError, Json, Message, Run
from .arguments import Line, actual_lines, expected_lines
from .command import curl, request_body
from .markup import STYLE, render

# How many characters of each text, and items of each list, to show. Each is tried until the whole fits.
_DETAIL = ((20_000, 40), (4_000, 12), (600, 8), (120, 3))
_BADGES = {
    "pass": "passed",
    "fail": "failed",
    "condition": "ability missing",
    "error": "outage",
    "skip": "skipped",
}


def trial_html(results: Results, trial_id: int) -> str:
    """The trial whose `id` column holds `trial_id`, as HTML that brings its own style."""
    return STYLE + str(transcript(results, trial_id, room=3_000_000))


def transcript(results: Results, trial_id: int, room: int) -> Markup:
    """Long texts are shortened until the HTML takes at most about `room` characters."""
    trial, evidence = _trial(results, trial_id), results.evidence(trial_id)
    tone = (
        "condition"
        if trial["outcome"] == "fail" and trial["ability"] and not trial["unsafe"]
        else trial["outcome"]
    )
    audited = trial["suite"] == audits.SUITE
    known = [MODES[name] for name in trial["modes"] if name in MODES and not audited]
    values = _comparison(evidence)
    said = {"", *(mode.meaning for mode in known)}
    values |= {
        "details": [
            text for text in dict.fromkeys([trial["reason"], *values["details"]]) if text not in said
        ],
        "trial": trial,
        "tone": tone,
        "badge": f"{STATUSES[tone][0]} {(audits.RESULTS if audited else _BADGES)[tone]}",
        "remedy": audited and audits.remedy(tone, trial["blame"]),
        "facts": list(_facts(trial)),
        "modes": [(mode, (mode is known[0] and trial["blame"]) or mode.blame) for mode in known],
        "turns": [_turn(message) for message in evidence.messages],
        "scored": evidence.scored,
    }
    wire = list(_wire(evidence, trial, results.run))
    for letters, most in _DETAIL:
        exchanges = [
            (*parts, "" if len(command or "") >= letters * 50 else command) for *parts, command in wire
        ]
        html = render("trial.html", **values, exchanges=exchanges, clip=partial(_clip, letters), most=most)
        if len(html) <= room:
            break
    return html


def _trial(results: Results, trial_id: int) -> Json:
    places = np.flatnonzero(results.trials["id"] == trial_id)
    if not len(places):
        raise InputError(f"This run has no trial with the id {trial_id!r}.")
    row = results.trials.iloc[places[0]]
    return {str(name): None if isinstance(v, float) and math.isnan(v) else v for name, v in row.items()}


def _facts(trial: Json) -> Iterator[str]:
    facts = (
        trial["simulated"] and ("simulated upstream" if trial["suite"] == audits.SUITE else "simulated"),
        trial["source"] and f"begun on {trial['source']}",
        trial["tool"] and f"tool {trial['tool']}",
        trial["dialect"],
        trial["stream"] and "streamed",
        trial["schemas"] == "as-written" and "schemas as written",
        trial["recovered"] and "mended by one retry",
        f"trial {trial['id']}",
    )
    return (_clip(200, fact) for fact in facts if fact)


def _comparison(evidence: Evidence) -> Json:
    """The judged reply's calls beside the expected ones, with every offending path marked on both sides."""
    if evidence.scored is None or evidence.scored >= len(evidence.exchanges):
        return {"expected": None, "actual": [], "details": []}
    judged = evidence.exchanges[evidence.scored]
    faults: list[tuple[int | None, Any]] = [(each.call, each) for each in evidence.mismatches]
    faults += [(place, result) for place, result in enumerate(judged.results) if result.status == "rejected"]
    actual: list[tuple[str, list[Line], bool]] = []
    paths_by_tool: dict[str, list[str]] = {}
    for place, call in enumerate([result.call for result in judged.results] or judged.reply.tool_calls):
        own = [fault for position, fault in faults if position == place]
        paths = list(dict.fromkeys(fault.path for fault in own if fault.path))
        paths_by_tool.setdefault(call.name, []).extend(paths)
        misnamed = any(
            f.mode in ("unknown_tool", "wrong_tool", "unexpected_call", "tool_choice_ignored") for f in own
        )
        actual.append((call.name, actual_lines(call.arguments, paths), misnamed))
    expected = evidence.expected and [
        (call.name, expected_lines(call.arguments, paths_by_tool.get(call.name, ())))
        for call in evidence.expected
    ]
    return {"expected": expected, "actual": actual, "details": [fault.detail for _, fault in faults]}


def _turn(message: Message) -> tuple[str, str, list[tuple[str, str]]]:
    role = "tool error" if message.get("is_error") else str(message.get("role"))
    functions = [call.get("function", {}) for call in message.get("tool_calls") or ()]
    calls = [(_text(function.get("name")), _text(function.get("arguments"))) for function in functions]
    return role, _text(message.get("content")), calls


def _wire(evidence: Evidence, trial: Json, run: Run) -> Iterator[tuple[Exchange, int, str, str | None]]:
    """Each exchange with its number, its body and its command. One that an audited gateway sent has none."""
    number = 0
    for exchange in evidence.exchanges:
        ours = trial["suite"] != audits.SUITE or exchange.model == trial["model"]
        number += ours
        body = json.dumps(request_body(exchange), indent=2, ensure_ascii=False)
        yield exchange, number, body, curl(exchange, run.models.get(exchange.model, trial)) if ours else None


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _clip(letters: int, text: str) -> str:
    """Both ends stay, because a reply that went wrong often shows it last."""
    if len(text) <= letters + 40:
        return text
    return f"{text[: letters // 2]} [… {len(text) - letters:,} characters left out …] {text[-letters // 2 :]}"
