"""Find the error in a reply, and read its message, its meaning and the wait that it asks for."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

from ..values import AUTO, Choice, Json, Reply
from ..values.text import shorten
from .meanings import implied_status, meaning_of
from .payload import compact, encodable
from .sse import DONE

MAX_DETAIL = 2_000  # characters; the whole body stays in the exchange
_MAX_SEARCHED = 10_000
RETRYABLE = frozenset({"rate_limited", "upstream_error", "timeout", "unfinished_stream", "stream_error"})

_MESSAGE_KEYS = ("message", "error", "detail", "msg", "status_msg", "error_msg", "error_message", "Message")
_CODE_KEYS = ("code", "error_code", "status_code", "http_code")
_EVENT_KEYS = ("choices", "candidates", "type", "event_type", "usage")
# A validation error may quote the whole request, whose tool_choice is then not what it complains of.
_QUOTED_CHOICE = re.compile(r"""(, ?\\*['"]|\{(\\+"|'))tool_choice\\*['"]:""")
_RETRY_INFO = re.compile(r'"retrydelay":"(?P<number>[\d.]+)(?P<unit>s)"')
_TOLD_TO_WAIT = re.compile(
    r"(?:retry|try again) in (?:(?P<minutes>\d{1,6})m)?(?P<number>[\d.]+)(?P<unit>m?s)\b"
)
_LIMIT_AND_REQUESTED = re.compile(
    r"(?:limit|context length (?:is|of)) (\d{1,12})\b.{0,40}?requested (?:about |a total of )?(\d{1,12})",
    re.IGNORECASE,
)


def error_in(payload: Json) -> Json | None:
    """The part of a reply or an event that reports an error, if one does."""
    error = payload.get("error")
    # Some servers send an error with blank fields in every reply.
    if error and (not isinstance(error, dict) or any(error.values())):
        return payload
    if payload.get("type") == "error" or payload.get("object") == "error":
        return payload
    choices = payload.get("choices")
    holder = choices[0] if isinstance(choices, list) and choices else payload.get("response")
    if isinstance(holder, dict) and holder.get("error"):
        return {"error": holder["error"]}
    if payload.get("status") == "failed" and isinstance(payload.get("errors"), list) and payload["errors"]:
        return {"error": payload["errors"][0]}
    outcome = payload.get("base_resp")  # MiniMax's, where 0 is success
    return {"error": outcome} if isinstance(outcome, dict) and outcome.get("status_code") else None


def first_error(events: list[Json]) -> Json | None:
    """As `error_in`, for a stream. An event in no dialect's form may use a server's own keys."""
    for event in events:
        if error := error_in(event):
            return error
        if event is not DONE and event.keys().isdisjoint(_EVENT_KEYS) and says_only_an_error(event):
            return event
    return None


def says_only_an_error(payload: Json) -> bool:
    """Whether a body that holds no answer is an error, under keys of the server's own choosing."""
    has_message = any(payload.get(key) for key in (*_MESSAGE_KEYS, "errors"))
    failed = payload.get("success") is False or payload.get("status") == "error"
    has_code = any(payload.get(key) not in (None, 0, "", 200) for key in _CODE_KEYS)
    return has_message and (failed or has_code or bool(_stated_status(payload)) or "detail" in payload)


def classify(payload: Any, status: int) -> Reply:
    """Read an error body, which may be any JSON value or plain text."""
    error = _innermost(payload)
    # What the model wrote must not decide what the error means.
    words = compact({key: error[key] for key in error if key != "failed_generation"})[:_MAX_SEARCHED].lower()
    words = _QUOTED_CHOICE.sub("", words)
    label = f"The code {error['code']}" if error.get("code") else f"HTTP {status}"
    if status < 300:
        status = _stated_status(error) or implied_status(words)
    meaning = meaning_of(status, words)
    return Reply(
        failure=meaning.failure,
        cause=meaning.cause,
        detail=encodable(shorten(_message(error) or f"{label} with no message", MAX_DETAIL)),
        retryable=meaning.failure in RETRYABLE and status >= 400 and not meaning.cause,
        retry_after=_wait_in(words),
    )


def with_error(reply: Reply, error: Reply) -> Reply:
    """What arrived, with the error that makes it unusable."""
    fields = ("failure", "cause", "detail", "retryable", "retry_after")
    return replace(reply, **{field: getattr(error, field) for field in fields})


def in_view_of(reply: Reply, choice: Choice, cap: int | None) -> Reply:
    """A refusal read again, knowing the tool choice and the output cap that were sent."""
    if reply.cause == "tool_choice" and choice.mode != "required":
        return replace(reply, failure="request_rejected", cause=None if choice == AUTO else "tool_choice")
    if reply.cause == "too_large" and cap and (sizes := _LIMIT_AND_REQUESTED.search(reply.detail)):
        limit, requested = map(int, sizes.groups())
        if 0 <= requested - cap < limit:
            return replace(reply, cause="output_cap")
    return reply


def _innermost(payload: Any) -> Json:
    match payload:
        case {"error": dict(error)} | {"errors": [dict(error), *_]}:
            return error
        case {"base_resp": {"status_code": code} as error} if code:
            return dict(error)
        case dict():
            return payload
    return {"message": payload}


def _stated_status(error: Json) -> int | None:
    for key in (*_CODE_KEYS, "status"):
        if re.fullmatch(r"[45][0-9][0-9]", code := str(error.get(key))):
            return int(code)
    return None


def _message(error: Json) -> str:
    match error:
        case {"message": str(message), "metadata": {"raw": str(upstream)}}:  # OpenRouter
            return f"{message}: {upstream}"
    found = next((error[key] for key in _MESSAGE_KEYS if error.get(key) is not None), error)
    return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)


def _wait_in(words: str) -> float | None:
    """The wait that an error's body asks for, in Gemini's RetryInfo or in its message."""
    found = _RETRY_INFO.search(words) or _TOLD_TO_WAIT.search(words)
    if not found or (wait := _seconds(found["number"])) is None:
        return None
    if found["unit"] == "ms":
        return wait / 1000
    wait += 60 * int(found.groupdict().get("minutes") or 0)
    return wait + 1 if wait.is_integer() else wait  # Gemini rounds down to whole seconds


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the headers ask for, in seconds. Their names are in lower case."""
    if (milliseconds := _seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    try:  # counted from the server's own clock, which ours may not agree with
        wait = parsedate_to_datetime(value) - parsedate_to_datetime(headers.get("date", ""))
    except (ValueError, TypeError, OverflowError):
        return _seconds(value)
    return max(wait.total_seconds(), 0.0)


def _seconds(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
