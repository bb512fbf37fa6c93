"""The forms that logs come in. A form is a test that knows its records, and a reader for one of them.

A reader returns None for what is no model call, and raises InputError for a call that it cannot read.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ....values import Json
from ..calls import BatchHalf, LoggedCall
from . import captures, langsmith, lines, litellm, spans

__all__ = ["UNKNOWN_FORM", "FormReader", "form_of", "unwrapped"]

FormReader = Callable[[Json], LoggedCall | BatchHalf | None]


class Form(NamedTuple):
    name: str
    matches: Callable[[Json], bool]
    read: FormReader


# The first that matches is used, so the forms with the most telling fields come first.
FORMS = (
    Form("OpenTelemetry GenAI and OpenInference spans", spans.is_span, spans.read_span),
    Form("LiteLLM logging payloads", litellm.is_payload, litellm.read_payload),
    Form("LangSmith runs", langsmith.is_run, langsmith.read_run),
    Form("HAR files", captures.is_har_entry, captures.read_har_entry),
    Form("VCR cassettes", captures.is_interaction, captures.read_interaction),
    Form("OpenAI batch files", lines.is_batch_line, lines.read_batch_line),
    Form('lines with a "request" and a "response"', lines.is_pair, lines.read_pair),
    Form('conversations with "messages" and "tools"', lines.is_conversation, lines.read_conversation),
)

UNKNOWN_FORM = f"It is in no form that toolmatrix reads. These are: {'; '.join(f.name for f in FORMS)}."


def form_of(record: Json) -> Form | None:
    return next((form for form in FORMS if form.matches(record)), None)


def unwrapped(record: Json) -> list[Json]:
    """List the records inside an export or a page of an API, such as {"data": [...]}, or else the record."""
    if "resourceSpans" in record:
        return list(spans.spans_of(record))
    if form_of(record):
        return [record]
    return list(_listed_records(record)) or [record]


def _listed_records(wrapper: Json) -> Iterator[Json]:
    """Only lists count, since a lone object with "messages" may be a request that was logged alone."""
    for value in wrapper.values():
        if isinstance(value, dict):
            yield from _listed_records(value)
        elif isinstance(value, list):
            records = [record for item in value if isinstance(item, dict) for record in unwrapped(item)]
            if any(map(form_of, records)):
                yield from records
