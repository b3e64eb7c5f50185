"""A sandbox for Inspect: `Task(sandbox="ctrun")`, or `("ctrun", PROFILE)`."""

from collections.abc import Iterator
from contextlib import contextmanager
from secrets import token_hex
from typing import Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from . import AsyncClient, AsyncSession, CtrunError, Result

_PREFIX = "inspect-"

# Inspect shows these to the model as a tool's error, where any other exception ends the sample.
_EXCEPTIONS: dict[str, type[Exception]] = {
    "not_found": FileNotFoundError,
    "is_directory": IsADirectoryError,
    "permission_denied": PermissionError,
    "denied": PermissionError,
    "sandbox_lost": SandboxUnavailableError,
    "sandbox_busy": SandboxUnavailableError,
    "session_lost": SandboxUnavailableError,
}


@sandboxenv(name="ctrun")
class CtrunSandboxEnvironment(SandboxEnvironment):
    """One session for each sample."""

    def __init__(self, session: AsyncSession) -> None:
        super().__init__()
        self.session = session

    @classmethod
    def default_concurrency(cls) -> int:
        # Well under `session.max`, past which a sample would lose its background processes.
        return 16

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if not isinstance(config, str | None):
            raise TypeError("the configuration of a ctrun sandbox is a profile's name or file")
        session = AsyncClient().session(_PREFIX + token_hex(12), profile=config)
        try:
            # A wrong profile or a missing image is then the eval's error, not the model's.
            await session.run(["true"])
        except BaseException:
            await session.remove()
            raise
        return {"default": cls(session)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls).session.remove()

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        client = AsyncClient()
        for found in await client.sessions():
            if found.name.startswith(_PREFIX) and id in (None, found.name):
                await client.session(found.name).remove()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        with _as(user):
            result = await self.session.run(cmd, stdin=input, cwd=cwd, env=env, timeout=timeout)
        if result.status == "timeout":
            message = "; ".join(result.notices)
            raise SandboxTimeoutError(message, result.stdout + result.stderr, reason="command")
        _check_size(result)
        if result.exit_code == 126 and result.stderr == f"ctrun: {cmd[0]}: Permission denied\n":
            raise PermissionError(result.stderr.strip())
        stderr = result.stderr + "".join(f"ctrun: {line}\n" for line in result.notices)
        return ExecResult(result.ok, result.returncode, result.stdout, stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with _as(user):
            await self.session.write_file(file, contents)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        limits = SandboxEnvironmentLimits
        try:
            with _as(user):
                content = await self.session.read_file(file, limits.MAX_READ_FILE_SIZE)
        except CtrunError as error:
            if error.code == "too_large":
                raise OutputLimitExceededError(limits.MAX_READ_FILE_SIZE_STR, None) from error
            raise
        return content.decode() if text else content


@contextmanager
def _as(user: str | None) -> Iterator[None]:
    """Makes a call as that user, with its errors as Inspect knows them."""
    if user not in (None, "sandbox"):
        raise SandboxUserUnsupportedError(f"ctrun runs everything as sandbox, never as {user}")
    try:
        yield
    except CtrunError as error:
        if error.code in _EXCEPTIONS:
            raise _EXCEPTIONS[error.code](error.message) from error
        raise


def _check_size(result: Result) -> None:
    limits = SandboxEnvironmentLimits
    if result.truncated or result.status == "output_limit":
        limit = "the ctrun profile (limits.capture)"
    elif max(result.raw["stdout_bytes"], result.raw["stderr_bytes"]) > limits.MAX_EXEC_OUTPUT_SIZE:
        limit = limits.MAX_EXEC_OUTPUT_SIZE_STR
    else:
        return
    raise OutputLimitExceededError(limit, result.stdout + result.stderr)
