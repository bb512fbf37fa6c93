"""Redacting runs and trials so that every verdict stays as it was.

Our own words are never touched. The user's names for models, tools and cases are cleaned in the same way
wherever they stand, so they still match. A field that is not named here is cleaned as free text.
"""

import os
from dataclasses import replace
from typing import Any

from ...config.redaction import Redactor, ToolFacts, kept_apart, open_fields
from ...values import Evidence, Exchange, Json, Run, Trial, digest
from ...values.jsontext import dumps

_NAMES = ("model", "source", "provider", "case", "tool")
_PROSE = ("reason", "model_id")  # nothing refers to these, so they need not stay apart
_ASSEMBLED = ": The stream held a secret. This is its assembled form.\ndata: {}\n\n"


def trial_texts(trial: Trial) -> Json:
    """The fields of a trial that can hold a secret."""
    return {name: value for name in open_fields(Trial) if (value := getattr(trial, name))}


def clean_trial(
    redactor: Redactor, trial: Trial, evidence: Evidence, streams: list[Any], tools: ToolFacts
) -> tuple[Trial, Evidence]:
    """Clean both at once, because a password in the evidence may be quoted in the reason.

    `streams` has the joined pieces of each reply. Tool lists are left, as the store cleans each once.
    """
    texts = trial_texts(trial)
    bare = replace(evidence, exchanges=tuple(replace(each, tools="") for each in evidence.exchanges))
    values = list(texts.values())
    clean_values, clean, clean_streams = redactor.value((values, bare, streams), tools)
    raws = [each.raw for each in clean.exchanges]
    if any(streams) and clean != bare:
        # A piece that ends in "password is wro" looks like a secret. Only whole texts may tell on others.
        unstreamed = [
            replace(each, raw="") if pieces else each
            for each, pieces in zip(bare.exchanges, streams, strict=True)
        ]
        whole = replace(bare, exchanges=tuple(unstreamed))
        clean_values, clean, clean_streams = redactor.value((values, whole, streams), tools)

    exchanges = []
    for at, original in enumerate(evidence.exchanges):
        name = redactor.name(original.model)
        exchange = replace(clean.exchanges[at], model=name, tools=original.tools, raw=raws[at])
        if clean_streams[at] != streams[at] or _spelt_out(original, exchange):
            assembled = {"message": exchange.reply.message, "pieces": clean_streams[at]}
            exchange = replace(exchange, raw=_ASSEMBLED.format(dumps(assembled).decode()))
        exchanges.append(exchange)

    columns = {
        name: _column(redactor, name, text, clean_text)
        for (name, text), clean_text in zip(texts.items(), clean_values, strict=True)
    }
    return replace(trial, **columns), replace(clean, exchanges=tuple(exchanges))


def _spelt_out(original: Exchange, clean: Exchange) -> bool:
    """Whether a secret that left the reply may still be in the raw body, in events or as logprobs."""
    in_pieces = original.reply.first_token_offset is not None or '"logprob"' in original.raw
    return in_pieces and clean.reply.message != original.reply.message


def _column(redactor: Redactor, name: str, original: Any, clean: Any) -> Any:
    if name in _NAMES:
        return redactor.name(original)
    if name == "key":  # it is made of names, and has to stay unique
        return original if clean == original else digest(original)
    if isinstance(original, tuple):
        return tuple(map(kept_apart, original, clean))
    return kept_apart(original, clean) if isinstance(original, str) and name not in _PROSE else clean


def clean_run(redactor: Redactor, run: Run) -> Run:
    """Clean a run's description. Cleaning it a second time changes nothing."""
    waivers = run.policy.get("waivers", ())
    names = {*run.models, *run.tools, *run.sampled, *run.policy.get("cases", ())}
    names |= {waiver[key] for waiver in waivers for key in ("case", "model") if waiver.get(key)}

    def described(value: Any) -> Any:
        """Keys and single words are options or names, on which a decision may rest. The rest is prose."""
        if isinstance(value, dict):
            return {word(key): described(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(described, value))
        if not isinstance(value, str):
            return value
        return word(value) if value in names or len(value.split()) == 1 else redactor.text(value)

    def word(text: str) -> str:
        return redactor.name(text) if text in names else redactor.option(text)

    def option(value: Any) -> Any:
        """A run is resumed from these, so a name or a path stays as it was given unless it holds a key."""
        if isinstance(value, list | tuple):
            return type(value)(map(option, value))
        if isinstance(value, str) and (value in names or len(value.split()) == 1 or os.path.lexists(value)):
            return redactor.option(value)
        return redactor.value(value)

    fields = {name: described(getattr(run, name)) for name in open_fields(Run)}
    fields["models"] = {word(alias): _model(redactor, model) for alias, model in run.models.items()}
    fields["plan"] = {name: option(value) for name, value in run.plan.items()}
    return replace(run, **fields)


def _model(redactor: Redactor, fields: Json) -> Json:
    """Only an alias's address, headers and parameters are free text. Prices are looked up by the rest."""
    free = {name: fields[name] for name in ("base_url", "headers", "params") if name in fields}
    names = {name: redactor.name(text) for name, text in fields.items() if isinstance(text, str)}
    return fields | names | dict(zip(free, redactor.value(list(free.values())), strict=True))
