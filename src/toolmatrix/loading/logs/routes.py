"""Telling which dialect a logged call is in, from its URL or else from its bodies."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...dialects import dialect_of_path
from ...values import InputError, Json
from ...values.jsontext import dumps

# Beside each dialect's own route: Claude on Vertex AI, and an API that we know but do not read.
_MORE_ROUTES = {"/anthropic/models/": "anthropic", "/converse(-stream)?$": "bedrock-converse"}
# Their requests can look like a model call's.
_OTHER_ROUTES = re.compile(r"(?i)(embeddings|moderations|count.?tokens|input_tokens|/speech)(:rawPredict)?$")
_REPLY_KEYS = ("choices", "stop_reason", "candidates")


class _Shape(NamedTuple):
    """What shows that a call is in a dialect. All of it must be there."""

    dialect: str
    fields: tuple[str, ...]  # of the request
    in_request: bytes = b""  # a pattern for its compact JSON
    in_response: str = ""


# The first that fits is used. Two dialects have "messages" and two have "input", so they need more signs.
_SHAPES = (
    _Shape("gemini", ("contents",)),
    _Shape("bedrock-converse", ("toolConfig",)),
    _Shape("bedrock-converse", ("inferenceConfig",)),
    _Shape("bedrock-converse", ("modelId",)),
    _Shape("openai-chat", ("messages",), in_response='"finish_reason"'),
    _Shape("anthropic", ("messages", "system")),
    _Shape("anthropic", ("messages",), in_response=r'"stop_reason"|^\{\s*"type":\s*"error"'),
    _Shape("anthropic", ("messages",), in_request=rb'"(?:input_schema|tool_use_id|anthropic_version)":'),
    _Shape("anthropic", ("messages",), in_request=rb'"type":"tool_use"'),
    _Shape("openai-chat", ("messages",)),
    _Shape("gemini-interactions", ("input", "generation_config")),
    _Shape("gemini-interactions", ("input",), in_response=r'"(?:object|event_type)":\s*"interaction'),
    _Shape("openai-responses", ("input",)),
)


def routed_dialect(url: str) -> str | None:
    path = _path(url)
    others = (dialect for route, dialect in _MORE_ROUTES.items() if re.search(route, path))
    return dialect_of_path(path) or next(others, None)


def is_other_route(url: str) -> bool:
    return bool(_OTHER_ROUTES.search(_path(url)))


def without_credentials(url: str) -> str:
    """Return a URL without its user, password and query, any of which may hold a key."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def _path(url: str) -> str:
    return url.partition("?")[0].rstrip("/")


def looks_like_reply(body: Any) -> bool:
    if not isinstance(body, dict):
        return False
    return body.get("object") in ("response", "interaction") or any(key in body for key in _REPLY_KEYS)


def dialect_by_shape(request: Json, response: str) -> str:
    """Tell the dialect from a request and the text of its response, which may be empty."""
    for shape in _SHAPES:
        if any(request.get(field) is None for field in shape.fields):
            continue
        if shape.in_request and not re.search(shape.in_request, dumps(request)):
            continue
        if re.search(shape.in_response, response):
            return shape.dialect
    raise InputError('The request is in no dialect that we know. Give its "dialect" or "url".')
