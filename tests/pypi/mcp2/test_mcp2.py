"""Version 2 of the official SDK as a client of `ctrun mcp`, in both eras of the protocol."""

from contextlib import asynccontextmanager

import pytest
from mcp_sdk_cases import parameters, test_a_plot, test_approval, test_every_tool, test_skills

from mcp import Client

__all__ = ["test_a_plot", "test_approval", "test_every_tool", "test_skills"]

VERSIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


@pytest.fixture(params=VERSIONS)
def connect(ctrun, request):
    @asynccontextmanager
    async def open_client(*words, **options):
        async with Client(parameters(ctrun, words), mode=request.param, **options) as client:
            assert client.protocol_version == VERSIONS[request.param]
            yield client

    return open_client
