"""Version 1 of the official SDK as a client of `ctrun mcp`."""

from contextlib import asynccontextmanager

import pytest
from mcp_sdk_cases import parameters, test_a_plot, test_approval, test_every_tool, test_skills

from mcp import ClientSession, stdio_client

__all__ = ["test_a_plot", "test_approval", "test_every_tool", "test_skills"]


@pytest.fixture
def connect(ctrun):
    @asynccontextmanager
    async def open_client(*words, **options):
        async with (
            stdio_client(parameters(ctrun, words)) as streams,
            ClientSession(*streams, **options) as client,
        ):
            await client.initialize()
            yield client

    return open_client
