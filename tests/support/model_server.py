"""A scripted model on loopback, so that real agent CLIs and SDKs can be run with no model API.

It speaks Anthropic Messages, OpenAI Responses and OpenAI chat completions, streamed or not:

    with ModelServer([{"shell": "touch ok"}, {"text": "Done."}]) as model:
        ...  # aim something at model.url, then read model.requests

Each request takes the next step, and the last step repeats for ever:

    {"text": "done"}                                   a final answer
    {"shell": "echo hi > f"}                           a call to whichever shell tool the CLI offers
    {"write": "f.txt", "content": "hi"}                a call to the CLI's file-writing tool
    {"tool": "Name", "input": {...}}                   a call to any tool
    {"status": 429, "error": {...}, "headers": {...}}  an HTTP error
    {"stream_error": {...}}                            HTTP 200, then an error event
    {"drop": True}                                     HTTP 200, and a stream that is cut short
    {"from": function}                                 the step that `function(request)` returns

Any step may add "times": N, "delay": seconds, "usage": [input, output] or "stop": "max_tokens". Steps with
"when": TEXT form a sequence of their own, which answers the requests that contain TEXT (a judge's, say).
"""

import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_dialects import APIS, chat, offered_tools, tool_call

USAGE = (1000, 100)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    step: dict

    @property
    def tools(self):
        return offered_tools(self.body)

    @property
    def text(self):
        """Every string in the request, unescaped."""
        return "\n".join(_strings(self.body))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, payload, headers=None, content_type="application/json"):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        for key, value in {"content-type": content_type, "content-length": len(data), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        self.reply(404, {"error": {"type": "not_found_error", "message": "not scripted"}})

    def do_HEAD(self):
        self.do_GET()

    def read_body(self):
        return self.rfile.read(int(self.headers.get("content-length") or 0))

    def do_POST(self):
        raw, path = self.read_body(), self.path.split("?")[0]
        build = next((build for suffix, build in APIS.items() if path.endswith(suffix)), None)
        if path.endswith("/count_tokens"):
            self.reply(200, {"input_tokens": len(raw) // 4})
        elif build is None:
            self.do_GET()
        else:
            body = json.loads(raw)
            self.answer(self.server.take_step(self.path, self.headers, body), body, build)

    def answer(self, step, body, build):
        broken = "stream_error" in step or step.get("drop")
        if "status" in step or (broken and not body.get("stream")):  # a client may fall back to a plain request
            error = step.get("error") or step.get("stream_error") or {"type": "api_error", "message": "scripted"}
            self.reply(step.get("status", 500), {"type": "error", "error": error}, step.get("headers"))
            return
        whole, events = build(step, body, tool_call(step, body, build.__name__), *step.get("usage", USAGE))
        if not body.get("stream"):
            self.reply(200, whole, step.get("headers"))
            return
        frames = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        frames += ["data: [DONE]\n\n"] if build is chat else []
        stream = "".join(frames[:1] if step.get("drop") else frames)
        self.reply(200, stream.encode(), step.get("headers"), "text/event-stream")


class ModelServer(ThreadingHTTPServer):
    def __init__(self, steps=(), handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self.script(*steps)

    def script(self, *steps):
        """Replaces the steps that are left."""
        sequences = {}
        for step in steps:
            sequences.setdefault(step.get("when", ""), []).extend([step] * step.get("times", 1))
        rest = sequences.pop("", [{"text": "ok"}])
        self._sequences = {**sequences, "": rest}

    def take_step(self, path, headers, body):
        request = Request(path, {key.lower(): value for key, value in headers.items()}, body, {})
        text = request.text
        with self._lock:
            steps = next(steps for when, steps in self._sequences.items() if when in text)
            request.step = steps.pop(0) if len(steps) > 1 else steps[0]
            self.requests.append(request)
        self._closing.wait(request.step.get("delay", 0))
        return request.step["from"](request) if "from" in request.step else request.step

    def answered(self, when=""):
        """The requests that the sequence with this "when" answered; by default, the main one."""
        return [request for request in self.requests if request.step.get("when", "") == when]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a CLI that was stopped in mid-request
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.shutdown()
        self.server_close()
