"""What is particular to pods, on the real cluster of scripts/test-cluster."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, IMAGE, ROOT, wait_until
from kubernetes_cluster import FOLDER, KUBECONFIG, kubectl, node, pod_exists
from kubernetes_fixtures import pods_of, start_session, wrapped_kubectl

pytest_plugins = ["kubernetes_fixtures"]

NODE_ADDRESS = "10.200.0.1"
CONNECT = f"import socket; socket.create_connection(('{NODE_ADDRESS}', 6443), 5); print('reached')"
COUNT_THREADS = """
import threading
started = 0
try:
    while started < 200:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        started += 1
except RuntimeError:
    pass
print(started)
"""


@pytest.fixture
def ctrun(on_cluster):
    return on_cluster


def ordinary_pod(code):
    """Runs `code` with none of ctrun's precautions, and returns the pod's name."""
    name = f"control-{secrets.token_hex(4)}"
    flags = [f"--image={IMAGE}", "--image-pull-policy=Never", "--restart=Never"]
    kubectl("run", name, *flags, "--command", "--", "python3", "-c", code)
    kubectl("wait", f"pod/{name}", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s")
    return name


def node_holds(text):
    """Whether it is in the node's logs, the kubelet's files, or the daemons' logs and database."""
    places = [FOLDER / "log", FOLDER / "lib/kubelet", FOLDER / "lib/etcd", *FOLDER.glob("*.log")]
    found = subprocess.run(["grep", "-rqsF", "--devices=skip", text, *places], check=False)
    return found.returncode == 0


def editing_pods(folder, change):
    """A kubectl that edits the pod stands in for a mutating webhook."""
    return wrapped_kubectl(folder, f"*--filename=-*) sed '{change}' | kubectl \"$@\"; exit")


def test_a_run_gets_a_confined_pod_that_goes_afterwards(ctrun):
    script = "id -un; stat -c %U /work; env; ls /var/run/secrets; getent hosts localhost"
    result = ctrun.json("run", "sh", "-c", script)
    assert result["enforced"]["backend"] == "kubernetes"
    assert result["stdout"].startswith("sandbox\nsandbox\n")
    assert "localhost" in result["stdout"]
    assert "KUBERNETES" not in result["stdout"]
    assert "No such file" in result["stderr"]
    wait_until(lambda: not pod_exists(result["sandbox_id"]))


def test_the_network_is_cut_where_no_policy_is_enforced(ctrun):
    assert kubectl("logs", ordinary_pod(CONNECT)) == "reached\n"
    assert "Network is unreachable" in ctrun.json("exec", "-c", CONNECT)["stderr"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ('s|"/.ctrun/private/termination-log"|"/.ctrun/hosts"|', "a read-only root"),
        ('s|"enter","[0-9]*"|"enter","0"|', "the pids cap"),
        ('s|"sizeLimit":"134217728"|"sizeLimit":"400Mi"|', "the disk cap"),
        ('s|"hostname"|"hostNetwork":true,"hostname"|', "no network namespace of its own"),
    ],
)
def test_a_pod_that_the_cluster_has_weakened_is_refused(ctrun, tmp_path, change, complaint):
    result = ctrun.json("run", "true", env=editing_pods(tmp_path, change))
    assert result["error"]["code"] == "confinement", result
    assert complaint in result["error"]["message"]


def test_a_guest_of_another_version_is_refused(ctrun, tmp_path):
    for name in ("ctrun-guest", "ctrun-pod"):
        shutil.copy(BUILD / "libexec/ctrun" / name, tmp_path)
    program = tmp_path / "ctrun-pod"
    program.write_bytes(re.sub(rb"[0-9a-f]{64}\0", b"f" * 64 + b"\0", program.read_bytes()))
    shutil.copy(ROOT / "deploy/kubernetes/guest.Dockerfile", tmp_path / "Dockerfile")
    node("build", "ctrun/other-guest", tmp_path)
    variables = editing_pods(tmp_path, "s|ctrun/guest|ctrun/other-guest|g")
    assert "another version" in ctrun.json("run", "true", env=variables)["error"]["message"]


