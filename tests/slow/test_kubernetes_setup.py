"""Reaching a cluster: kubeconfigs, registries, runtime classes, `ctrun doctor`."""

import json
import secrets
import socket
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, wait_until
from kubernetes_cluster import SETTINGS, kubectl, node
from kubernetes_fixtures import create, pods_of, start_session
from test_images import BCRYPT, PASSWORD, USER

pytest_plugins = ["kubernetes_fixtures"]

REGISTRY = "127.0.0.1:5000"


@pytest.fixture
def ctrun(on_cluster):
    return on_cluster


def kubeconfig_with(folder, change):
    config = json.loads(kubectl("config", "view", "--raw", "-o", "json"))
    change(config)
    (folder / "kubeconfig").write_text(json.dumps(config))
    return str(folder / "kubeconfig")


def move_to_new_namespace(ctrun, folder):
    name = f"other-{secrets.token_hex(4)}"
    create("Namespace", name)
    wait_until(lambda: kubectl("get", "serviceaccounts", "-n", name, "-o", "name"))
    ctrun.env["KUBECONFIG"] = kubeconfig_with(
        folder, lambda config: config["contexts"][0]["context"].update(namespace=name)
    )
    return name


def classy(ctrun, handler):
    """The flags for a profile whose RuntimeClass has that handler."""
    name = f"class-{secrets.token_hex(4)}"
    if handler:
        create("RuntimeClass", name, "node.k8s.io/v1", handler=handler)
    return ["-p", ctrun.profile(name, f"runtime: {name}\npool: {{size: 0}}")]


def findings(ctrun, *flags, **options):
    return {row["check"]: row for row in ctrun.json("doctor", *flags, **options)["checks"]}


def test_a_changed_context_gets_its_own_pool(ctrun, tmp_path):
    ctrun.env["KUBECONFIG"] = kubeconfig_with(tmp_path, lambda _: None)
    first = start_session(ctrun)
    pooled = ["-p", ctrun.profile("one", "pool: {size: 1}")]
    ctrun.ok("warm", *pooled)
    other = move_to_new_namespace(ctrun, tmp_path)

    assert not ctrun.json("run", *pooled, "true")["warm"]
    assert wait_until(lambda: pods_of(ctrun, "-n", other))
    assert ctrun.json("run", "-s", "s", "true")["sandbox_id"] == first
    ctrun.ok("stop")
    wait_until(lambda: not pods_of(ctrun, "--all-namespaces"))


def test_a_kubeconfig_with_an_exec_plugin(ctrun, tmp_path):
    token = kubectl("config", "view", "--raw", "-o", "jsonpath={.users[0].user.token}")
    version = "client.authentication.k8s.io/v1"
    answer = tmp_path / "answer"
    plugin = {"apiVersion": version, "command": "cat", "args": [str(answer)]}
    user = {"exec": {**plugin, "interactiveMode": "Never"}}
    relative = Path(kubeconfig_with(tmp_path, lambda c: c["users"][0].update(user=user))).name

    def run_with(token):
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
        answer.write_text(json.dumps(credential))
        return ctrun.json("run", "echo", "42", env={"KUBECONFIG": relative}, cwd=tmp_path)

    assert run_with("wrong")["error"]["code"] == "engine_permission"
    assert run_with(token)["stdout"] == "42\n"
    ctrun.ok("stop")
    assert subprocess.run(["grep", "-rqF", token, ctrun.home], check=False).returncode == 1


def test_a_cluster_that_is_down(ctrun, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unheard.getsockname()[1]}"
        ctrun.env["KUBECONFIG"] = kubeconfig_with(
            tmp_path, lambda config: config["clusters"][0]["cluster"].update(server=server)
        )
        assert ctrun.json("run", "true")["error"]["code"] == "engine_unavailable"
        assert findings(ctrun)["cluster"]["status"] == "problem"


def test_a_namespace_that_forbids_the_pod_or_is_full(ctrun, tmp_path):
    name = move_to_new_namespace(ctrun, tmp_path)
    kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=baseline")
    assert "sandboxes.yaml" in wait_until(lambda: findings(ctrun)["container"]["remedy"])

    kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce-")
    kubectl("create", "quota", "none", "--hard=pods=0", "-n", name)
    wait_until(lambda: kubectl("get", "quota", "none", "-n", name, "-o=jsonpath={.status.used}"))
    assert ctrun.json("run", "true")["error"]["code"] == "overloaded"


