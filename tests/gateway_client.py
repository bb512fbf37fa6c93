"""A plain HTTP client for the gateway, which sends exactly what a test gives it."""

import json
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit

WEATHER = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}},
    "required": ["city"],
}


def tool(name="get_weather", parameters=WEATHER, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def user(text):
    return {"role": "user", "content": text}


def wish(name="get_weather", **values):
    """A prompt from which a simulated model makes this call."""
    lines = [f"- {key}: {json.dumps(value)}" for key, value in values.items()]
    return "\n".join([f"Please go ahead with `{name}`, using exactly these values:", *lines])


LYON = user(wish(city="Lyon"))


@dataclass
class Response:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def dropped(self):
        return json.loads(self.headers.get("x-toolmatrix-dropped", "[]"))

    @property
    def finish(self):
        return self.json["choices"][0]["finish_reason"]

    @property
    def message(self):
        """Only the standard fields."""
        message = self.json["choices"][0]["message"]
        return {key: message[key] for key in ("role", "content", "tool_calls") if key in message}

    @property
    def calls(self):
        return [call["function"] for call in self.message.get("tool_calls", [])]

    def answered(self, result="sunny"):
        """The turn, and a result for each of its calls."""
        ids = [call["id"] for call in self.message.get("tool_calls", [])]
        results = [
            {"role": "tool", "tool_call_id": id_, "content": f"{result} {n}"} for n, id_ in enumerate(ids)
        ]
        return [self.message, *results]


class Client:
    def __init__(self, gateway, log):
        self.gateway, self.log = gateway, log

    def send(self, method, path, data=None, key=None, headers=None):
        connection = HTTPConnection(urlsplit(self.gateway.url).netloc, timeout=60)
        headers = {"authorization": f"Bearer {key or self.gateway.key}"} if headers is None else headers
        try:
            connection.request(method, f"/v1{path}", data, headers)
            got = connection.getresponse()
            return Response(got.status, {k.lower(): v for k, v in got.getheaders()}, got.read().decode())
        finally:
            connection.close()

    def ask(self, model, messages=(LYON,), *, key=None, **fields):
        body = {"model": model, "messages": messages, "tools": [tool()]} | fields
        return self.send("POST", "/chat/completions", json.dumps(body).encode(), key)
