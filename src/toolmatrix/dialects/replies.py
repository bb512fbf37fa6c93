"""From a response body to a Reply. The dialect says what arrived; what that amounts to is decided here."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import replace

from ..values import Json, Model, ModeName, Reply, Request, distinct
from ..values.text import shorten
from . import echoes, errors, finishes, markup, sse
from .formats import Format, cap_of, format_of
from .payload import Malformed, NotJson, decode, encodable

MAX_REPLY_BYTES = 32 * 1024 * 1024  # a stream spends about 250 bytes on each token

DEVIATIONS = {
    "object_arguments": "The arguments came as a JSON value where the API promises JSON text.",
    "blank_arguments": "The arguments were blank or absent, which is read as {}.",
    "missing_id": "A call had no id, or an empty one, in an API that promises one.",
    "duplicate_id": "Two calls in one reply had the same id.",
    "finish_reason_mismatch": "The finish reason promised calls and none came, or the other way round.",
    "missing_finish_reason": "A complete reply gave no finish reason.",
    "missing_done": "A Chat stream gave its finish reason, and closed without [DONE].",
    "missing_index": "A streamed piece of a call had no index.",
    "reused_index": "A new call was streamed under the index of an earlier one.",
    "repeated_call_header": "A streamed call's id or name was sent again with a later piece.",
    "sparse_index": "The indexes of streamed calls did not count up from 0.",
    "error_with_status_200": "An error came in place of a reply, with HTTP status 200.",
    "error_in_list": "The error was wrapped in a list.",
}


def parse_reply(
    dialect: str,
    body: bytes | str,
    *,
    status: int = 200,
    content_type: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """Read a whole response body, streamed or not. What is wrong with it is in `failure`, never raised."""
    form = format_of(dialect)
    data = body.encode(errors="backslashreplace") if isinstance(body, str) else body
    if len(data) > MAX_REPLY_BYTES:
        return Reply(failure="bad_envelope", detail=f"The reply is over {MAX_REPLY_BYTES >> 20} MB.")
    data = data.removeprefix(BOM_UTF8)
    try:
        reply = _read_success(form, data, content_type) if 200 <= status < 300 else _read_error(data, status)
    except Malformed as error:
        return Reply(failure="bad_envelope", detail=f"The reply cannot be read as {dialect}: {error}.")
    return _with_headers(reply, status, headers) if reply.failure and headers else reply


def stream_is_over(dialect: str, body: bytes, since: int) -> bool:
    """Whether the final event has come. The stream is read only if its bytes from `since` on hint at one."""
    has_ending = format_of(dialect).FACTS.stream_ending.search(body, since)
    if not has_ending and body.find(b"error", since) < 0:
        return False
    reply = parse_reply(dialect, body)
    # While the connection is open, more may follow a finish reason.
    if "missing_done" in reply.deviations or not (has_ending or reply.failure):
        return False
    return reply.failure not in ("unfinished_stream", "bad_envelope")


def in_view_of(reply: Reply, model: Model, request: Request) -> Reply:
    """The reply, with a refusal's cause checked against what was sent."""
    return errors.in_view_of(reply, request.choice, cap_of(model)) if reply.cause else reply


def _read_error(data: bytes, status: int) -> Reply:
    try:
        payload = decode(data)
    except Malformed:
        payload = data.decode(errors="replace")
    match payload:
        case [dict(first), *_] if errors.error_in(first):
            return replace(errors.classify(first, status), deviations=("error_in_list",))
    return errors.classify(payload, status)


def _read_success(form: Format, data: bytes, content_type: str | None) -> Reply:
    decoder = echoes.decode_without_echo if form.FACTS.echoes_tools else decode
    if sse.is_stream(data, content_type):
        return _read_stream(form, list(sse.events(data, decoder)))
    listed = form.FACTS.streams_as_list and data.lstrip().startswith(b"[")
    try:
        payload = decoder(data)
    except NotJson:
        if not listed:
            raise
        payload = []
    match payload:
        case dict():
            return _read_whole(form, payload)
        case [dict(first)] if errors.error_in(first):
            return replace(errors.classify(first, 200), deviations=("error_with_status_200", "error_in_list"))
        case list() if listed and all(isinstance(event, dict) for event in payload):
            return _read_stream(form, [(event, len(data)) for event in payload])
    raise Malformed("it is not an object")