@pytest.fixture
def registry(cluster, tmp_path):
    """On the node's own loopback, with ctrun's images under /team and a password."""
    (tmp_path / "users").write_text(f"{USER}:{BCRYPT}\n")
    settings = {
        "version": "0.1",
        "http": {"addr": REGISTRY},
        "storage": {"filesystem": {"rootdirectory": str(tmp_path)}},
        "auth": {"htpasswd": {"realm": "test", "path": str(tmp_path / "users")}},
    }
    (tmp_path / "config.yml").write_text(json.dumps(settings))
    log = tmp_path / "log"
    serve = ["sh", "-c", 'echo $$; exec docker-registry serve "$0"', tmp_path / "config.yml"]
    command = [ROOT / "scripts/test-cluster", "enter", *serve]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out):
        wait_until(lambda: "listening on" in log.read_text())
        try:
            push = ["ctr", "-n=k8s.io", "images", "push", "--plain-http", f"-u={USER}:{PASSWORD}"]
            for name in ("guest", "python"):
                node(
                    "enter",
                    *push,
                    f"{REGISTRY}/team/{name}:latest",
                    f"docker.io/ctrun/{name}:latest",
                )
            yield log
        finally:
            node("enter", "kill", log.read_text().split()[0])


def test_nodes_pull_from_the_registry_with_the_namespaces_secret(ctrun, registry, tmp_path):
    name = move_to_new_namespace(ctrun, tmp_path)
    (ctrun.config / "config.yaml").write_text(
        f"{SETTINGS}default_profile: no-pool\nregistry: {REGISTRY}/team\n"
    )
    refusal = ctrun.json("run", "true")["error"]
    assert refusal["code"] == "image"
    assert f"cannot pull {REGISTRY}/team/guest" in refusal["message"]

    login = [f"--docker-server={REGISTRY}", f"--docker-username={USER}"]
    login.append(f"--docker-password={PASSWORD}")
    kubectl("create", "secret", "docker-registry", "login", "-n", name, *login)
    patch = json.dumps({"imagePullSecrets": [{"name": "login"}]})
    kubectl("patch", "serviceaccount", "default", "-n", name, "-p", patch)
    pod = start_session(ctrun)
    images = kubectl("get", "pod", pod, "-n", name, "-o=jsonpath={.spec.containers[*].image}")
    assert images == f"{REGISTRY}/team/python {REGISTRY}/team/guest"
    assert ctrun.json("run", "--image", "ctrun/absent", "true")["error"]["code"] == "image"


def test_a_runtime_class_picks_the_nodes_handler(ctrun):
    def run_by_second_handler():
        return len(node("enter", "runc", "--root=/run/second/k8s.io", "list", "-q").split())

    node("enter", "mkdir", "-p", "/run/second/k8s.io")
    assert run_by_second_handler() == 0
    start_session(ctrun, *classy(ctrun, "second"))
    assert run_by_second_handler() == len(["pause", "sandbox", "relay"])


@pytest.mark.parametrize(
    ("handler", "complaint"),
    [
        (None, "create a RuntimeClass"),
        ("absent", "the node lacks the handler"),
    ],
)
def test_a_runtime_that_cannot_hold_a_sandbox_is_refused(ctrun, handler, complaint):
    refusal = ctrun.json("run", *classy(ctrun, handler), "true")["error"]
    assert refusal["code"] == "confinement", refusal
    assert complaint in refusal["message"]
    wait_until(lambda: not pods_of(ctrun))


def test_doctor_checks_the_cluster_of_a_profile_and_not_docker(ctrun, tmp_path):
    (ctrun.config / "config.yaml").unlink()
    pods = ctrun.profile("pods", "backend: kubernetes", extends="multi-user")
    found = findings(ctrun, "-p", pods, env={"DOCKER_HOST": f"unix://{tmp_path}/absent"})
    assert "engine" not in found
    for check in ("cluster", "version", "rights", "images", "container"):
        assert found[check]["status"] == "ok", found


def test_doctor_names_the_rights_that_are_missing(ctrun, tmp_path):
    name = f"viewer-{secrets.token_hex(4)}"
    kubectl("create", "role", name, "--verb=create,get,list,watch", "--resource=pods")
    kubectl("create", "rolebinding", name, f"--role={name}", f"--user={name}")
    path = kubeconfig_with(tmp_path, lambda config: config["users"][0]["user"].update({"as": name}))
    found = findings(ctrun, env={"KUBECONFIG": path})
    assert found["rights"]["detail"] == "you may not delete, exec in pods there"
    assert "container" not in found


def test_image_says_that_it_is_not_about_the_nodes(ctrun):
    assert b"whose nodes pull for themselves" in ctrun("image", "ls").stderr
