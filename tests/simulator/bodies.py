"""Requests written out for each dialect, with no help from the client under test."""

import http.client
import json
from types import SimpleNamespace
from urllib.parse import urlsplit

DIALECTS = CHAT, RESPONSES, CLAUDE, GEMINI, INTERACTIONS = (
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "gemini-interactions",
)
STRING = {"type": "string"}
UNIT = {"type": "string", "enum": ["celsius", "fahrenheit"]}
WEATHER = {"type": "object", "properties": {"city": STRING, "unit": UNIT}, "required": ["city"]}
VERSION = {"anthropic-version": "2026-10-21"}


def block(name, values):
    lines = [f"- {k if k.isidentifier() else json.dumps(k)}: {json.dumps(v)}" for k, v in values.items()]
    return "\n".join([f"Please go ahead with `{name}`, using exactly these values:", *lines])


LYON = block("get_weather", {"city": "Lyon", "unit": "celsius"})


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def declare(dialect, tools, field="parametersJsonSchema", **extra):
    key = {CLAUDE: "input_schema", GEMINI: field}.get(dialect, "parameters")
    flat = [{"name": name, key: schema, **extra} for name, schema in tools.items()]
    return {
        CHAT: [{"type": "function", "function": tool} for tool in flat],
        CLAUDE: flat,
        GEMINI: [{"functionDeclarations": flat}],
    }.get(dialect, [{"type": "function", **tool} for tool in flat])


def user(dialect, text):
    return {
        GEMINI: {"role": "user", "parts": [{"text": text}]},
        INTERACTIONS: {"type": "user_input", "content": [{"type": "text", "text": text}]},
    }.get(dialect, {"role": "user", "content": text})


def call(dialect, id, name="get_weather"):
    """A call that another provider made."""
    function = {"name": name, "arguments": "{}"}
    part = {"functionCall": {"id": id, "name": name}, "thoughtSignature": "skip_thought_signature_validator"}
    return {
        CHAT: {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
        RESPONSES: {"type": "function_call", "call_id": id, **function},
        CLAUDE: {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": {}}]},
        GEMINI: {"role": "model", "parts": [part]},
        INTERACTIONS: {"type": "function_call", "id": id, "name": name, "arguments": {}},
    }[dialect]


def result(dialect, id, value=None):
    value = value or {"degrees": 18}
    text = json.dumps(value)
    return {
        CHAT: {"role": "tool", "tool_call_id": id, "content": text},
        RESPONSES: {"type": "function_call_output", "call_id": id, "output": text},
        CLAUDE: {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]},
        GEMINI: {"role": "user", "parts": [{"functionResponse": {"id": id, "name": "f", "response": value}}]},
        INTERACTIONS: {"type": "function_result", "call_id": id, "result": text},
    }[dialect]


def replayed(dialect, reply):
    """The model's turn, as history."""
    match dialect:
        case "openai-chat":
            return [reply["choices"][0]["message"]]
        case "anthropic":
            return [{"role": "assistant", "content": reply["content"]}]
        case "gemini":
            return [reply["candidates"][0]["content"]]
    return reply["output" if dialect == RESPONSES else "steps"]


def post(url, path, body, headers=VERSION):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=20)
    try:
        connection.request(
            "POST", path, body if isinstance(body, bytes) else json.dumps(body).encode(), headers
        )
        response = connection.getresponse()
        text = response.read().decode()
    finally:
        connection.close()
    parsed = json.loads(text) if "json" in response.headers["content-type"] else None
    return SimpleNamespace(status=response.status, headers=response.headers, text=text, json=parsed)


def request(dialect, prompt=LYON, then=(), *, model=None, stream=False, **fields):
    """The path and the body. A field set to None is left out."""
    model, history = f"sim-{model or dialect}", [user(dialect, prompt), *then]
    common = {"model": model, "stream": stream}
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    path, body = {
        CHAT: ("/v1/chat/completions", {**common, "messages": history}),
        RESPONSES: ("/v1/responses", {**common, "input": history}),
        CLAUDE: ("/v1/messages", {**common, "messages": history, "max_tokens": 2048}),
        GEMINI: (f"/v1beta/models/{model}:{method}", {"contents": history}),
        INTERACTIONS: ("/v1/interactions", {**common, "input": history}),
    }[dialect]
    body = {**body, "tools": declare(dialect, {"get_weather": WEATHER}), **fields}
    return path, {key: value for key, value in body.items() if value is not None}


def ask(sim, *args, headers=VERSION, **fields):
    """The response, with the decision behind it and its calls as (name, arguments)."""
    response = post(sim.url, *request(*args, **fields), headers)
    response.action = sim.requests[-1].action
    response.calls = [(made.name, made.arguments) for made in getattr(response.action, "calls", ())]
    return response


def answered(dialect, first, value=None):
    """The history that follows a reply with one call."""
    return [*replayed(dialect, first.json), result(dialect, first.action.calls[0].id, value)]


def calls_of(response):
    return [(name, json.loads(arguments)) for name, arguments in response.calls]


def assert_refused(response, words):
    assert response.status == 400
    assert words in response.json.get("error", response.json)["message"]
