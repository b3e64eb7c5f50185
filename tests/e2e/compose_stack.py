"""Brings up compose/ as a project of its own, and uses it as docs/serve.md says."""

import contextlib
import os
import secrets
import socket
import subprocess

from harness import ROOT, container_exists, wait_until
from serve_client import Tenant


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Stack:
    def __init__(self, **variables):
        self.project = f"ctrun-test-{secrets.token_hex(6)}"
        self.port = free_port()
        self.env = {**os.environ, "CTRUN_PORT": str(self.port), **variables}

    def __call__(self, *words):
        file = ROOT / "compose/compose.yaml"
        command = ["docker-compose", "-p", self.project, "-f", file, *words]
        return subprocess.run(
            command, env=self.env, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def is_healthy(self):
        with contextlib.suppress(OSError):
            return Tenant(self.port, "").call("GET", "/v1/health").status == 200

    def up(self):
        self("up", "--detach", "--no-build")
        wait_until(self.is_healthy)


def check_a_session_outlives_its_service(stack):
    try:
        stack.up()
        token = stack("exec", "-T", "ctrun", "ctrun", "serve", "token", "add", "acme").strip()
        acme = Tenant(stack.port, token)
        assert acme.exec(code="print(6 * 7)").json["stdout"] == "42\n"
        assert acme.put("report", "data.bin", bytes(range(256))).status == 204
        assert acme.sh("ls -A /var/run/ | grep -c docker || true", session="report") == "0\n"
        sandbox = acme.sessions()["report"]["sandbox_id"]

        stack("down")
        assert not container_exists(sandbox)
        stack.up()

        assert acme.sessions()["report"]["state"] == "saved"
        assert acme.get("report", "data.bin").body == bytes(range(256))
    finally:
        stack("down", "--volumes")
