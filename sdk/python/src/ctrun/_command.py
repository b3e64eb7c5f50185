"""Calls made by running the `ctrun` command."""

import errno
import fcntl
import json
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from ._cancel import stopped_by
from ._results import CtrunError, Json, checked
from ._transport import as_bytes, read_at_most

_FLAGS = "session profile image memory cpus pids disk lang cwd timeout".split()
_LIST_FLAGS = {"packages": "with", "allow_hosts": "allow-host"}


class Command:
    """Runs `program` once for each call, in `environ` or else this process's environment."""

    def __init__(
        self, program: str | os.PathLike[str] = "ctrun", environ: Mapping[str, str] | None = None
    ) -> None:
        found = shutil.which(program, path=(environ or os.environ).get("PATH"))
        # The wheel puts ctrun in its virtual environment, which need not be on PATH.
        found = found or shutil.which(program, path=sysconfig.get_path("scripts"))
        if not found:
            raise CtrunError("unreachable", f"cannot find {program}; install it, or give its path")
        self._program = os.path.abspath(found)
        self._environ = environ

    def perform(self, job: Json) -> Json:
        flags, stdin = _flags(job), as_bytes(job.get("stdin", b""))
        with ExitStack() as held:
            # Neither a command line nor ctrun's own environment is a place for code or its
            # variables: anyone can read the one, and LD_PRELOAD or DOCKER_HOST steer the other.
            fds = []
            if "command" in job:
                verb, operands = "run", job["command"]
            else:
                fds.append(_memory_file(held, job["code"].encode()))
                verb, operands = "exec", [f"/dev/fd/{fds[-1]}", *job["args"]]
            if job.get("env"):
                fds.append(_memory_file(held, _variables(job["env"])))
                flags.append(f"--env0=/dev/fd/{fds[-1]}")
            if job.get("files"):
                flags.append(f"--file={_folder_of(held, job['files'])}:.")
            words = [verb, "--json", *flags, "--", *operands]
            return cast(Json, _answer(*self._spawn(words, stdin, fds)))

    def put(self, session: str, path: str, content: bytes, options: Json) -> None:
        words = ["session", "put", "--json", *_flags(options), "--", session, "-", path]
        _answer(*self._spawn(words, content))

    def get(self, session: str, path: str, max_bytes: int | None) -> bytes:
        words = ["session", "get", "--json", "--", session, path, "-"]
        content, remarks = self._spawn(words, max_bytes=max_bytes)
        _answer(remarks.rstrip().rpartition(b"\n")[2], remarks)
        return content

    def sessions(self) -> list[Json]:
        return cast(list[Json], _answer(*self._spawn(["session", "ls", "--json"])))

    def remove(self, session: str) -> None:
        _answer(*self._spawn(["session", "rm", "--json", "--", session]))

    def close(self) -> None:
        """Nothing is held between calls."""

    def _spawn(
        self,
        words: list[str],
        stdin: bytes = b"",
        fds: Sequence[int] = (),
        max_bytes: int | None = None,
    ) -> tuple[bytes, bytes]:
        """Returns stdout and stderr. Only one stream is a pipe, so one plain read relays all."""
        with ExitStack() as held:
            source, remarks = _memory_file(held, stdin), _memory_file(held, b"")
            lifeline, our_end = os.pipe()
            held.callback(os.close, lifeline)
            held.callback(os.close, our_end)
            with self._start(words, source, remarks, [lifeline, *fds]) as process:
                try:
                    # If this process dies, the pipe closes, and the kernel's SIGIO ends ctrun.
                    fcntl.fcntl(lifeline, fcntl.F_SETOWN, process.pid)
                    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
                    with stopped_by(process.terminate):
                        output = read_at_most(cast(BufferedReader, process.stdout), max_bytes)
                except BaseException:
                    process.terminate()
                    raise
            return output, os.pread(remarks, os.fstat(remarks).st_size, 0)

    def _start(
        self, words: list[str], stdin: int, stderr: int, fds: list[int]
    ) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [self._program, *words],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                pass_fds=fds,
                env=self._environ,
            )
        except ValueError as error:
            raise CtrunError("usage", f"an argument cannot be passed: {error}") from error
        except OSError as error:
            if error.errno == errno.E2BIG:
                message = "too much for a command line; pass the bulk as a file"
                raise CtrunError("too_large", message) from error
            raise CtrunError("unreachable", f"cannot start ctrun: {error}") from error


def _flags(job: Json) -> list[str]:
    flags = [f"--{name}={job[name]}" for name in _FLAGS if name in job]
    flags += [f"--{flag}={item}" for key, flag in _LIST_FLAGS.items() for item in job.get(key, ())]
    return [*flags, "--repl"] if job.get("repl") else flags


def _variables(env: Mapping[str, str]) -> bytes:
    for name, value in env.items():
        if "=" in name or "\0" in name + value:
            raise CtrunError("usage", f"variable {name!r} has = in its name, or holds a NUL")
    return "".join(f"{name}={value}\0" for name, value in env.items()).encode()


def _memory_file(held: ExitStack, content: bytes) -> int:
    fd = os.memfd_create("ctrun")
    held.callback(os.close, fd)
    view, written = memoryview(content), 0
    while written < len(content):
        written += os.pwrite(fd, view[written:], written)
    return fd


def _folder_of(held: ExitStack, files: Mapping[str, str | bytes]) -> str:
    """The client has made sure that no name leads out of the folder."""
    folder = held.enter_context(TemporaryDirectory(prefix="ctrun-files-"))
    for name, content in files.items():
        path = Path(folder, name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(content))
        except (OSError, ValueError) as error:
            raise CtrunError("usage", f"cannot make the file {name!r}: {error}") from error
    return folder


def _answer(text: bytes, remarks: bytes) -> Any:
    try:
        answer = json.loads(text)
    except ValueError:
        said = remarks.decode(errors="replace").strip() or "it may have been killed"
        raise CtrunError("protocol", f"ctrun gave no result: {said}") from None
    return checked(answer) if isinstance(answer, dict) else answer
