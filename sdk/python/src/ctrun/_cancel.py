"""Lets an event loop stop a blocking call that another thread is making for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ._results import CtrunError


class Cancellation:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cancelled = False
        self._stop: Callable[[], object] | None = None

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._stop:
                self._stop()

    def watch(self, stop: Callable[[], object] | None) -> None:
        with self._lock:
            self._stop = stop
            if self._cancelled:
                raise CtrunError("cancelled", "the task was cancelled")


current: ContextVar[Cancellation] = ContextVar("cancellation")


@contextmanager
def stopped_by(stop: Callable[[], object]) -> Iterator[None]:
    """While the block lasts, cancelling its task calls `stop`, which must make the block end."""
    cancellation = current.get(None)
    if cancellation is None:
        yield
        return
    try:
        cancellation.watch(stop)
        yield
    finally:
        cancellation.watch(None)
