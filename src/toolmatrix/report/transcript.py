"""One trial, in full: what was asked, what came back, what was wrong with it and how to send it again."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from ..reading import audits
from ..reading.kinds import Kind, kind_of
from ..reading.results import Results, with_text
from ..reading.statuses import STATUSES, status_of
from ..values import MODES, Evidence, Exchange, InputError, Json, Message, Run
from .calls import actual_calls, expected_calls, faults_in, judged_exchange
from .command import curl, request_body
from .markup import STYLE, clip, render
from .masking import Mask

# How many characters of each text, and items of each list, to show. Each is tried until the whole fits.
_DETAIL = ((20_000, 40), (4_000, 12), (600, 8), (120, 3))


class _Sent(NamedTuple):
    exchange: Exchange
    number: int
    body: str
    command: str | None  # None for a request that an audited gateway sent


class _Turn(NamedTuple):
    role: str
    text: str
    calls: list[tuple[str, str]]  # each name, with its arguments
    is_result: bool


def trial_html(results: Results, trial_id: int, *, show_text: bool | None = None) -> str:
    """Show the trial with this `id`, as HTML that brings its own style.

    A logged conversation is quoted only with `show_text`, given here or to the run.
    """
    return STYLE + str(transcript(with_text(results) if show_text else results, trial_id, room=3_000_000))


def transcript(results: Results, trial_id: int, room: int) -> Markup:
    """Show a trial. Long texts are shortened until the HTML takes at most about `room` characters."""
    trial, evidence = trial_of(results, trial_id), results.evidence(trial_id)
    mask = Mask.over(evidence, results.run, trial["suite"])
    kind = kind_of(results.run)
    values = _findings(trial, evidence, mask, kind) | _comparison(evidence, mask)
    values |= {
        "trial": trial,
        "facts": [clip(200, fact) for fact in _facts(trial, kind)],
        "hidden": mask.hides,
        "turns": [] if mask.hides else [_turn(message) for message in evidence.messages],
        "wire": [] if mask.hides else list(_wire(evidence, trial, results.run)),
        "scored": evidence.scored,
    }
    for letters, most in _DETAIL:
        html = render("trial.html", **values, clip=partial(clip, letters), most=most, longest=letters * 50)
        if len(html) <= room:
            break
    return html


def trial_of(results: Results, trial_id: int) -> Json:
    """Give a trial's columns and its `status`, with None for what is missing."""
    places = np.flatnonzero(results.trials["id"].to_numpy() == trial_id)
    if not len(places):
        raise InputError(f"This run has no trial with the id {trial_id!r}.")
    found = results.trials.iloc[places[0]]
    row: Json = {str(name): None if _is_nan(value) else value for name, value in found.items()}
    return row | {"status": status_of(row["outcome"], row["ability"], row["unsafe"], row["unasked"])}


def text_in(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _findings(trial: Json, evidence: Evidence, mask: Mask, kind: Kind) -> Json:
    """Say what went wrong. A failure mode would describe a model, which an audit never asks."""
    words = STATUSES[trial["status"]]
    if kind.scripted:
        known, badge, remedy = [], words.probe, audits.remedy(trial["status"], trial["blame"])
    else:
        known, badge, remedy = [MODES[name] for name in trial["modes"] if name in MODES], words.trial, ""
    blames = [mode.blame for mode in known]
    if known and trial["blame"]:
        blames[0] = trial["blame"]
    details = [trial["reason"]]
    if not mask.hides and (judged := judged_exchange(evidence)):
        details += [judged.reply.detail, *(fault.detail for _, fault in faults_in(judged, evidence))]
    said = {"", *(mode.meaning for mode in known)}
    return {
        "badge": f"{words.sign} {badge}",
        "modes": list(zip(known, blames, strict=True)),
        "remedy": remedy,
        "details": [text for text in dict.fromkeys(details) if text not in said],
    }


def _facts(trial: Json, kind: Kind) -> Iterator[str]:
    if trial["simulated"]:
        yield "simulated upstream" if kind.scripted else "simulated"
    if trial["source"]:
        yield f"begun on {trial['source']}"
    if trial["tool"]:
        yield f"tool {trial['tool']}"
    if trial["dialect"]:
        yield trial["dialect"]
    if trial["stream"]:
        yield "streamed"
    if trial["schemas"] == "as-written":
        yield "schemas as written"
    if trial["recovered"]:
        yield "mended by one retry"
    yield f"trial {trial['id']}"


def _comparison(evidence: Evidence, mask: Mask) -> Json:
    judged = judged_exchange(evidence)
    if not judged:
        return {"expected": None, "actual": []}
    expected = None if evidence.expected is None else expected_calls(evidence.expected, evidence, mask)
    return {"expected": expected, "actual": actual_calls(judged, evidence, mask)}


def _turn(message: Message) -> _Turn:
    role = "tool error" if message.get("is_error") else str(message.get("role"))
    functions = [call.get("function", {}) for call in message.get("tool_calls") or ()]
    calls = [(text_in(function.get("name")), text_in(function.get("arguments"))) for function in functions]
    return _Turn(role, text_in(message.get("content")), calls, is_result=message.get("role") == "tool")


def _wire(evidence: Evidence, trial: Json, run: Run) -> Iterator[_Sent]:
    number = 0
    for exchange in evidence.exchanges:
        command = None
        if not kind_of(run).scripted or exchange.model == trial["model"]:
            number += 1
            command = curl(exchange, run.models.get(exchange.model, trial))
        body = json.dumps(request_body(exchange), indent=2, ensure_ascii=False)
        yield _Sent(exchange, number, body, command)
