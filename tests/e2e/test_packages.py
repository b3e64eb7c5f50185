"""`--with`, against an index on loopback that wants a password and has its own certificate."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from batch_jobs import as_lines, column, run_batch
from egress_mocks import Mock, make_certificate
from harness import Ctrun, docker, wait_until
from package_index import PASSWORD, Index, tar_of, wheel_of
from serve_client import Service

GREET = "import greeter; print(greeter.greet())"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="module")
def index(certificate):
    with Index(certificate) as server:
        source = "import words\ngreet = lambda: words.HELLO\nmain = lambda: print(greet())"
        server.add_wheel(
            "greeter", {"greeter.py": source}, needs=["words"], commands="greet = greeter:main"
        )
        server.add_wheel("words", {"words.pth": "inner", "inner/words.py": "HELLO = 'hello'"})
        yield server


def settings(folder, index, certificate):
    """The variables of a user whose pip and npm use `index`, and no other."""
    (folder / "npmrc").write_text(f"//{index.host}/:_authToken=${{TOKEN}}\ncafile={certificate}\n")
    inherited = [name for name in os.environ if name.lower().startswith(("pip_", "npm_config_"))]
    return dict.fromkeys(inherited, "") | {
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_INDEX_URL": f"https://me:{PASSWORD}@{index.host}/simple",
        "PIP_CERT": str(certificate),
        "npm_config_userconfig": str(folder / "npmrc"),
        "npm_config_registry": f"https://{index.host}/",
        "npm_config_cafile": str(certificate),
        "TOKEN": PASSWORD,
    }


@pytest.fixture(scope="module")
def ctrun(tmp_path_factory, index, certificate):
    home = tmp_path_factory.mktemp("home")
    instance = Ctrun(home, **settings(home, index, certificate))
    yield instance
    volumes = [entry["id"] for entry in instance.json("package ls")]
    instance.close()
    assert len(instance.json("package prune")) == len(volumes)
    assert instance.json("package ls") == []
    assert not any(map(volumes_of, volumes))


def volumes_of(entry_id):
    return docker("volume", "ls", "-q", "--filter", f"name={entry_id}").split()


def installs(ctrun):
    records = (
        json.loads(line) for path in ctrun.state.rglob("audit*.jsonl") for line in path.open()
    )
    return [record["action"] for record in records if record["event"] == "packages_install"]


def test_installed_once_for_all_callers_and_then_used_offline(ctrun, index):
    def run(flags):
        return ctrun("exec", *flags, "--with", "greeter", "-c", GREET)

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(run, [[], [], ["--no-daemon"]]))
    assert [done.stdout for done in runs] == [b"hello\n"] * 3, runs
    assert sum(b"ctrun: installing greeter with pip" in done.stderr for done in runs) == 1
    assert index.requests.count("/greeter-1.0-py3-none-any.whl") == 1
    assert installs(ctrun) == ["pip install greeter"]

    index.requests.clear()
    ctrun.ok("warm", "--with", "greeter")
    result = ctrun.json("exec", "--with", "greeter", "-c", GREET)
    assert (result["stdout"], result["warm"]) == ("hello\n", True)
    assert result["enforced"]["network"] == "none"
    assert index.requests == []
    assert "ModuleNotFoundError" in ctrun.json("exec", "-c", GREET)["stderr"]


def test_the_code_gets_them_read_only_and_no_credentials(ctrun):
    script = f"""\
