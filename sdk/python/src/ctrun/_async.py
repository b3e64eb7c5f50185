"""The interface for asyncio: each method is the blocking one, on a thread that can be stopped."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

from . import _cancel
from ._client import Client, Session
from ._transport import SandboxOptions, Transport

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

P = ParamSpec("P")
T = TypeVar("T")
Blocking = TypeVar("Blocking")
Wrapped = TypeVar("Wrapped", covariant=True)


@cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """The loop's own are a handful, which a few long runs would use up. A fork inherits none."""
    return ThreadPoolExecutor(sys.maxsize, thread_name_prefix="ctrun")


def _start(call: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.wrap_future(_threads(os.getpid()).submit(call))


async def in_thread(call: Callable[[], T]) -> T:
    """Awaits a function that makes blocking calls of this package, and cancels them with it."""
    cancellation, context = _cancel.Cancellation(), Context()
    context.run(_cancel.current.set, cancellation)
    work = _start(partial(context.run, call))
    try:
        await asyncio.wait([work])
    except BaseException:
        cancellation.cancel()
        work.add_done_callback(asyncio.Future.exception)  # Marks its error as seen.
        # What the task does next, such as removing the session, must come after the call.
        await asyncio.wait([work])
        raise
    return work.result()


class Facade(Protocol[Wrapped]):
    @property
    def blocking(self) -> Wrapped: ...


def _awaitable(
    method: Callable[Concatenate[Blocking, P], T],
) -> Callable[Concatenate[Facade[Blocking], P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: Facade[Blocking], /, *args: P.args, **options: P.kwargs) -> T:
        return await in_thread(partial(method, self.blocking, *args, **options))

    return call


class AsyncSession:
    """A `Session` whose methods are awaited. Cancelling the task stops the run."""

    def __init__(self, blocking: Session) -> None:
        self.blocking = blocking
        self.name = blocking.name

    exec = _awaitable(Session.exec)
    run = _awaitable(Session.run)
    repl = _awaitable(Session.repl)
    write_file = _awaitable(Session.write_file)
    read_file = _awaitable(Session.read_file)
    remove = _awaitable(Session.remove)

    async def close(self) -> None:
        """Removes a temporary session, even if the task is cancelled meanwhile."""
        await asyncio.shield(_start(self.blocking.close))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncClient:
    """A `Client` whose methods are awaited. Cancelling the task stops the run."""

    def __init__(self, transport: Transport | None = None) -> None:
        self.blocking = Client(transport)

    exec = _awaitable(Client.exec)
    run = _awaitable(Client.run)
    sessions = _awaitable(Client.sessions)
    close = _awaitable(Client.close)

    def session(self, name: str | None = None, **options: Unpack[SandboxOptions]) -> AsyncSession:
        return AsyncSession(self.blocking.session(name, **options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
