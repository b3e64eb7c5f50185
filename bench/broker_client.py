"""The least that speaks the broker's protocol: the baseline for what a front end adds to a call."""

import json
import os
import socket
import struct
from pathlib import Path
from typing import Any

from measure import CTRUN, output_of

HEADER = struct.Struct(">III")
# From src/wire/frame.h.
CODE, REQUEST, RESULT = 8, 9, 14


class Broker:
    """One connection to the broker of $CTRUN_HOME, which is started if need be."""

    def __init__(self) -> None:
        home = Path(os.environ["CTRUN_HOME"])
        output_of(CTRUN, "run", "true")
        (address,) = (home / "run").glob("*.sock")
        self.config = str(home / "config")
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(address))
        self.reader = self.socket.makefile("rb")
        self.channel = 0

    def frame(self, kind: int, payload: bytes) -> bytes:
        return HEADER.pack(kind, self.channel, len(payload)) + payload

    def run(self, code: str = "", **keys: object) -> Any:
        """The result of a `run` with these keys of docs/protocol.md, and no files or stdin."""
        self.channel += 1
        request = json.dumps({"op": "run", "config": self.config, **keys})
        source = self.frame(CODE, code.encode()) if code else b""
        self.socket.sendall(source + self.frame(REQUEST, request.encode()))
        while True:
            kind, _, size = HEADER.unpack(self.reader.read(HEADER.size))
            payload = self.reader.read(size)
            if kind == RESULT:
                return json.loads(payload)

    def close(self) -> None:
        self.reader.close()
        self.socket.close()