greet
find /opt/ctrun-packages/site/__pycache__ -name 'greeter.*' | wc -l
grep -c ' /opt/ctrun-packages [^ ]* ro' /proc/mounts
{{ env; cat /proc/mounts; }} | grep -rs {PASSWORD[:-1]}[x] - /opt /tmp /work || echo clean
"""
    job = {"command": script, "env": {"PYTHONPATH": "/work", "PATH": "/usr/bin"}}
    (result,) = run_batch(ctrun, [job], "--with", "greeter")
    assert result["stdout"].split() == ["hello", "1", "1", "clean"], result
    kept = [path for path in ctrun.state.rglob("*") if path.is_file()]
    assert not [path for path in kept if PASSWORD.encode() in bytes(path) + path.read_bytes()]


@pytest.mark.docker_command
def test_a_removed_volume_is_made_again_without_the_index(ctrun, index):
    ctrun.ok("exec", "--with", "greeter", "-c", "")
    (entry,) = (row for row in ctrun.json("package ls") if row["packages"] == ["greeter"])
    content = max(volumes_of(entry["id"]), key=len)
    ctrun.ok("stop")
    docker("volume", "rm", content)
    # As the engine does when a container mounts a name that has gone.
    docker("volume", "create", content)
    index.requests.clear()
    assert ctrun.ok("exec", "--no-daemon", "--with", "greeter", "-c", GREET) == "hello\n"
    assert index.requests == []
    docker("volume", "rm", content)


def test_a_session_keeps_the_packages_of_its_first_call(ctrun):
    ctrun.ok("exec", "-s", "kept", "--with", "greeter", "-c", "")
    ctrun.ok("stop")
    result = ctrun.json("exec", "-s", "kept", "-c", GREET)
    assert (result["stdout"], result["session_state"]) == ("hello\n", "restored")
    assert ctrun.json("run", "-s", "kept", "--with", "greeter", "greet")["session_state"] == "live"
    assert ctrun.json("run", "-s", "kept", "--with", "words", "true")["error"]["code"] == "session"
    ctrun.ok("session", "rm", "kept")


def test_a_script_gets_only_what_the_profile_lists(ctrun):
    script = f"# /// script\r\n# dependencies = ['greeter', 'other']\r\n# ///\r\n{GREET}\r\n"
    listed = ctrun.profile("listed", "packages: {allow: ['Greet*']}")
    result = ctrun.json("exec", "-p", listed, "-", input=script)
    assert result["stdout"] == "hello\n"
    assert "lists it: other;" in result["notices"][0]
    result = ctrun.json("exec", "-", input=script)
    assert "ModuleNotFoundError" in result["stderr"]
    assert "lists it: greeter, other;" in result["notices"][0]


def test_what_is_refused_installs_nothing(ctrun, new_ctrun, index, tmp_path, certificate):
    index.requests.clear()
    for words, code in [
        (["--with", "--pre"], "packages"),
        (["--with", f"x @ https://{index.host}/x.whl"], "packages"),
        (["--with", "x", "--lang", "c"], "usage"),
        (["--with", "x", "-p", "api-agent"], "usage"),
        (["--with", "x", "-p", ctrun.profile("no-os", "policy: {deny_imports: [os]}")], "denied"),
    ]:
        assert ctrun.json("exec", *words, "-c", "import os")["error"]["code"] == code, words
    assert ctrun.json("exec", "--dry-run", "--with", "x", "-c", "")["dry_run"]["packages"] == ["x"]

    bounded = new_ctrun(**settings(tmp_path, index, certificate))
    ceiling = bounded.profile("top", "packages: {allow: [Words]}")
    (bounded.config / "config.yaml").write_text(f"ceiling: {ceiling}\n")
    assert bounded.json("exec", "--with", "greeter", "-c", "")["status"] == "denied"
    assert bounded.json("exec", "--dry-run", "--with", "words", "-c", "")["status"] == "ok"
    assert index.requests == []


def test_an_install_that_is_cut_short_leaves_no_entry(ctrun, index):
    index.requests.clear()
    index.proceed.clear()
    before = set((ctrun.state / "packages").glob("*"))
    with ctrun.spawn("exec", "--with", "words", "-c", "") as caller:
        wait_until(lambda: index.requests)
        assert ["words"] not in column(ctrun.json("package ls"), "packages")
        caller.kill()
    wait_until(lambda: set((ctrun.state / "packages").glob("*")) == before)
    index.proceed.set()


# A build back end that reports what it can see and reach.
SPY = """\
import os, urllib.request, zipfile
def reaches(url):
    try:
        return bool(urllib.request.urlopen(url))
    except OSError:
        return False
def build_wheel(folder, *_, **__):
    seen = [os.environ.get("MINE"), os.path.exists("/work/mine.txt"), reaches({url!r})]
    path = os.path.join(folder, "spy-1.0-py3-none-any.whl")
    open(path, "wb").write({wheel!r})
    with zipfile.ZipFile(path, "a") as wheel:
        wheel.writestr("spy.py", f"SEEN = {{seen}}")
    return os.path.basename(path)
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "spy"\nbackend-path = ["."]\n'


