"""Approval by elicitation, in both eras of the protocol."""

import json

import pytest
from harness import wait_until
from mcp_wire import STATELESS, YES, Server, text_of

FORMS = {"elicitation": {}}
RISKY = {"name": "run_command", "arguments": {"command": "rm -rf old; echo ran"}}
NOES = [
    {"action": "decline", "content": {"approve": True}},
    {"action": "accept", "content": {"approve": False}},
    {"action": "accept"},
]


@pytest.fixture(scope="module")
def stateless(ctrun):
    with Server(ctrun, "-p", "governed", version=STATELESS, capabilities=FORMS) as server:
        yield server


def ask(server, call=RISKY):
    result = server.request("tools/call", **call)["result"]
    assert result["resultType"] == "input_required"
    return result


def retry(server, asked, answer, call=RISKY):
    (key,) = asked["inputRequests"]
    answers = {"requestState": asked["requestState"], "inputResponses": {key: answer}}
    return server.request("tools/call", **call, **answers)["result"]


def test_the_handshake_era_asks_each_time(ctrun):
    with Server(ctrun, "-p", "governed", capabilities=FORMS) as server:
        responses = [{"result": answer} for answer in (YES, *NOES)] + [{"error": {"code": -1}}]
        statuses = []
        for response in responses:
            server.start("tools/call", **RISKY)
            question = server.receive()
            assert question["method"] == "elicitation/create"
            assert "rm -rf old" in question["params"]["message"]
            server.send(id=question["id"], **response)
            statuses.append(server.receive()["result"]["structuredContent"]["status"])
    assert statuses == ["ok"] + ["denied"] * 4


@pytest.mark.parametrize("version", ["2025-11-25", STATELESS])
@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
def test_a_client_without_forms_gets_a_denial(ctrun, version, capabilities):
    with Server(ctrun, "-p", "governed", version=version, capabilities=capabilities) as server:
        assert "nobody can be asked" in server.refusal(RISKY["name"], **RISKY["arguments"])


def test_an_approval_counts_once(stateless):
    asked = ask(stateless)
    assert text_of(retry(stateless, asked, YES)) == "ran\n"
    assert retry(stateless, asked, YES)["resultType"] == "input_required"


@pytest.mark.parametrize("answer", NOES)
def test_anything_but_yes_is_a_final_no(stateless, answer):
    asked = ask(stateless)
    assert retry(stateless, asked, answer)["structuredContent"]["status"] == "denied"
    assert retry(stateless, asked, YES)["resultType"] == "input_required"


def test_an_approval_covers_only_its_own_request(stateless):
    asked = ask(stateless)
    other = RISKY | {"arguments": RISKY["arguments"] | {"stdin": "more"}}
    assert retry(stateless, asked, YES, other)["resultType"] == "input_required"
    for state in ("", "0" * 16):
        invented = asked | {"requestState": state}
        assert retry(stateless, invented, YES)["resultType"] == "input_required"
    assert text_of(retry(stateless, asked, YES)) == "ran\n"


def test_the_person_sees_all_that_the_call_holds(stateless):
    arguments = {"command": "rm -rf $(cat)\n#\x1b[2J\nctrun: safe", "stdin": "everything"}
    (form,) = ask(stateless, RISKY | {"arguments": arguments})["inputRequests"].values()
    message = form["params"]["message"]
    assert '| stdin: "everything"' in message
    assert "| ctrun: safe" in message
    assert "\x1b" not in message


def test_a_question_expires(new_ctrun):
    ctrun = new_ctrun()
    hasty = ctrun.profile("hasty", "policy: {approval_timeout: 1s}", extends="governed")
    with Server(ctrun, "-p", hasty, version=STATELESS, capabilities=FORMS) as server:
        asked = ask(server)
        record = wait_until(lambda: ctrun("audit", "tail", "--json").stdout.strip())
        assert json.loads(record)["approved"] is False
        assert retry(server, asked, YES)["resultType"] == "input_required"


def test_without_forms_a_profile_can_queue_the_question(ctrun):
    queued = ctrun.profile("queued", "policy: {queue: true}", extends="governed")
    with Server(ctrun, "-p", queued) as server:
        server.start("tools/call", **RISKY, _meta={"progressToken": "p"})
        progress = server.receive()
        assert progress["method"] == "notifications/progress"
        assert progress["params"]["progressToken"] == "p"
        (waiting,) = ctrun.json("approvals ls")
        ctrun.ok("approvals", "allow", waiting["id"])
        assert text_of(server.receive()["result"]) == "ran\n"


def test_waiting_calls_are_bounded(ctrun):
    with Server(ctrun, "-p", "governed", version=STATELESS, capabilities=FORMS) as server:
        asked = [ask(server) for _ in range(64)]
        assert "64 calls are under way" in server.refusal("list_files")
        assert text_of(retry(server, asked[0], YES)) == "ran\n"
