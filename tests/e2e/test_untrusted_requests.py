"""The request keys with which a front end bounds a caller that it does not trust."""

import json
import socket
import struct

import pytest
from egress_mocks import Mock

HEADER = struct.Struct(">III")
REQUEST, RESULT = 9, 14


@pytest.fixture(scope="module")
def call(ctrun):
    """Makes one untrusted `run` on the broker's socket, and returns the result."""
    ctrun.ok("run", "true")
    (address,) = (ctrun.home / "run").glob("*.sock")

    def perform(*command, **keys):
        request = {"op": "run", "config": str(ctrun.config), "untrusted": True, "command": command}
        request["kubeconfig"] = ctrun.env.get("KUBECONFIG")
        payload = json.dumps(request | keys).encode()
        with socket.socket(socket.AF_UNIX) as broker:
            broker.connect(str(address))
            broker.sendall(HEADER.pack(REQUEST, 1, len(payload)) + payload)
            with broker.makefile("rb") as frames:
                kind = None
                while kind != RESULT:
                    kind, _, size = HEADER.unpack(frames.read(HEADER.size))
                    payload = frames.read(size)
        result, stdout, _ = payload.split(b"\0")
        return json.loads(result) | {"stdout": stdout.decode()}

    return perform


def test_it_gets_only_listed_packages_and_a_refusal_is_audited(ctrun, call):
    listed = {
        "profile": ctrun.profile("listed", "packages: {allow: ['scikit-*']}"),
        "dry_run": True,
    }
    allowed = call("true", **listed, **{"with": ["Scikit_Learn==1"]})
    assert allowed["dry_run"]["packages"] == ["Scikit_Learn==1"]
    assert call("true", **listed, **{"with": ["scikit"]})["status"] == "denied"

    refused = call("true", **{"with": ["scikit-learn"]})
    assert refused["status"] == "denied"
    records = map(json.loads, ctrun.ok("audit", "tail", "--json").splitlines())
    assert [r["approved"] for r in records if r["run_id"] == refused["run_id"]] == [False]


def test_a_grant_may_raise_what_an_override_may_not(call):
    more = ["limits.memory=1g"]
    assert call("true", overrides=more)["status"] == "denied"
    for state in ("new", "live"):
        result = call("true", grants=more, session="granted")
        assert (result["enforced"]["memory"], result["session_state"]) == (1 << 30, state)
    assert call("true", grants=["limits.memory=2g"], session="granted")["status"] == "error"


def test_only_hosts_narrows_the_profiles_list(ctrun, call):
    with Mock() as kept, Mock() as dropped:
        both = ctrun.profile("both", f"network: {{allow: ['{kept.host}', '{dropped.host}']}}")
        fetch = ["curl", "-sf", f"{kept.url}/hello", f"{dropped.url}/hello"]
        assert call(*fetch, profile=both)["stdout"] == "hellohello"
        result = call(*fetch, profile=both, only_hosts=[kept.host])
        assert (result["stdout"], result["blocked_hosts"]) == ("hello", [dropped.host])
        assert call(*fetch, only_hosts=[kept.host])["status"] == "denied"


def test_an_image_can_be_pinned(call):
    image_id = call("true")["enforced"]["image_id"]
    assert call("true", image_id=image_id)["status"] == "ok"
    assert call("true", image_id="sha256:0")["error"]["code"] == "skill"
