"""Inspect's own checks of a sandbox, unmodified."""

import asyncio

import pytest
from ctrun.inspect_ai import CtrunSandboxEnvironment as Environment
from inspect_ai.util import SandboxUserUnsupportedError
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

# Each begins by adding an account as root.
NEED_ROOT = {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"}


@pytest.fixture(scope="module")
def environment():
    environments = asyncio.run(Environment.sample_init("self_check", None, {}))
    # Without ps, the checks that a timeout kills processes would pass whatever it did.
    assert "ps aux" in asyncio.run(environments["default"].exec(["ps", "aux"])).stdout
    yield environments["default"]
    asyncio.run(Environment.sample_cleanup("self_check", None, environments, False))


@pytest.fixture
def sandbox_env(environment, request):
    if request.node.originalname in NEED_ROOT:
        request.applymarker(pytest.mark.xfail(raises=SandboxUserUnsupportedError, reason="root"))
    return environment
