"""The timing behind suite_sdk.py: `sdk_calls.py CASE SAMPLES` prints each row as JSON."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ctrun.inspect_ai import CtrunSandboxEnvironment
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.util._sandbox.docker.docker import DockerSandboxEnvironment
from interfaces import Job, Sdk, SdkOverHttp, Service
from llm_sandbox import SandboxSession
from llm_sandbox.pool import PoolConfig, create_pool_manager
from measure import (
    CODE,
    IMAGE,
    Action,
    Row,
    checked,
    command,
    in_turns,
    latency_row,
    output_of,
)

HOME = Path(os.environ["CTRUN_HOME"])
ECHO = ["echo", "42"]
PAUSE = 0.02

# The caps of ctrun's default profile. llm-sandbox upgrades pip as it starts, if it can.
CONTAINER = {"mem_limit": "512m", "network_mode": "none", "init": True}
LLM_SANDBOX = {
    "lang": "python",
    "image": IMAGE,
    "keep_template": True,
    "runtime_configs": {**CONTAINER, "nano_cpus": 10**9, "environment": {"PIP_NO_INDEX": "1"}},
}
COMPOSE_SERVICE = {
    **CONTAINER,
    "cpus": 1,
    "image": IMAGE,
    "x-local": True,
    "pull_policy": "never",
    "command": "sleep 1h",
}


def answering(call: Callable[[], Any]) -> Action:
    return checked(lambda: call().stdout, "42\n")


def llm_sandbox(held: ExitStack, samples: int) -> Iterator[Row]:
    service = Service(held)
    local, remote = Sdk("code-exec", "bench"), SdkOverHttp(held, service, "code-exec", "bench")
    theirs = held.enter_context(SandboxSession(**LLM_SANDBOX))
    pool = create_pool_manager(config=PoolConfig(min_pool_size=1, max_pool_size=1), **LLM_SANDBOX)
    held.callback(pool.close)

    def borrowing() -> Any:
        with SandboxSession(pool=pool, lang="python") as borrowed:
            return borrowed.run(CODE)

    actions = [checked(way.run(Job(code=CODE)), b"42\n") for way in (local, remote)]
    actions += [answering(lambda: theirs.run(CODE)), answering(borrowing)]
    *ours, in_session, pooled = in_turns(actions, [samples] * 2 + [samples // 10 + 2] * 2, PAUSE)
    for way, timings in zip(("the command", "HTTP"), ours, strict=True):
        case = f"A script in a session, over {way}"
        yield latency_row(case, timings, "llm-sandbox's open session", in_session, 20)
        yield latency_row("The same", timings, "llm-sandbox's pool", pooled, 20)


def inspect(held: ExitStack, samples: int) -> Iterator[Row]:
    loop = held.enter_context(asyncio.Runner())
    compose_file = HOME / "compose.yaml"
    compose_file.write_text(json.dumps({"services": {"default": COMPOSE_SERVICE}}))
    use_compose_from_path()

    def start(provider: Any, config: str | None) -> Callable[[list[str]], Action]:
        loop.run(provider.task_init("bench", config))
        held.callback(lambda: loop.run(provider.task_cleanup("bench", config, True)))
        made = loop.run(provider.sample_init("bench", config, {}))
        held.callback(lambda: loop.run(provider.sample_cleanup("bench", config, made, False)))
        return lambda words: answering(lambda: loop.run(made["default"].exec(words)))

    ours = start(CtrunSandboxEnvironment, None)
    try:
        name, theirs = (
            "Inspect's Docker sandbox",
            start(DockerSandboxEnvironment, str(compose_file)),
        )
    except PrerequisiteError as refusal:
        why = str(refusal.message).splitlines()[0].removeprefix("ERROR: ")
        yield Row("Against Inspect's Docker sandbox", "", why, "not measured", "10×", False)
        name, theirs = "`docker compose exec` alone", compose_exec(held, compose_file)

    for case, words in [("a command", ECHO), ("`python3 -c`", ["python3", "-c", CODE])]:
        adapter, docker = in_turns(
            [ours(words), theirs(words)], [samples, samples // 10 + 2], PAUSE
        )
        yield latency_row(f"Inspect's `exec` of {case}", adapter, name, docker, 10)


def has_compose() -> bool:
    return subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0


def use_compose_from_path() -> None:
    """Where Docker lacks the plugin, a `docker-compose` of version 2 or later serves as one."""
    if has_compose():
        return
    plugins = HOME / "docker" / "cli-plugins"
    plugins.mkdir(parents=True)
    if program := shutil.which("docker-compose"):
        (plugins / "docker-compose").symlink_to(program)
    os.environ["DOCKER_CONFIG"] = str(plugins.parent)


def compose_exec(held: ExitStack, file: Path) -> Callable[[list[str]], Action]:
    """The process that Inspect's sandbox starts for each call, and so a floor on its time."""
    compose = ["docker", "compose", "--progress=quiet", f"--file={file}"]
    compose += [f"--project-name=ctrun-bench-{os.getpid()}"]
    if not has_compose():
        raise SystemExit("sdk.inspect needs Docker Compose 2 or later, as a plugin or on PATH")
    held.callback(output_of, *compose, "down")
    output_of(*compose, "up", "--detach")
    return lambda words: command([*compose, "exec", "-T", "default", *words], b"42\n")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (llm_sandbox, inspect)}
    with ExitStack() as stack:
        for row in cases[sys.argv[1]](stack, int(sys.argv[2])):
            print(json.dumps(asdict(row)))
