"""A bare client of `ctrun mcp`, which shows exactly what goes over the wire."""

import itertools
import json
import queue
import threading

STATELESS = "2026-07-28"
HANDSHAKE = "2025-11-25"
YES = {"action": "accept", "content": {"approve": True}}


class Server:
    def __init__(self, ctrun, *words, version=HANDSHAKE, capabilities=None):
        self.process = ctrun.spawn("mcp", *words)
        self.lines = queue.Queue()
        self.reader = threading.Thread(target=self.read_all, daemon=True)
        self.reader.start()
        self.ids = itertools.count(1)
        self.meta = {}
        if version == STATELESS:
            self.meta["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientCapabilities": capabilities or {},
            }
        else:
            self.greeting = self.request(
                "initialize", protocolVersion=version, capabilities=capabilities or {}
            )["result"]
            self.send(method="notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        assert self.process.wait(30) == 0, self.process.stderr.read()
        self.reader.join()

    def read_all(self):
        for line in self.process.stdout:
            self.lines.put(line)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def receive(self):
        return json.loads(self.lines.get(timeout=90))

    def start(self, method, **params):
        number = next(self.ids)
        self.send(id=number, method=method, params=params | self.meta)
        return number

    def request(self, method, **params):
        number = self.start(method, **params)
        response = self.receive()
        assert response["id"] == number, response
        return response

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}

    def call(self, name, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)["result"]

    def ok(self, name, **arguments):
        """The structured result of a call that must succeed."""
        result = self.call(name, **arguments)
        assert not result["isError"], result
        return result["structuredContent"]

    def refusal(self, name, **arguments):
        """The text of a call that must fail."""
        result = self.call(name, **arguments)
        assert result["isError"], result
        return text_of(result)


def text_of(result):
    return result["content"][0]["text"]
