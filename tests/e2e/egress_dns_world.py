"""Asks the proxy for hosts by name, and prints what became of each and what DNS was asked.

It must run in network and mount namespaces of its own, where it is the only name server."""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

from egress_driver import Proxy
from egress_mocks import Mock

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
TYPE_A = b"\0\1"


def serve_names(server, answers, asked):
    """Each question for a name's IPv4 addresses takes the next of its answers."""
    while True:
        query, client = server.recvfrom(512)
        end = query.index(0, 12)
        name = query[13 : 13 + query[12]].decode()
        addresses = []
        if query[end + 1 : end + 3] == TYPE_A:
            asked.append(name)
            addresses = answers[name].pop(0)
        records = [
            b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 0, 4) + socket.inet_aton(address)
            for address in addresses
        ]
        head = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
        server.sendto(head + query[12 : end + 5] + b"".join(records), client)


def main(folder):
    settings = Path(folder, "resolv.conf")
    settings.write_text("nameserver 127.0.0.1\n")
    subprocess.run(["mount", "--bind", settings, "/etc/resolv.conf"], check=True)
    server = socket.socket(type=socket.SOCK_DGRAM)
    fcntl.ioctl(server, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", IFF_UP))
    server.bind(("127.0.0.1", 53))

    asked = []
    answers = {
        "changing": [["127.0.0.2"], ["127.0.0.3"]],
        "mixed": [["127.0.0.3", "127.0.0.4", "127.0.0.2"]],
    }
    threading.Thread(target=serve_names, args=(server, answers, asked), daemon=True).start()
    with Proxy() as proxy, Mock() as web:
        allow = (f"*.listed.test:{web.port}", web.host, f"127.0.0.4:{web.port}")
        statuses = [
            proxy.connect(*allow).ask(f"http://{name}.test:{web.port}/").status
            for name in ("changing.listed", "changing.listed", "mixed.listed", "unlisted")
        ]
    print(json.dumps({"statuses": statuses, "asked": asked}))


if __name__ == "__main__":
    main(sys.argv[1])
