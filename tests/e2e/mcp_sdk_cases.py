"""What each version of the official SDK must be able to do. tests/pypi/mcp* import these tests,
and give them `connect(*options, elicitation_callback=None)`, which opens a client."""

import asyncio
import base64
import json

from mcp.types import ElicitResult

from mcp import StdioServerParameters


def parameters(ctrun, words):
    """The server as the printed block starts it: the SDK passes on few other variables."""
    block = json.loads(ctrun.ok("mcp", "--print-config", *words))["mcpServers"]["ctrun"]
    return StdioServerParameters(**block)


async def call(client, name, **arguments):
    """The SDK holds each structured result to the tool's output schema."""
    return (await client.call_tool(name, arguments)).model_dump(by_alias=True)


def test_every_tool(ctrun, connect):
    async def scenario():
        async with connect() as client:
            assert len((await client.list_tools()).tools) == 5
            await call(client, "write_file", path="n", content="6")
            code = "print({} * int(open('n').read()))"
            runs = await asyncio.gather(
                *(call(client, "run_code", code=code.format(i)) for i in range(8))
            )
            assert [int(run["structuredContent"]["stdout"]) for run in runs] == [*range(0, 48, 6)]
            failed = await call(client, "run_command", command="echo 7 >n; exit 3")
            assert (failed["isError"], failed["structuredContent"]["exit_code"]) == (True, 3)
            assert (await call(client, "read_file", path="n"))["content"][0]["text"] == "7\n"
            listing = (await call(client, "list_files"))["structuredContent"]
            assert listing["entries"] == [{"path": "n", "type": "file", "size": 2}]

    asyncio.run(scenario())
    assert ctrun.json("session ls") == []


def test_a_plot(connect):
    async def scenario():
        async with connect("-p", "data-science") as client:
            code = "import matplotlib.pyplot as plt; plt.plot([1, 4, 9]); plt.show()"
            return await call(client, "run_code", code=code)

    _, image = asyncio.run(scenario())["content"]
    assert image["mimeType"] == "image/png"
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")


def test_approval(connect):
    questions = []

    async def person(_, params):
        questions.append(params.message)
        if "spare" in params.message:
            return ElicitResult(action="accept", content={"approve": True})
        return ElicitResult(action="decline")

    async def scenario():
        async with connect("-p", "governed", elicitation_callback=person) as client:
            await call(client, "run_command", command="mkdir spare precious")
            assert not (await call(client, "run_command", command="rm -rf spare"))["isError"]
            assert (await call(client, "run_command", command="rm -rf precious"))["isError"]
            return await call(client, "run_command", command="ls")

    assert asyncio.run(scenario())["structuredContent"]["stdout"] == "precious\n"
    assert len(questions) == 2


def test_skills(ctrun, connect):
    async def scenario():
        async with connect("--skills-only") as client:
            (tool,) = (await client.list_tools()).tools
            return await call(client, tool.name, expression="6 * 7")

    ctrun.ok("skill", "add", "calculator-node")
    assert asyncio.run(scenario())["structuredContent"] == {"result": 42}
