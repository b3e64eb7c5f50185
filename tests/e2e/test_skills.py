"""`ctrun skill`, and skills as the tools of `ctrun mcp --skills-only`."""

import json
import os
import subprocess
import uuid

import harness
import pytest
from egress_mocks import Mock
from harness import BUILD, IMAGE, docker
from mcp_wire import Server

ECHO = "import sys; print(sys.stdin.read())"
CALCULATORS = ["calculator-python", "calculator-node"]


@pytest.fixture
def make_skill(tmp_path):
    """Writes a skill's folder, and returns it. The folder's name is the skill's."""

    def make(code=ECHO, entry="main.py", schema='{"type": "object"}', more=""):
        folder = tmp_path / uuid.uuid4().hex
        (folder / entry).parent.mkdir(parents=True)
        (folder / entry).write_text(code)
        (folder / "input.json").write_text(schema)
        (folder / "skill.yaml").write_text(
            f"name: {folder.name}\ndescription: A test\norigin: here\n"
            f"entry: {entry}\ninput: input.json\n{more}"
        )
        return folder

    return make


def add(ctrun, folder, *words):
    ctrun.ok("skill", "add", *words, folder)
    return folder.name


def run(ctrun, name, given=None):
    return json.loads(ctrun.ok("skill", "run", name, input=json.dumps(given or {})))


def refusal(ctrun, *words):
    done = ctrun("skill", *words)
    assert done.returncode in (123, 125), done
    assert done.stdout == b""
    return done.stderr.decode()


@pytest.mark.parametrize("name", CALCULATORS)
def test_the_calculators(ctrun, name):
    ctrun.ok("skill", "add", name)
    sum_of_all = "-2 ** 2 + 2 ** 3 ** 2 / (1 + sqrt(9)) - 8 - 4 + -7 % 3 + cos(pi) * .5e1"
    assert run(ctrun, name, {"expression": sum_of_all}) == {"result": 109}
    for wrong in ("1 / 0", "__import__('os') or process.exit(0)"):
        done = ctrun("skill", "run", name, json.dumps({"expression": wrong}))
        assert (done.returncode, done.stdout) == (1, b"")
        assert b"cannot work that out" in done.stderr
    assert "input.expression must be" in refusal(ctrun, "run", name, '{"expression": 1}')


def test_an_installed_ctrun_adds_its_own_skills(new_ctrun, monkeypatch, tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    monkeypatch.setattr(harness, "CTRUN", str(tmp_path / "bin/ctrun"))
    ctrun = new_ctrun()
    for name in CALCULATORS:
        assert ctrun.json("skill add", name)["folder"] == f"{tmp_path}/share/ctrun/skills/{name}"


def test_a_skill_has_its_other_files(ctrun, make_skill):
    folder = make_skill("import helper; print(helper.VALUE)", entry="src/main.py")
    (folder / "src/helper.py").write_text("VALUE = [42]")
    assert run(ctrun, add(ctrun, folder)) == [42]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda f: (f / "main.py").write_text("print(1)"), "main.py has changed"),
        (lambda f: (f / "json.py").write_text(""), "json.py is new"),
        (lambda f: (f / "input.json").unlink(), "input.json is gone"),
        (lambda f: (f / "link").symlink_to("main.py"), "link is a link"),
        (lambda f: os.mkfifo(f / "pipe"), "pipe is a special file"),
    ],
)
def test_a_change_is_a_refusal(ctrun, make_skill, change, words):
    folder = make_skill()
    add(ctrun, folder)
    change(folder)
    assert words in refusal(ctrun, "run", folder.name, "{}")


@pytest.mark.docker_command
def test_a_moved_image_is_refused_until_the_skill_is_added_again(ctrun, make_skill):
    tag = f"ctrun-test/skill:{uuid.uuid4().hex}"
    folder, words = make_skill(), ["-p", ctrun.profile("tagged", f"image: {tag}")]
    assert "cannot pin the image" in refusal(ctrun, "add", *words, folder)
    docker("tag", "ctrun/node", tag)
    try:
        add(ctrun, folder, *words)
        docker("tag", IMAGE, tag)
        harness.wait_until(
            lambda: b"image is no" in ctrun("skill", "run", folder.name, "{}").stderr
        )
        assert run(ctrun, add(ctrun, folder, *words)) == {}
    finally:
        docker("rmi", tag)


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"schema": '{"type": "object", "properties": {"a": {"format": "uri"}}}'}, '"format"'),
        ({"schema": '{"type": "string"}'}, "is an object"),
        ({"entry": "main.sh"}, "Python or Node"),
        ({"more": "host: [example.com]"}, 'did you mean "hosts"'),
        ({"more": "hosts: [example.com]"}, "example.com"),
    ],
)
def test_a_doubtful_skill_is_not_added(ctrun, make_skill, parts, words):
    folder = make_skill(**parts)
    assert words in refusal(ctrun, "add", folder)
    assert "there is no skill" in refusal(ctrun, "run", folder.name, "{}")