def _read_whole(form: Format, payload: Json) -> Reply:
    error = errors.error_in(payload)
    try:
        reply = form.read(payload)
    except Malformed:
        if not error and not errors.says_only_an_error(payload):
            raise
        reply, error = Reply(), error or payload
    if not (error or reply.text or reply.tool_calls or reply.finish) and errors.says_only_an_error(payload):
        error = payload
    if error is None:
        return _judged(reply, form)
    # A reply that gives its failure as its finish reason is within its API's rules.
    deviations = () if reply.finish else ("error_with_status_200",)
    return _failed(replace(reply, deviations=deviations), errors.classify(error, 200))


def _read_stream(form: Format, located: list[tuple[Json, int]]) -> Reply:
    events = [event for event, _ in located]
    first_token = next((end for event, end in located if form.has_content(event)), None)
    body, finished, deviations = form.assemble(events)
    reply = form.read(body)
    each_once = distinct([*deviations, *reply.deviations])
    reply = replace(reply, deviations=each_once, first_token_offset=first_token)
    if error := errors.first_error(events):
        reply = _failed(reply, errors.classify(error, 200))
    elif finished:
        reply = _judged(reply, form)
    else:
        detail = "The stream closed before its final event."
        return _failed(reply, Reply(failure="unfinished_stream", detail=detail, retryable=True))
    # An error with a meaning of its own keeps it, but a request that got tokens was not rejected.
    if reply.failure == "upstream_error" or (reply.failure == "request_rejected" and first_token):
        return replace(reply, failure="stream_error", cause=None)
    return reply


def _failed(reply: Reply, error: Reply) -> Reply:
    return _encodable(errors.with_error(reply, error))


def _judged(reply: Reply, form: Format) -> Reply:
    """A reply that came whole, with its failure and its deviations."""
    if not reply.tool_calls and markup.reasoning_has_call(reply.native):
        reply = replace(reply, call_in_reasoning=True)
    if found := _failure(reply):
        failure, reason = found
        detail = encodable(shorten(reply.detail, errors.MAX_DETAIL) or reason)
        reply = replace(reply, failure=failure, detail=detail, retryable=failure in errors.RETRYABLE)
    elif reply.detail:
        reply = replace(reply, detail="")
    if deviations := _deviations(reply, form):
        reply = replace(reply, deviations=(*reply.deviations, *deviations))
    return _encodable(reply)


def _encodable(reply: Reply) -> Reply:
    """The reply with no half of a surrogate pair in its texts."""
    text, finish, model_id = reply.text, reply.finish, reply.model_id
    if f"{text}{finish}{model_id}".isascii():
        return reply
    return replace(
        reply,
        text=encodable(text),
        finish=finish and encodable(finish),
        model_id=model_id and encodable(model_id),
    )


def _failure(reply: Reply) -> tuple[ModeName, str] | None:
    """What makes a reply that came whole unusable, and our words for it."""
    failure = reply.failure or finishes.failure_of(reply.finish)
    is_empty = not reply.tool_calls and not reply.text.strip()
    if not failure and not is_empty:
        return (
            None if all(call.name for call in reply.tool_calls) else ("bad_envelope", "A call has no name.")
        )
    if not failure and reply.call_in_reasoning:
        return "call_in_text", "The reply has no text, and its call was left in its reasoning."
    ending = f"It ended with {reply.finish!r}." if reply.finish else "It gave no finish reason."
    if not failure or (is_empty and reply.finish in finishes.NOT_OVER):
        return "empty_reply", f"The reply has neither text nor a call. {ending}"
    return failure, f"The reply is not usable. {ending}"


def _deviations(reply: Reply, form: Format) -> list[str]:
    calls, found = reply.tool_calls, []
    ids = [call.id for call in calls if call.id]
    if not reply.failure and not all(call.arguments.strip() for call in calls):
        found.append("blank_arguments")
    if len(ids) < len(calls) and form.FACTS.calls_have_ids:
        found.append("missing_id")
    if len(set(ids)) < len(ids):
        found.append("duplicate_id")
    if reply.finish in (("stop", "end_turn") if calls else ("tool_calls", "tool_use", "requires_action")):
        found.append("finish_reason_mismatch")
    if not reply.finish:
        found.append("missing_finish_reason")
    return found


def _with_headers(reply: Reply, status: int, headers: Mapping[str, str]) -> Reply:
    headers = {name.lower(): value for name, value in headers.items()}
    if 300 <= status < 400:
        target = headers.get("location", "another address").partition("?")[0]
        return replace(reply, detail=f"HTTP {status} redirects to {target}. Check base_url.")
    wait = errors.retry_after(headers)
    told = {"true": True, "false": False}.get(headers.get("x-should-retry", "").lower(), reply.retryable)
    return replace(
        reply,
        retryable=told and reply.failure != "quota_exhausted" and not reply.cause,
        retry_after=reply.retry_after if wait is None else wait,
    )
