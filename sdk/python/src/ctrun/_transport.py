"""What a client needs of a way to ctrun, and what both ways share."""

from collections.abc import Mapping, Sequence
from io import BufferedIOBase
from typing import Protocol, TypedDict

from ._results import CtrunError, Json


class SandboxOptions(TypedDict, total=False):
    """What shapes a sandbox. Each is the flag of the same name; sizes are text, such as "256m"."""

    profile: str | None
    image: str | None
    memory: str | None
    cpus: float | None
    pids: int | None
    disk: str | None


class Options(SandboxOptions, total=False):
    """What one call may set. None is the same as leaving it out."""

    lang: str | None
    stdin: str | bytes | None
    env: Mapping[str, str] | None
    files: Mapping[str, str | bytes] | None
    cwd: str | None
    timeout: float | None
    packages: Sequence[str] | None
    allow_hosts: Sequence[str] | None


class Transport(Protocol):
    """Every method blocks, may be called from any thread, and raises CtrunError."""

    def perform(self, job: Json) -> Json:
        """The job has `Options`, `code` or `command`, and perhaps `args`, `session` and `repl`."""

    def put(self, session: str, path: str, content: bytes, options: Json) -> None: ...

    def get(self, session: str, path: str, max_bytes: int | None) -> bytes: ...

    def sessions(self) -> list[Json]: ...

    def remove(self, session: str) -> None: ...

    def close(self) -> None: ...


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def read_at_most(stream: BufferedIOBase, max_bytes: int | None) -> bytes:
    content = stream.read() if max_bytes is None else stream.read(max_bytes + 1)
    if max_bytes is not None and len(content) > max_bytes:
        raise CtrunError("too_large", f"the file has more than {max_bytes} bytes; raise max_bytes")
    return content
