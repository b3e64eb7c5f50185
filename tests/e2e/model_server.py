"""A model's endpoint on loopback that plays a script, in the dialect of the path it is asked on."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"
# Whatever keys and endpoints the person who runs the tests has.
NO_ACCOUNT = {
    f"{api}_{name}": "" for api in ("OPENAI", "ANTHROPIC") for name in ("API_KEY", "BASE_URL")
}
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 200


@dataclass
class Say:
    """A reply, with calls as (tool, arguments)."""

    text: str = ""
    calls: list = field(default_factory=list)
    cut: bool = False

    def openai(self, model, turn):
        message = {"role": "assistant", "content": self.text or None, "refusal": None}
        if self.calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{turn}_{i}",
                    "type": "function",
                    "function": {"name": name, "arguments": as_text(arguments)},
                }
                for i, (name, arguments) in enumerate(self.calls)
            ]
        reason = "length" if self.cut else "tool_calls" if self.calls else "stop"
        return {
            "id": f"chatcmpl-{turn}",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def anthropic(self, model, turn):
        text = [{"type": "text", "text": self.text}] if self.text else []
        calls = [
            {"type": "tool_use", "id": f"call_{turn}_{i}", "name": name, "input": arguments}
            for i, (name, arguments) in enumerate(self.calls)
        ]
        return {
            "id": f"msg_{turn}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": text + calls,
            "stop_reason": "max_tokens" if self.cut else "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }


@dataclass
class Fail:
    status: int
    message: str = "it went wrong"
    headers: dict = field(default_factory=dict)

    def openai(self, model, turn):
        return {"error": {"message": self.message, "type": "api_error", "code": None}}

    def anthropic(self, model, turn):
        return {"type": "error", "error": {"type": "api_error", "message": self.message}}


@dataclass
class Raw:
    body: bytes


class Hang:
    """Never answers."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        turn = len(self.server.requests)
        self.server.requests.append(Request(self.path, headers, body))
        script = self.server.script
        step = script[turn] if turn < len(script) else Fail(418, "the script is over")
        if isinstance(step, Hang):
            self.rfile.read()
            return
        api = "anthropic" if self.path == "/v1/messages" else "openai"
        if isinstance(step, Raw):
            content = step.body
        else:
            content = json.dumps(getattr(step, api)(body["model"], turn)).encode()
        self.send_response(getattr(step, "status", 200))
        own = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (own | getattr(step, "headers", {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests = script, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, api="openai"):
        return f"http://127.0.0.1:{self.server_port}" + ("/v1" if api == "openai" else "")

    def command(self, api="openai"):
        """The words that aim `ctrun agent` at this server."""
        return ["agent", "--api", api, "--base-url", self.url(api), "-m", "big"]

    def heard(self, turn):
        """The last message of a request, as text to search."""
        return json.dumps(self.requests[turn].body["messages"][-1])
