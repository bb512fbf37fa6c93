"""Results written by hand, so that a test can say exactly what happened."""

import html
import itertools
import json
import random
import re

from toolmatrix.matrix.store import Store
from toolmatrix.reading.results import Results, load_results
from toolmatrix.values import (
    MODES,
    OUTAGES,
    Call,
    CallResult,
    Evidence,
    Exchange,
    Expected,
    Reply,
    Run,
    Trial,
)

HOSTILE = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1><b>%{x}$a$'\"\x1b[2J\u202e"

_keys = itertools.count()


def trial(outcome="pass", *modes, **fields):
    usual = {"model": "a", "provider": "p", "dialect": "openai-chat", "simulated": False}
    usual |= {"suite": "core", "case": "valid_call", "key": f"{next(_keys):08}"}
    return Trial(outcome=outcome, modes=modes, **usual | fields)


def run_of(trials, **fields):
    models = {
        each.model: {"dialect": each.dialect, "model": "id", "api_key_env": "MY_KEY"} for each in trials
    }
    return Run(**{"models": models} | fields)


def results_of(*trials, **run):
    return Results.of(trials, run_of(trials, **run))


def stored(folder, trials, evidence=None, **run):
    with Store(folder) as store:
        begun = store.begin(run_of(trials, **run))
        for each in trials:
            store.add(begun.id, each, evidence or evidence_of(model=each.model))
    return load_results(folder)


def exchange(**fields):
    usual = {"model": "a", "url": "https://example.invalid/v1/chat/completions", "body": {"model": "id"}}
    usual |= {"tools": '[{"name": "get_weather"}]', "status": 200, "content_type": "application/json"}
    return Exchange(**usual | {"raw": "{}", "reply": Reply()} | fields)


def evidence_of(arguments='{"city": "Lyon", "unit": "kelvin"}', path="$.unit", text="Weather?", model="a"):
    call = Call("call_1", "get_weather", arguments)
    reply = Reply(text=text, tool_calls=(call,))
    mode = "missing_required" if path == "$.city" else "invalid_enum"
    result = CallResult(call, "rejected", "refused", mode=mode, path=path, detail=f"{path}: not allowed")
    messages = ({"role": "user", "content": text}, reply.message, {"role": "tool", "content": "refused"})
    sent = exchange(
        model=model,
        body={"messages": messages[:1]},
        raw=json.dumps(reply.message),
        reply=reply,
        results=(result,),
    )
    return Evidence(
        messages, (sent,), (Expected("get_weather", {"city": "Lyon", "unit": "celsius"}),), scored=0
    )


def crowd(models, cases, repeats=3):
    """A run with a bit of everything: every kind of case, every outcome, and streams."""
    chance = random.Random(0)
    kinds = [{}, {}, {}, {"ability": "strict"}, {"injected": "unknown_tool"}]
    for (rank, model), (place, case), repeat in itertools.product(
        enumerate(models), enumerate(cases), range(repeats)
    ):
        mode = chance.choice(list(MODES)) if chance.random() < rank % 4 / 8 else None
        ending = ("pass",) if mode is None else ("error" if mode in OUTAGES else "fail", mode)
        usage = {
            "latency_ms": chance.uniform(200, 900) * (1 + rank % 3),
            "input_tokens": 900,
            "output_tokens": 40,
        }
        where = {"model": model, "provider": f"provider {rank % 3}", "case": case, "repeat": repeat}
        yield trial(*ending, stream=bool(repeat % 2), **where, **usage, **kinds[place % 5])


def marked(page):
    """List what a page highlights."""
    return [html.unescape(text).strip() for text in re.findall("<mark>(.*?)</mark>", page)]


def hostile(folder):
    names = {"model": HOSTILE, "provider": HOSTILE, "case": HOSTILE, "tool": HOSTILE, "model_id": HOSTILE}
    trials = [
        trial("fail", "invalid_enum", reason=HOSTILE, latency_ms=5, input_tokens=1, stream=stream, **names)
        for stream in (False, True)
    ]
    evidence = evidence_of(json.dumps({HOSTILE: HOSTILE}), f"$.{HOSTILE}", HOSTILE, HOSTILE)
    return stored(folder, trials, evidence, tools={HOSTILE: ""}, stopped=HOSTILE, versions={HOSTILE: HOSTILE})
