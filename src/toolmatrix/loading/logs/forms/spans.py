"""OpenTelemetry spans, as OTLP's JSON or as the console exporter prints them."""

from collections.abc import Iterator
from typing import Any

from ....dialects.payload import get, objects
from ....values import InputError, Json
from ..calls import LoggedCall, first_text
from . import genai, openinference
from .rebuilding import failure

_ERROR_CODES = (2, "ERROR", "STATUS_CODE_ERROR")


def spans_of(export: Json) -> Iterator[Json]:
    for resource in objects(export, "resourceSpans"):
        for scope in objects(resource, "scopeSpans"):
            yield from objects(scope, "spans")


def is_span(record: Json) -> bool:
    context = record.get("context")
    return "spanId" in record or (isinstance(context, dict) and "span_id" in context and "name" in record)


def read_span(span: Json) -> LoggedCall | None:
    attributes = _attributes(span)
    convention = next((each for each in (openinference, genai) if each.is_model_call(attributes)), None)
    if convention is None:
        return None
    status = get(span, "status", dict)
    failed = None
    if status.get("code", status.get("status_code")) in _ERROR_CODES:
        failed = failure(first_text(status, "message", "description"))
    call: LoggedCall = convention.read_call(attributes, failed)
    return call


def _attributes(span: Json) -> Json:
    if isinstance(span.get("attributes"), dict):
        return get(span, "attributes", dict)
    return _mapping(objects(span, "attributes"))


def _mapping(pairs: list[Json]) -> Json:
    return {first_text(pair, "key"): _value(get(pair, "value", dict)) for pair in pairs}


def _value(typed: Json) -> Any:
    """Read one of OTLP's values, each of which names its type."""
    match typed:
        case {"arrayValue": dict(array)}:
            return [_value(item) for item in objects(array, "values")]
        case {"kvlistValue": dict(mapping)}:
            return _mapping(objects(mapping, "values"))
        case {"intValue": str(digits)}:
            if not digits.removeprefix("-").isdecimal():
                raise InputError("An intValue is not an integer.")
            return int(digits)
    return next(iter(typed.values()), None)
