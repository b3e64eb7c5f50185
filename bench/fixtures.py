"""Servers on loopback for the cases that use the network or a package."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import CTRUN, IMAGE, ROOT, output_of

sys.path.append(str(ROOT / "tests/e2e"))
from package_index import wheel_of

MODULES = {f"sample/part{n}.py": f"def value():\n    return {n}\n" * 50 for n in range(10)}
FILES = MODULES | {"sample/__init__.py": "".join(f"from . import part{n}\n" for n in range(10))}
WHEEL = "sample-1.0-py3-none-any.whl"
USE_PACKAGE = "import sample; print(6 * sample.part7.value())"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object, **__: object) -> None:
        pass


class Zeros(Quiet):
    def do_GET(self) -> None:
        size, piece = int(self.path[1:]), bytes(10**6)
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % size
        )
        for sent in range(0, size, len(piece)):
            self.wfile.write(piece[: size - sent])


@contextmanager
def serving(handler: Callable[..., BaseHTTPRequestHandler]) -> Iterator[str]:
    """Yields the host and port."""
    with ThreadingHTTPServer(("127.0.0.2", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.2:{server.server_port}"
        finally:
            server.shutdown()


download_server = partial(serving, Zeros)


def download(host: str, size: int) -> list[str]:
    """A command that fetches `size` bytes from a `download_server`, and prints how many came."""
    return ["curl", "-so", "/dev/null", "-w", "%{size_download}", f"http://{host}/{size}"]


@contextmanager
def sample_package(home: Path) -> Iterator[str]:
    """Offers the package `sample` to --with, and yields an image that has it already."""
    shelf = home / "shelf"
    shelf.mkdir()
    (shelf / WHEEL).write_bytes(wheel_of("sample", FILES))
    (shelf / "Dockerfile").write_text(
        f"FROM {IMAGE}\nCOPY {WHEEL} /\nRUN pip install --no-index /{WHEEL}\n"
    )
    image = output_of("docker", "build", "--quiet", "--network=none", shelf)
    try:
        with serving(partial(Quiet, directory=str(shelf))) as host:
            os.environ.update(
                PIP_NO_INDEX="1", PIP_FIND_LINKS=f"http://{host}/", PIP_TRUSTED_HOST=host
            )
            yield image
    finally:
        output_of(CTRUN, "stop")
        output_of(CTRUN, "package", "prune")
        output_of("docker", "rmi", image)
