"""Holds the scripted servers, and the agent's requests, to the vendors' own SDKs."""

import json

import anthropic
import openai
import pytest
from model_server import KEY, NO_ACCOUNT, Fail, ModelServer, Say
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

CALLS = [("run_code", {"code": "print(6 * 7)"}), ("read_file", {"path": "missing"})]
SCRIPT = [Say("Looking.", CALLS), Say("It is 42.")]
SDKS = {"openai": openai, "anthropic": anthropic}
PARAMETERS = {
    "openai": CompletionCreateParamsNonStreaming,
    "anthropic": anthropic.types.message_create_params.MessageCreateParamsNonStreaming,
}
APIS = pytest.mark.parametrize("api", SDKS)


def creator(api, server):
    """The SDK's call for one reply, which checks the reply against the SDK's types."""
    options = {"base_url": server.url(api), "api_key": KEY, "max_retries": 0}
    options["_strict_response_validation"] = True
    if api == "openai":
        return openai.OpenAI(**options).chat.completions.create
    return anthropic.Anthropic(**options).messages.create


def ask(api, step):
    with ModelServer(step) as server:
        messages = [{"role": "user", "content": "Hello"}]
        return creator(api, server)(model="big", max_tokens=9, messages=messages)


@pytest.mark.parametrize("step", [*SCRIPT, Say(calls=CALLS), Say("It", cut=True)])
def test_both_sdks_read_the_scripted_replies(step):
    message = ask("openai", step).choices[0].message
    calls = [(c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or []]
    assert (message.content or "", calls) == (step.text, step.calls)

    blocks = ask("anthropic", step).content
    calls = [(block.name, block.input) for block in blocks if block.type == "tool_use"]
    assert ("".join(b.text for b in blocks if b.type == "text"), calls) == (step.text, step.calls)


@APIS
def test_the_sdk_reads_errors_and_refuses_a_wrong_reply(api):
    with pytest.raises(SDKS[api].RateLimitError, match="slow down"):
        ask(api, Fail(429, "slow down"))
    with pytest.raises(SDKS[api].APIResponseValidationError):
        ask(api, Fail(200))


def unfolded(value):
    """Pydantic checks an iterable's items only as they are drawn."""
    if isinstance(value, dict):
        return {key: unfolded(member) for key, member in value.items()}
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value
    return [unfolded(item) for item in value]


@APIS
def test_our_requests_have_the_shape_of_the_sdks(ctrun, api):
    with ModelServer(*SCRIPT) as server:
        env = NO_ACCOUNT | {f"{api.upper()}_API_KEY": KEY}
        ctrun.ok(*server.command(api), "--max-tokens", 99, "What is 6 * 7?", env=env)
    assert len(server.requests) == 2

    types = TypeAdapter(PARAMETERS[api])
    for ours in server.requests:
        # Validation drops a key that the SDK's types do not have, so equality finds those too.
        assert unfolded(types.validate_python(ours.body)) == ours.body
        with ModelServer(Say("Yes.")) as mirror:
            creator(api, mirror)(**ours.body)
        (theirs,) = mirror.requests
        assert (ours.path, ours.body) == (theirs.path, theirs.body)
        for name in ("authorization", "x-api-key", "anthropic-version", "content-type", "accept"):
            assert ours.headers.get(name) == theirs.headers.get(name)
