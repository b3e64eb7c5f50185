"""Each way in docs/install.md, from a clone of what is committed, which is gone afterwards."""

import json
import subprocess
import uuid

import pytest
from harness import IMAGE, ROOT, docker, wait_until
from throwaway import throwaway_machine

URL = ROOT.as_uri()
HELLO = "ctrun exec -c 'import os; print(6 * 7, os.listdir(\"/sys/class/net\"))'"
ANSWER = "42 ['lo']\n"
SHOW_COMPLETION = {
    "bash": ". /etc/bash_completion; __load_completion ctrun; complete -p ctrun",
    "zsh": "autoload compinit; compinit -D; echo $_comps[ctrun]",
    "fish": 'complete -C "ctrun " >/dev/null; complete ctrun',
}


def run(*words, **options):
    subprocess.run(words, check=True, **options)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def build(work):
    run("git", "clone", "--quiet", URL, work / "ctrun")
    run(*"cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF".split(), cwd=work / "ctrun")
    run("cmake", "--build", "build", cwd=work / "ctrun")
    return work / "ctrun/build"


@pytest.fixture(scope="module")
def deb(build):
    run("cpack", cwd=build)
    (package,) = build.glob("ctrun_*.deb")
    return package


@pytest.fixture(scope="module")
def wheel(work, build):
    script = ". scripts/lib/common.sh; . scripts/lib/venv.sh; venv tests/slow/wheel.requirements"
    tools = subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).strip()
    offline = ["--no-index", "--no-build-isolation"]
    compiled_already = f"--config-settings=build-dir={build}"
    run(f"{tools}/bin/pip", "wheel", *offline, compiled_already, "--wheel-dir", work, build.parent)
    (package,) = work.glob("ctrun-*-py3-none-linux_*.whl")
    return package


@pytest.fixture
def machine(work):
    with throwaway_machine(work) as booted:
        yield booted


@pytest.fixture
def install(machine, work):
    """Runs a line as root, and then takes the clone and all that was built away."""

    def perform(line):
        assert machine.attempt("command -v ctrun").returncode != 0
        machine.root(f"{line}; umount {work}")
        assert machine.root(f"find {work} '{ROOT}' -mindepth 1") == ""

    return perform


def check_for_a_user(machine, prefix, shells):
    assert machine.user(f"id -un; {HELLO}") == f"newcomer\n{ANSWER}"
    assert machine.user("ctrun exec -p chatbot -c 'print(6 * 7)'") == "42\n"
    assert machine.user("ctrun doctor").startswith("ok")
    assert "42" in machine.user(
        "ctrun skill add calculator-python;"
        """ctrun skill run calculator-python '{"expression": "6 * 7"}'"""
    )
    assert "read-only" in machine.user(f"ctrun exec {prefix}/share/doc/ctrun/examples/hello.py")
    assert "--allow-host" in machine.user("man ctrun")

    for shell in shells:
        assert "_ctrun" in machine.user(f"PS1=: {shell} -ic '{SHOW_COMPLETION[shell]}'"), shell


def test_a_build_from_a_git_url(machine, install, build):
    install(f"cmake --install {build}")
    check_for_a_user(machine, "/usr/local", ["bash", "zsh"])

    machine.root("systemd-sysusers ctrun.conf; systemctl daemon-reload; systemctl start ctrun")
    wait_until(lambda: is_serving(machine))


def test_the_deb(machine, install, deb):
    # A machine that is itself a container may be set to leave out manual pages.
    install(f"dpkg --path-include='*' --install {deb}")
    check_for_a_user(machine, "/usr", SHOW_COMPLETION)
    assert machine.root("dpkg --verify ctrun") == ""
    assert machine.attempt("systemctl is-enabled ctrun").stdout == "disabled\n"
    assert machine.attempt("systemctl is-active ctrun").stdout == "inactive\n"
    assert machine.root("id -nG ctrun") == "ctrun\n"

    machine.user("ctrun stop")
    machine.root("dpkg --purge ctrun")
    assert machine.root("find /usr/{bin,libexec,share} -maxdepth 4 -name '*ctrun*'") == ""


