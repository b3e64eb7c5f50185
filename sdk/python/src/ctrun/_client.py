"""The blocking interface, which holds the logic of the asynchronous one too."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ._command import Command
from ._results import CtrunError, Json, Result, SessionInfo
from ._transport import Options, SandboxOptions, Transport, as_bytes

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Runner:
    """What a client and a session both do."""

    def __init__(self, transport: Transport, fixed: Json) -> None:
        self._transport = transport
        self._fixed = fixed

    def exec(self, code: str, args: Sequence[str] = (), **options: Unpack[Options]) -> Result:
        """Runs source code, which is Python unless `lang` says otherwise."""
        return self._perform({"code": code, "args": _words("args", args)}, options)

    def run(self, command: Sequence[str], **options: Unpack[Options]) -> Result:
        """Runs a program of the image with these arguments, through no shell."""
        return self._perform({"command": _words("command", command)}, options)

    def _perform(self, job: Json, options: Options) -> Result:
        job = {**self._fixed, **_given(options, Options), **job}
        for key in job.keys() & {"packages", "allow_hosts"}:
            job[key] = _words(key, job[key])
        for name in job.get("files", ()):
            if name.startswith("/") or ".." in name.split("/"):
                raise CtrunError("usage", f"files: {name!r} must be relative to /work, with no ..")
        return Result.from_json(self._transport.perform(job))


class Client(Runner):
    """Gives each call a fresh sandbox. Threads may share one."""

    def __init__(self, transport: Transport | None = None) -> None:
        super().__init__(transport or Command(), {})

    def session(self, name: str | None = None, **options: Unpack[SandboxOptions]) -> Session:
        """A sandbox that lasts, made by its first call. Without a name it is temporary."""
        return Session(self._transport, name, _given(options, SandboxOptions))

    def sessions(self) -> list[SessionInfo]:
        return [SessionInfo.from_json(row) for row in self._transport.sessions()]

    def close(self) -> None:
        """Closes idle connections. Sessions stay."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Session(Runner):
    """A sandbox whose files last from call to call. Calls may overlap."""

    def __init__(self, transport: Transport, name: str | None, options: Json) -> None:
        self.name = f"sdk-{os.urandom(12).hex()}" if name is None else name
        self._temporary = name is None
        self._options = options
        super().__init__(transport, {**options, "session": self.name})

    def repl(self, code: str, **options: Unpack[Options]) -> Result:
        """Runs a cell among the variables of earlier ones; `value` is its last expression."""
        return self._perform({"code": code, "args": [], "repl": True}, options)

    def write_file(self, path: str, content: str | bytes) -> None:
        """Writes a file whole or not at all, with its folders. A path is relative to /work."""
        self._transport.put(self.name, path, as_bytes(content), self._options)

    def read_file(self, path: str, max_bytes: int | None = None) -> bytes:
        """Past `max_bytes` it stops reading, with the error `too_large`."""
        return self._transport.get(self.name, path, max_bytes)

    def remove(self) -> None:
        """Ends the session's programs and deletes its files, if it exists."""
        try:
            self._transport.remove(self.name)
        except CtrunError as error:
            if error.code != "not_found":
                raise

    def close(self) -> None:
        """Removes a temporary session. A named one stays."""
        if self._temporary:
            self.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _given(options: Mapping[str, object], known: type) -> Json:
    """A misspelt limit must not be dropped in silence."""
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"no option {min(unknown)!r}; there are {', '.join(known.__annotations__)}")
    return {key: value for key, value in options.items() if value is not None}


def _words(name: str, words: Sequence[str]) -> list[str]:
    if isinstance(words, str):
        raise TypeError(f"{name} must be a list of strings, not one string")
    return list(words)
