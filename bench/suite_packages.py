"""Packages"""

import os
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import CAPS, CTRUN, IMAGE, Row, Settings, command, in_turns, output_of, slowdown_row

sys.path.append(str(Path(__file__).parents[1] / "tests/e2e"))
from package_index import wheel_of

MODULES = {f"sample/part{n}.py": f"def value():\n    return {n}\n" * 50 for n in range(10)}
FILES = MODULES | {"sample/__init__.py": "".join(f"from . import part{n}\n" for n in range(10))}
WHEEL = "sample-1.0-py3-none-any.whl"


def cached(settings: Settings, home: Path) -> Iterator[Row]:
    shelf = home / "shelf"
    shelf.mkdir()
    (shelf / WHEEL).write_bytes(wheel_of("sample", FILES))
    (shelf / "Dockerfile").write_text(
        f"FROM {IMAGE}\nCOPY {WHEEL} /\nRUN pip install --no-index /{WHEEL}\n"
    )
    image = output_of("docker", "build", "--quiet", "--network=none", shelf)

    handler = partial(SimpleHTTPRequestHandler, directory=str(shelf))
    with ThreadingHTTPServer(("127.0.0.2", 0), handler) as index:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        host = f"127.0.0.2:{index.server_port}"
        os.environ.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=f"http://{host}/", PIP_TRUSTED_HOST=host)
        ways = [[*CAPS, "--with", "sample"], [*CAPS, "--image", image]]
        for flags in ways:
            output_of(CTRUN, "warm", *flags)
        index.shutdown()

    code = "import sample; print(sample.part7.value())"
    actions = [command([CTRUN, "exec", *flags, "-c", code], b"7\n") for flags in ways]
    mounted, built_in = in_turns(actions, settings.samples // 2, pause=0.5)
    output_of(CTRUN, "stop")
    output_of(CTRUN, "package", "prune")
    output_of("docker", "rmi", image)
    yield slowdown_row(
        "A run with a cached `--with`", mounted, "an image that has it", built_in, 1.1
    )


CASES = [cached]
