"""What is particular to pods, on the real cluster of scripts/test-cluster."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, IMAGE, ROOT, wait_until
from kubernetes_cluster import FOLDER, KUBECONFIG, SETTINGS, kubectl, node, pod_exists, running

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


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running():
        yield


@pytest.fixture
def ctrun(new_ctrun):
    instance = new_ctrun(KUBECONFIG=KUBECONFIG)
    instance.profile("no-pool", "pool: {size: 0}")
    (instance.config / "config.yaml").write_text(f"{SETTINGS}default_profile: no-pool\n")
    return instance


def pods_of(ctrun, *flags):
    owner = os.readlink(ctrun.state / "owner")
    return kubectl("get", "pods", *flags, "-l", f"ctrun/owner={owner}", "-o", "name").split()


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


def start_session(ctrun, name="s"):
    result = ctrun.json("run", "-s", name, "sh", "-c", "echo kept > file")
    assert result["status"] == "ok", result
    return result["sandbox_id"]


def kubeconfig_with(folder, change):
    config = json.loads(kubectl("config", "view", "--raw", "-o", "json"))
    change(config)
    (folder / "kubeconfig").write_text(json.dumps(config))
    return str(folder / "kubeconfig")


def editing_pods(folder, change):
    """A kubectl that edits the pod stands in for a mutating webhook."""
    wrapper = folder / "kubectl"
    wrapper.write_text(
        '#!/bin/sh\nPATH=${PATH#*:}\ncase "$*" in *--filename=-*)\n'
        f'sed \'{change}\' | kubectl "$@"; exit\nesac\nexec kubectl "$@"\n'
    )
    wrapper.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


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


def test_a_changed_context_gets_its_own_pool(ctrun, tmp_path):
    other = f"other-{secrets.token_hex(4)}"
    kubectl("create", "namespace", other)
    wait_until(lambda: kubectl("get", "serviceaccounts", "-n", other, "-o", "name"))

    def add_context(config):
        context = {**config["contexts"][0]["context"], "namespace": other}
        config["contexts"].append({"name": "other", "context": context})

    ctrun.env["KUBECONFIG"] = path = kubeconfig_with(tmp_path, add_context)
    first = start_session(ctrun)
    pooled = ["-p", ctrun.profile("one", "pool: {size: 1}")]
    ctrun.ok("warm", *pooled)
    kubectl("config", "use-context", "other", f"--kubeconfig={path}")

    assert not ctrun.json("run", *pooled, "true")["warm"]
    assert wait_until(lambda: pods_of(ctrun, "-n", other))
    assert ctrun.json("run", "-s", "s", "true")["sandbox_id"] == first
    ctrun.ok("stop")
    wait_until(lambda: not pods_of(ctrun, "--all-namespaces"))


def test_a_kubeconfig_with_an_exec_plugin(ctrun, tmp_path):
    def use_plugin(config):
        version = "client.authentication.k8s.io/v1"
        user = config["users"][0]
        answer = {"apiVersion": version, "kind": "ExecCredential", "status": user["user"]}
        plugin = {"apiVersion": version, "command": "echo", "interactiveMode": "Never"}
        user["user"] = {"exec": {**plugin, "args": [json.dumps(answer)]}}

    relative = Path(kubeconfig_with(tmp_path, use_plugin)).name
    assert ctrun.ok("run", "echo", "42", env={"KUBECONFIG": relative}, cwd=tmp_path) == "42\n"


def test_a_runtime_is_a_runtime_class(ctrun):
    name = f"class-{secrets.token_hex(4)}"
    words = ["-p", ctrun.profile("classy", f"runtime: {name}\npool: {{size: 0}}"), "-s", "s"]
    assert "create a RuntimeClass" in ctrun.json("run", *words, "true")["error"]["message"]

    manifest = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"}
    kubectl("create", "-f-", input=json.dumps({**manifest, "metadata": {"name": name}}))
    pod = ctrun.json("run", *words, "true")["sandbox_id"]
    assert kubectl("get", "pod", pod, "-o", "jsonpath={.spec.runtimeClassName}") == name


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