@pytest.mark.parametrize("profile", ["chatbot", "multi-user"])
def test_a_profile_that_cannot_run_a_skill_is_refused(ctrun, make_skill, profile):
    assert f"profile {profile}" in refusal(ctrun, "add", "-p", profile, make_skill())


def test_output_must_be_json(ctrun, make_skill):
    name = add(ctrun, make_skill("print('{} and more')"))
    assert "must be one JSON value" in refusal(ctrun, "run", name, "{}")


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ("main.py", "import os; print(int(os.system('true') == 0))"),
        ("main.js", "console.log(+(require('child_process').spawnSync('true').status === 0))"),
    ],
)
def test_a_skill_starts_no_process(ctrun, make_skill, entry, code):
    folder = make_skill(code, entry)
    assert ctrun.ok("exec", folder / entry) == "1\n"
    assert run(ctrun, add(ctrun, folder)) == 0


def test_a_skill_reaches_only_the_hosts_that_it_asks_for(ctrun, make_skill):
    code = """
import json, sys, urllib.request
def reaches(host):
    try:
        return urllib.request.urlopen(f"http://{host}/hello").read() == b"hello"
    except OSError:
        return False
print(json.dumps([reaches(host) for host in json.load(sys.stdin)["hosts"]]))
"""
    with Mock("127.0.0.2") as first, Mock("127.0.0.3") as second:
        hosts = [first.host, second.host]
        words = ["-p", ctrun.profile("wide", f"network: {{allow: {json.dumps(hosts)}}}")]
        for asked in ([], hosts[:1], hosts):
            name = add(ctrun, make_skill(code, more=f"hosts: {json.dumps(asked)}"), *words)
            assert run(ctrun, name, {"hosts": hosts}) == [host in asked for host in hosts]


def test_the_registry(new_ctrun, make_skill):
    ctrun, folder = new_ctrun(), make_skill()
    name = add(ctrun, folder)
    record = ctrun.state / "skills" / f"{name}.json"
    assert (record.stat().st_mode & 0o777, record.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert [(row["name"], row["origin"]) for row in ctrun.json("skill ls")] == [(name, "here")]
    assert "remove it first" in refusal(ctrun, "add", folder.rename(folder.with_name("moved")))

    record.parent.chmod(0o777)
    assert "not yours alone" in refusal(ctrun, "run", name, "{}")
    record.parent.chmod(0o700)
    for content, words in (('{"version": 2}', "newer ctrun"), ('{"version": 1', "damaged")):
        record.write_text(content)
        assert words in refusal(ctrun, "run", name, "{}")
    ctrun.ok("skill", "rm", name)
    assert ctrun.json("skill ls") == []
    assert "a skill's name" in refusal(ctrun, "rm", "../audit/head")


def test_skills_only_offers_nothing_else(new_ctrun, make_skill):
    ctrun = new_ctrun()
    schema = {"type": "object", "additionalProperties": {"type": ["number", "null"]}}
    folder = make_skill(schema=json.dumps(schema))
    name = add(ctrun, folder)
    with Server(ctrun, "--skills-only") as server:
        assert server.tools() == {
            name: {"name": name, "description": "A test", "inputSchema": schema}
        }
        exact = {"big": 2**63 + 1, "fine": 0.1 + 0.2, "none": None}
        assert server.ok(name, **exact) == exact
        assert "input.code must be" in server.refusal(name, code="print(1)")
        for other in ("run_code", "read_file", f"../skills/{name}"):
            assert server.request("tools/call", name=other)["error"]["code"] == -32602
        (folder / "main.py").write_text("print(1)")
        assert "main.py has changed" in server.refusal(name)