def test_nothing_of_the_users_reaches_the_node_or_a_second_attacher(ctrun):
    control, secret = secrets.token_hex(), secrets.token_hex()
    ordinary_pod(f"print('{control}'[::-1])")
    assert node_holds(control[::-1])

    pod = start_session(ctrun)
    attach = ["kubectl", f"--kubeconfig={KUBECONFIG}", "attach", pod, "-c"]
    attachers = [
        subprocess.Popen([*attach, name], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for name in ("sandbox", "relay")
    ]
    second = kubectl("exec", pod, "-c", "relay", "--", "/ctrun-pod", "connect", check=False)
    assert "takes no stream" in second.stderr

    places = "/dev/stdout /dev/stderr /proc/1/fd/1 /dev/termination-log /.ctrun/private/* file"
    result = ctrun.json("run", "-s", "s", "sh", "-c", f"echo {secret} | tee {places}")
    assert secret in result["stdout"]
    assert not node_holds(secret)
    for attacher in attachers:
        attacher.kill()
        assert secret.encode() not in attacher.communicate()[0]


def test_each_pod_has_its_own_pids(ctrun):
    assert kubectl("logs", ordinary_pod(COUNT_THREADS)) == "200\n"
    hog = "for i in $(seq 24); do sleep 100 & done"
    ctrun.ok("run", "-s", "hog", "--pids", 32, "sh", "-c", hog)
    assert 24 < int(ctrun.ok("exec", "--pids", 32, "-c", COUNT_THREADS)) < 32


def test_a_deleted_pod_is_reported(ctrun):
    pod = start_session(ctrun)
    call = ctrun.spawn("run", "-s", "s", "sh", "-c", "echo; sleep 25")
    call.stdout.readline()
    kubectl("delete", "pod", pod)
    assert f"the pod {pod} was deleted" in call.communicate()[1].decode()
    assert call.returncode == 125
    assert ctrun.json("run", "-s", "s", "true")["error"]["code"] == "session_lost"
    assert ctrun.json("run", "-s", "s", "true")["status"] == "ok"


def test_a_killed_caller_takes_its_pod_along(ctrun):
    with ctrun.spawn("run", "--timeout", 100, "sh", "-c", "echo; sleep 100") as call:
        call.stdout.readline()
        assert pods_of(ctrun)
        call.kill()
    wait_until(lambda: not pods_of(ctrun), 60)


def test_the_next_broker_recovers_sessions_and_sweeps_the_rest(ctrun):
    start_session(ctrun)
    ctrun.ok("warm", "-p", ctrun.profile("one", "pool: {size: 1}"))
    left = pods_of(ctrun)
    assert len(left) == 2
    os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    wait_until(lambda: pods_of(ctrun, "--field-selector=status.phase=Succeeded"))

    assert ctrun.ok("run", "-s", "s", "cat", "file") == "kept\n"
    wait_until(lambda: not set(left) & set(pods_of(ctrun)))


def test_an_api_server_restart_loses_the_call_but_no_file_and_leaks_no_pod(ctrun):
    start_session(ctrun)
    call = ctrun.spawn("run", "--timeout", 100, "sh", "-c", "echo; sleep 100")
    call.stdout.readline()
    node("restart-api")
    assert b"cut off by the API server" in call.communicate()[1]
    assert ctrun.ok("run", "-s", "s", "cat", "file") == "kept\n"
    ctrun.ok("stop")
    wait_until(lambda: not pods_of(ctrun), 90)


def test_a_pod_whose_creation_went_unanswered_is_deleted_after_the_outage(ctrun, tmp_path):
    outage = tmp_path / "outage"
    outage.touch()
    cases = '*--filename=-*) kubectl "$@"; echo unexpected EOF >&2; exit 1;;\n'
    cases += f"*delete*) test -e {outage} && exit 1"
    result = ctrun.json("run", "true", env=wrapped_kubectl(tmp_path, cases))
    assert result["error"]["code"] == "engine"
    assert pods_of(ctrun)
    outage.unlink()
    wait_until(lambda: not pods_of(ctrun), 60)


def test_stop_takes_a_pending_pod_along(ctrun, tmp_path):
    ctrun.env |= editing_pods(tmp_path, 's|"hostname"|"nodeSelector":{"no":"node"},"hostname"|')
    ctrun.ok("run", "--dry-run", "true")
    with ctrun.spawn("run", "--json", "true") as call:
        wait_until(lambda: pods_of(ctrun))
        ctrun.ok("stop")
        assert not pods_of(ctrun)
        assert json.loads(call.communicate()[0])["status"] == "cancelled"


def test_the_dry_runs_line_works(ctrun):
    line = next(x for x in ctrun.ok("run", "--dry-run", "id", "-un").splitlines() if "kubectl" in x)
    done = subprocess.run(line, shell=True, env=ctrun.env, input=b"", capture_output=True)
    assert b"sandbox" in done.stdout, done


def test_what_a_pod_cannot_have_is_refused(ctrun, tmp_path):
    folder = ctrun.profile("folder", f"files: {{read: [{tmp_path}]}}")
    for words, variables, complaint in [
        (["-p", folder], {}, "a pod cannot see this machine's folders"),
        (["--with", "requests"], {}, "packages need a container of Docker's"),
        (["--image", "ctrun/absent"], {}, "the node has no image ctrun/absent"),
        (["--image", "absent", "--pull", "never"], {}, "drop --pull"),
        ([], {"KUBECONFIG": str(tmp_path / "none")}, "no Kubernetes cluster is selected"),
    ]:
        result = ctrun.json("exec", *words, "-c", "1", env=variables)
        assert complaint in result["error"]["message"]
    wait_until(lambda: not pods_of(ctrun))


def test_a_skill_is_pinned_only_by_digest(ctrun):
    refused = ctrun("skill", "add", "calculator-python")
    assert (refused.returncode, b"cannot pin the tag" in refused.stderr) == (125, True)
    exact = ctrun.profile("exact", f"image: {IMAGE}@sha256:{'0' * 64}")
    ctrun.ok("skill", "add", "-p", exact, "calculator-python")
