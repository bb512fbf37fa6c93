"""A loopback server that answers with given bodies, for replies that no simulated model would send."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import toolmatrix as tm

ROOT = Path(__file__).parent.parent
TOOLS = tm.load_tools(ROOT / "data/tools.json")
TICKET = {"order_id": 42, "priority": "high", "summary": "The mug came broken."}
QUICK = tm.Limits(backoff=0.001)

_ids = count()


@dataclass
class Answer:
    body: str
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    stall: float = 0  # seconds of silence after the body, in a reply that never ends


def chat(text=None, *calls, finish=None, **extra):
    """A Chat Completions reply. A call is (name, arguments), or (name, arguments, id)."""
    message = {"role": "assistant", "content": text, **extra}
    if calls:
        message["tool_calls"] = [call(*each) for each in calls]
    choice = {"index": 0, "message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return Answer(json.dumps({"model": "canned", "choices": [choice], "usage": usage}))


def call(name, arguments, call_id=None):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {
        "id": call_id or f"call_{next(_ids)}",
        "type": "function",
        "function": {"name": name, "arguments": text},
    }


def error(status, message="It failed.", code=None, **headers):
    body = json.dumps({"error": {"message": message, "code": code}})
    return Answer(body, status, headers={name.replace("_", "-"): value for name, value in headers.items()})


def bug_reports(*kinds):
    lines = (ROOT / "tests/fixtures/bug_reports.jsonl").read_text(encoding="utf-8").splitlines()
    return {case["id"]: case for case in map(json.loads, lines) if case["kind"] in kinds}


def recording(log, tools=TOOLS):
    """Handlers that only note how they were called."""

    def handler(name):
        def handle(**arguments):
            log.append((name, arguments))
            return {"done": len(log)}

        return handle

    return {tool.name: handler(tool.name) for tool in tools}


def results_in(request):
    return [json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool"]


class Canned(ThreadingHTTPServer):
    """Gives its answers in order, then the last one for ever. One may be a function of the request."""

    request_queue_size = 128

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.requests, self.headers, self.peers = list(answers), [], [], set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def model(self, alias="canned", dialect="openai-chat", **fields):
        return tm.Model(alias, dialect, alias, self.url, **fields)

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that hang up are part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(request)
        server.headers.append(
            {name.lower(): value for name, value in self.headers.items()} | {"path": self.path}
        )
        server.peers.add(self.client_address)
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        answer = answer(request) if callable(answer) else answer
        body = answer.body.encode()
        self.send_response(answer.status)
        length = len(body) + bool(answer.stall)
        for name, value in {
            "content-type": answer.content_type,
            "content-length": length,
            **answer.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        time.sleep(answer.stall)

    def log_message(self, *arguments):
        pass
