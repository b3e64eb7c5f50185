"""The shipped manifests on the real cluster: `ctrun serve` in a pod, with its own role."""

import contextlib
import json
import re
import secrets
import shutil
import subprocess

import pytest
from harness import BUILD, IMAGE, ROOT, docker, wait_until
from kubernetes_cluster import kubectl, node, running

ACCOUNT = "--as=system:serviceaccount:ctrun:ctrun"
SANDBOXES = "--namespace=ctrun-sandboxes"
SERVER = "--namespace=ctrun"
VOLUME = {
    "apiVersion": "v1",
    "kind": "PersistentVolume",
    "metadata": {"name": "ctrun-state"},
    "spec": {
        "capacity": {"storage": "20Gi"},
        "accessModes": ["ReadWriteOncePod"],
        "hostPath": {"path": "/var/lib/ctrun-state"},
    },
}


def build_server_image(folder):
    """serve.Dockerfile, over local stand-ins for the two images that it starts from."""
    root = folder / "root/usr/local"
    for part in ("bin", "libexec"):
        shutil.copytree(BUILD / part, root / part)
    shutil.copy(shutil.which("kubectl"), folder)
    (root / "lib").mkdir()
    programs = [root / "bin/ctrun", *(root / "libexec/ctrun").iterdir()]
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    for library in set(re.findall(r"=> (/\S+)", linked)):
        if not re.search(r"/lib[cm]\.so", library):
            shutil.copy(library, root / "lib")
    tag = f"ctrun/test-{secrets.token_hex(4)}"
    recipes = {
        "SERVE": f"FROM {IMAGE}\nCOPY root /\nRUN ldconfig\n",
        "KUBECTL": "FROM scratch\nCOPY kubectl /bin/kubectl\n",
    }
    with contextlib.ExitStack() as stack:
        for name, recipe in recipes.items():
            (folder / "Dockerfile").write_text(recipe)
            docker("build", "--force-rm", "--network=none", f"--tag={tag}:{name}", folder)
            stack.callback(docker, "image", "rm", f"{tag}:{name}")
        (folder / "empty").mkdir()
        shutil.copy(ROOT / "deploy/kubernetes/serve.Dockerfile", folder / "empty/Dockerfile")
        bases = [f"--build-arg={name}={tag}:{name}" for name in recipes]
        node("build", "ctrun/serve-kubernetes", folder / "empty", *bases)


@pytest.fixture(scope="module", autouse=True)
def deployment(tmp_path_factory):
    manifests = tmp_path_factory.mktemp("deploy")
    shutil.copytree(ROOT / "deploy/kubernetes", manifests, dirs_exist_ok=True)
    for path in manifests.glob("*.yaml"):
        text = path.read_text().replace("registry: registry.example.com/ctrun", "")
        path.write_text(text.replace("registry.example.com/", ""))

    with running():
        build_server_image(tmp_path_factory.mktemp("image"))
        node("enter", "install", "-d", "--owner=65532", VOLUME["spec"]["hostPath"]["path"])
        kubectl("apply", "-f-", input=json.dumps(VOLUME))
        kubectl("apply", "-k", manifests)
        yield
        kubectl("delete", "--wait=false", "-k", manifests)
        kubectl("delete", "--wait=false", "-f-", input=json.dumps(VOLUME))


def servers(phase):
    selector = f"--field-selector=status.phase={phase}"
    return kubectl("get", "pods", SERVER, selector, "-o", "name").split()


def in_server(*words):
    pod = wait_until(lambda: servers("Running"), 120)[0]
    kubectl("wait", SERVER, pod, "--for=condition=Ready", "--timeout=90s")
    return kubectl("exec", SERVER, pod, "--", *words)


@pytest.fixture(scope="module")
def call():
    token = in_server("ctrun", "serve", "token", "add", f"t{id(VOLUME)}").strip()

    def post(**job):
        headers = ["-H", f"Authorization: Bearer {token}", "--json", json.dumps(job)]
        return json.loads(in_server("curl", "-s", *headers, "http://127.0.0.1:8750/v1/exec"))

    return post


def test_the_server_runs_code_with_its_role(call):
    result = call(code="print(6 * 7)")
    assert result["stdout"] == "42\n", result
    assert result["enforced"]["backend"] == "kubernetes"


def test_doctor_finds_the_role_enough():
    report = json.loads(in_server("ctrun", "doctor", "--json"))
    assert report["ok"], report
    assert "rights" in [row["check"] for row in report["checks"]]


def test_a_second_replica_waits_and_then_takes_over_the_sessions(call):
    assert call(command="echo kept > file", session="s")["status"] == "ok"
    (first,) = servers("Running")
    kubectl("scale", SERVER, "deployment/ctrun", "--replicas=2")
    wait_until(lambda: "ReadWriteOncePod" in kubectl("get", "pods", SERVER, "-o", "json"))
    assert servers("Running") == [first]

    kubectl("delete", SERVER, first)
    result = call(command="cat file", session="s")
    assert (result["stdout"], result["session_state"]) == ("kept\n", "restored")
    assert len(servers("Running")) == 1


@pytest.mark.parametrize(
    "request_",
    [
        f"get secrets {SANDBOXES}",
        f"get pods --subresource=log {SANDBOXES}",
        f"create pods --subresource=attach {SANDBOXES}",
        f"patch pods {SANDBOXES}",
        f"create pods --subresource=exec {SERVER}",
        "create pods --namespace=default",
    ],
)
def test_the_role_allows_nothing_else(request_):
    assert kubectl("auth", "can-i", ACCOUNT, *request_.split(), check=False).stdout == "no\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"hostname"', '"hostPID": true, "hostname"'),
        ('"automountServiceAccountToken": false', '"automountServiceAccountToken": true'),
        ('"tmp", "emptyDir": {"medium": "Memory"}', '"tmp", "hostPath": {"path": "/absent"}'),
        ('"NET_ADMIN"', '"SYS_ADMIN"'),
        ('"RuntimeDefault"', '"Unconfined"'),
    ],
)
def test_the_role_can_create_only_a_confined_pod(old, new):
    pod = (ROOT / "src/backend/kubernetes/pod.json").read_text()
    pod = pod.replace('"labels"', '"name": "trial", "labels"')
    pod = pod.replace('"command"', '"image": "ctrun/absent", "command"')
    create = ["create", ACCOUNT, SANDBOXES, "--dry-run=server", "-f-"]
    kubectl(*create, input=pod)
    refusal = kubectl(*create, input=pod.replace(old, new), check=False)
    assert "ValidatingAdmissionPolicy 'ctrun-sandboxes'" in refusal.stderr
