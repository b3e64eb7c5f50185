"""Each framework's own agent loop, with a scripted model and a real sandbox."""

import asyncio
import json
import subprocess
import sys

import openai_agents_tool
import pytest
import smolagents
import smolagents_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from ctrun import Client, CtrunError
from ctrun.deepagents import CtrunSandbox
from ctrun.inspect_ai import CtrunSandboxEnvironment as Environment
from deepagents import create_deep_agent
from harness import wait_until
from inspect_ai.util import OutputLimitExceededError
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

# The second needs the first, and its answer can come only from a sandbox.
CELLS = ["import getpass; n = 6", "print(getpass.getuser(), n * 7)"]
ANSWER = "sandbox 42"

EVAL = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash

outputs = [
    ModelOutput.for_tool_call("mockllm", "bash", {"command": "echo $(whoami) $(cat n m) $MARK"}),
    ModelOutput.from_content("mockllm", "done"),
]
for output in outputs:  # With no usage, the model would fetch a tokenizer to count it.
    output.usage = ModelUsage()
task = Task(
    dataset=[Sample("go", files={"n": "4"}, setup="#!/bin/sh\\nprintf 2 >m")],
    solver=[use_tools(bash()), generate()],
    sandbox=("ctrun", sys.argv[1]),
)
(log,) = eval(task, get_model("mockllm/model", custom_outputs=outputs), display="none")
assert log.status == "success", log.error
print(*(message.text for message in log.samples[0].messages if message.role == "tool"))
"""


@pytest.fixture(autouse=True)
def no_session_is_left():
    yield
    assert Client().sessions() == []


def test_an_inspect_eval_finds_the_sandbox_by_its_entry_point(home, tmp_path):
    words = [sys.executable, "-c", EVAL, home.profile("marked", "env: {MARK: profile}")]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == f"{ANSWER} profile", done.stderr


async def test_inspect_is_told_of_a_wrong_profile_and_of_lost_output():
    with pytest.raises(CtrunError, match="no-such-profile"):
        await Environment.sample_init("task", "no-such-profile", {})
    environment = (await Environment.sample_init("task", None, {}))["default"]
    with pytest.raises(OutputLimitExceededError):
        await environment.exec(["seq", "1000000"])
    assert (await environment.exec(["sh", "-c", "/etc/passwd"])).returncode == 126

    with Client().session() as other:
        other.write_file("mine", "")
        await Environment.cli_cleanup(None)
        assert [found.name for found in Client().sessions()] == [other.name]


def test_a_deep_agent():
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    calls = [
        ("write_file", {"file_path": "/work/a.py", "content": "\n".join(CELLS)}),
        ("execute", {"command": "python3 a.py"}),
    ]
    script = [AIMessage("", tool_calls=[{"name": n, "args": a, "id": n}]) for n, a in calls]
    with Client().session() as session:
        model = Scripted(messages=iter([*script, "done"]))
        agent = create_deep_agent(model, backend=CtrunSandbox(session))
        assert ANSWER in agent.invoke({"messages": ["go"]})["messages"][-2].text


async def test_a_deep_agents_command_can_fail_time_out_and_be_cancelled(home):
    profile = home.profile("ruled", "policy: {rules: [{match: DROP, risk: critical, reason: no}]}")
    with Client().session(profile=profile) as session:
        sandbox = CtrunSandbox(session)
        failed = sandbox.execute("echo 1; echo 2 >&2; echo 3; exit 7")
        assert (failed.output, failed.exit_code) == ("1\n2\n3\n", 7)
        assert sandbox.execute("echo DROP").exit_code == 123
        assert "timed out" in sandbox.execute("sleep 60", timeout=1).output

        task = asyncio.create_task(sandbox.aexecute("sleep 600"))
        await asyncio.to_thread(wait_until, lambda: session.run(["pgrep", "sleep"]).ok)
        task.cancel()
        assert (await asyncio.wait([task], timeout=10))[0]
        wait_until(lambda: not session.run(["pgrep", "sleep"]).ok, seconds=10)


def test_the_smolagents_example():
    cells = iter(CELLS)

    class Scripted(smolagents.Model):
        def generate(self, messages, **options):
            if cell := next(cells, None):
                call = {"name": "run_python", "arguments": {"code": cell}}
            else:
                seen = messages[-1].content[0]["text"]
                call = {"name": "final_answer", "arguments": {"answer": seen}}
            return smolagents.ChatMessage("assistant", json.dumps(call))

    assert smolagents_tool.answer("go", Scripted()).endswith(ANSWER)


async def test_the_openai_agents_example():
    steps = [[function_call("run_python", {"code": cell}, call_id=cell)] for cell in CELLS]
    model = ScriptedModel([*steps, [assistant_message("done")]])
    assert await openai_agents_tool.answer("go", model) == "done"
    assert model.calls[-1].input[-1]["output"] == ANSWER