def test_lintian_has_no_complaint(deb):
    run("lintian", "--allow-root", "--fail-on", "error,warning", deb)


def test_images_need_no_checkout(machine, install, deb):
    install(f"dpkg --install {deb}")
    missing = "ctrun exec --image ctrun/absent -c pass 2>&1 || true"
    assert "run `ctrun image build absent`" in machine.user(missing)

    tag = f"ctrun-test/{uuid.uuid4().hex}"
    machine.user(f"ctrun image build python --base {IMAGE} --tag {tag}")
    try:
        assert machine.user(f"ctrun exec --no-daemon --image {tag} -c 'print(42)'") == "42\n"
    finally:
        docker("image", "rm", "--force", tag)


def test_the_wheel(machine, install, wheel):
    install(f"cp {wheel} /tmp")
    machine.user(f"python3 -m venv venv; venv/bin/pip install --no-index /tmp/{wheel.name}")

    assert machine.user(f"venv/bin/{HELLO}") == ANSWER
    program = 'import ctrun; print(ctrun.Client().exec("print(6 * 7)").stdout, end="")'
    assert machine.user(f"venv/bin/python -c '{program}'") == "42\n"

    machine.user("venv/bin/ctrun stop; venv/bin/pip uninstall --yes ctrun")
    assert machine.user("find venv -type f -path '*ctrun*'") == ""


def is_serving(machine, port=8750):
    return machine.attempt(f"curl --fail http://127.0.0.1:{port}/v1/health").returncode == 0


def test_the_service(machine, install, deb):
    install(f"cp {deb} /tmp; dpkg --install {deb}")
    assert machine.root("systemd-analyze verify ctrun.service 2>&1") == ""
    machine.root("echo 'CTRUN_SERVE_OPTIONS=--listen 127.0.0.1:9000' >/etc/default/ctrun")
    machine.root("systemctl enable --now ctrun")
    wait_until(lambda: is_serving(machine, 9000))
    token = machine.root(
        "runuser -u ctrun -- env CTRUN_HOME=/var/lib/ctrun"
        " ctrun serve token add acme -p code-exec -p chatbot"
    ).strip()

    def call(code, **job):
        body = json.dumps({"code": code, **job})
        url = "http://127.0.0.1:9000/v1/exec"
        result = json.loads(machine.user(f"curl --oauth2-bearer {token} --json '{body}' {url}"))
        assert result["status"] == "ok", result
        return result

    assert call("print(6 * 7)", profile="chatbot")["stdout"] == "42\n"
    sandbox = call('open("kept", "w").write("42")', session="notes")["sandbox_id"]

    pid = machine.root("systemctl show --value --property=MainPID ctrun").strip()
    status = machine.root(f"cat /proc/{pid}/status")
    for line in ["CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"]:
        assert line in status
    assert machine.root(f"ps -o user= {pid}") == "ctrun\n"
    assert "Read-only" in machine.attempt(f"touch /proc/{pid}/root/etc/mark").stderr
    assert machine.root("touch /etc/mark; stat -c %a /var/lib/ctrun") == "700\n"

    # An upgrade restarts it.
    machine.root(f"dpkg --install /tmp/{deb.name}")
    wait_until(lambda: is_serving(machine, 9000))
    assert docker("ps", "-aq", "--filter", f"id={sandbox}") == ""
    restored = call('print(open("kept").read())', session="notes")
    assert (restored["stdout"], restored["session_state"]) == ("42\n", "restored")

    machine.root("dpkg --purge ctrun")
    assert machine.attempt("pgrep --uid ctrun").stdout == ""
    assert docker("ps", "-aq", "--filter", f"id={restored['sandbox_id']}") == ""
    assert "work.tar" in machine.root("find /var/lib/ctrun/state/sessions")
