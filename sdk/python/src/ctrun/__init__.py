"""Runs untrusted code in locked-down containers, through the ctrun command or its HTTP service."""

from ._async import AsyncClient, AsyncSession
from ._client import Client, Session
from ._command import Command
from ._results import CtrunError, File, Result, SessionInfo, Status
from ._service import Service
from ._transport import Options, SandboxOptions

__all__ = [
    "AsyncClient",
    "AsyncSession",
    "Client",
    "Command",
    "CtrunError",
    "File",
    "Options",
    "Result",
    "SandboxOptions",
    "Service",
    "Session",
    "SessionInfo",
    "Status",
]