def test_source_is_built_only_when_allowed_and_apart_from_the_run(ctrun, index):
    with Mock() as other:
        backend = SPY.format(url=other.url, wheel=wheel_of("spy", {}))
        files = {"pyproject.toml": PROJECT, "spy.py": backend}
        index.add_file("spy", "spy-1.0.tar.gz", tar_of("spy-1.0", files))
        failure = ctrun.json("exec", "--with", "spy", "-c", "")["error"]
        assert failure["code"] == "packages"
        assert "No matching distribution found for spy" in failure["message"]
        assert "/spy-1.0.tar.gz" not in index.requests

        code = backend + f"import spy\nprint(spy.SEEN, reaches({other.url!r}))"
        job = {"code": code, "env": {"MINE": "1"}, "files": {"mine.txt": ""}, "with": ["spy"]}
        builds = ctrun.profile("builds", "packages: {build: true}")
        (result,) = run_batch(ctrun, [job], "-p", builds, "--allow-host", other.host)
    assert result["stdout"] == "[None, False, False] True\n", result


def test_npm_packages_serve_require_import_and_typescript(ctrun, index):
    index.add_npm("word", {"index.js": "module.exports = 'hello'"})
    index.add_npm(
        "@us/greeter",
        {
            "index.js": "exports.text = require('word')",
            "cli.js": "#!/usr/bin/env node\nconsole.log(require('.').text)",
        },
        dependencies={"word": "1"},
        bin={"greet": "cli.js"},
        scripts={"postinstall": "exit 1"},
    )
    imports = "import {text} from '@us/greeter'; console.log(text)"
    jobs = [
        {"code": "console.log(require('@us/greeter').text)"},
        {"command": ["node", "a.mjs"], "files": {"a.mjs": imports}},
        {"code": imports, "lang": "typescript"},
        {"command": ["greet"]},
    ]
    results = run_batch(ctrun, jobs, "--reuse", "-j1", "--lang", "js", "--with", "@us/greeter@1")
    assert column(results, "stdout") == ["hello\n"] * 4, results
    assert index.requests.count("/word.tgz") == 1

    # The control: where scripts may run, this one fails the install, and with it the batch.
    flags = ["-p", ctrun.profile("builds", "packages: {build: true}"), "--with", "@us/greeter@1"]
    done = ctrun("batch", "-j1", "--lang", "js", *flags, "-", input=as_lines(*jobs))
    assert (done.returncode, len(done.stdout.splitlines())) == (125, 1)
    assert b"exit 1" in done.stderr


def test_an_installation_holds_no_turn_but_only_so_many_wait_for_one(ctrun, index):
    index.add_wheel("slow", {"slow.py": ""})
    settings_file = ctrun.config / "config.yaml"
    ctrun.config.mkdir(exist_ok=True)
    settings_file.write_text("capacity: {calls: 1, queue: 1, wait: 1s}")
    index.proceed.clear()
    try:
        waiting = ctrun.spawn("exec", "--with", "slow", "-c", "import slow")
        wait_until(lambda: "/simple/slow/" in index.requests)
        assert ctrun.ok("run", "echo", "meanwhile") == "meanwhile\n"
        second = ctrun.spawn("exec", "--with", "slow", "-c", "import slow")
        assert b"waiting" in second.stderr.readline()
        assert ctrun.json("run", "true")["error"]["code"] == "overloaded"
    finally:
        index.proceed.set()
        settings_file.unlink()
    for call in waiting, second:
        call.communicate()
        assert call.returncode == 0


def test_a_tenants_session_loses_a_package_that_is_no_longer_allowed(ctrun):
    allowing = ctrun.profile("allowing", "packages: {allow: [greeter]}")
    with Service(ctrun) as service:
        tenant = service.tenant("reader", "-p", allowing)
        assert tenant.exec(code=GREET, session="s", **{"with": ["greeter"]}).json["status"] == "ok"
        ctrun.profile("allowing", "packages: {allow: []}")
        result = tenant.exec(code=GREET, session="s").json
        tenant.delete("s")
    assert "ModuleNotFoundError" in result["stderr"]
    assert "without greeter" in result["notices"][0]
