"""Engines of the caller's own, and ways to reach one from afar.

Each is a context manager that takes an empty folder with a short path, and yields the variables
that select it. The engines need root.
"""

import contextlib
import ctypes
import getpass
import json
import os
import select
import shutil
import signal
import socket
import socketserver
import ssl
import subprocess
import threading
import uuid
from pathlib import Path

from harness import IMAGE, docker, wait_until

LOOPBACK = "127.0.0.1"
CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def running(folder, *command):
    with (
        open(folder / "log", "ab") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            yield server
        finally:
            server.terminate()


@contextlib.contextmanager
def own_network():
    """Moves the caller, and so whatever it starts, to a network that has only loopback."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(CLONE_NEWNET) == 0, "a private engine needs root"
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


def copy_image(name, url):
    with subprocess.Popen(["docker", "save", name], stdout=subprocess.PIPE) as save:
        docker("--host", url, "load", stdin=save.stdout)


@contextlib.contextmanager
def engine(folder, *command):
    """In namespaces where it cannot touch the machine's bridges or mounts.

    The caller joins its network, so that they share a loopback as a user and an engine do.
    """
    url = f"unix://{folder}/socket"
    with own_network(), running(folder, "unshare", "--mount", *command) as server:
        wait_until(lambda: (folder / "socket").exists() or server.poll() is not None)
        assert server.poll() is None, (folder / "log").read_text()
        copy_image(IMAGE, url)
        try:
            yield {"DOCKER_HOST": url}
        finally:
            # Podman's containers would outlive it.
            for container in docker("--host", url, "ps", "-aq").split():
                subprocess.run(["docker", "--host", url, "rm", "-f", container], check=False)


def podman_command(folder):
    settings = f'runtime="runc"\ncgroup_manager="cgroupfs"\ntmp_dir="{folder}/tmp"'
    # Podman's own defaults are above what a confined root may set.
    limits = 'default_ulimits=["nofile=4096:4096", "nproc=4096:4096"]'
    (folder / "podman.conf").write_text(
        f'[engine]\n{settings}\nevents_logger="file"\n[containers]\n{limits}\n'
    )
    # Docker speaks plain HTTP to a registry on loopback unasked.
    (folder / "registries.conf").write_text(f'[[registry]]\nlocation="{LOOPBACK}"\ninsecure=true\n')
    return [
        *("env", f"CONTAINERS_CONF={folder}/podman.conf"),
        *(f"CONTAINERS_REGISTRIES_CONF={folder}/registries.conf", "podman"),
        *(f"--root={folder}/root", f"--runroot={folder}/run"),
    ]


def end_stragglers(folder):
    """Whether no process of the Podman in `folder` is left. A clean-up is left to finish.

    The monitor of an exec would wait for five minutes and then start one, so it is killed.
    """
    found = False
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(folder / "root") in (process / "cmdline").read_bytes():
                found = True
                if (process / "comm").read_text() == "conmon\n":
                    os.kill(int(process.name), signal.SIGKILL)
    return not found


@contextlib.contextmanager
def podman(folder):
    service = ("system", "service", "--time=0", f"unix://{folder}/socket")
    try:
        with engine(folder, *podman_command(folder), *service) as variables:
            yield variables
    finally:
        # Each container ends in a `podman container cleanup`, which writes to the folder.
        wait_until(lambda: end_stragglers(folder))


@contextlib.contextmanager
def rootless_podman(_):
    """The user's own, started as Podman's manual says, so it is only for a throwaway machine."""
    subprocess.run(["systemctl", "--user", "start", "podman.socket"], check=True)
    url = f"unix://{os.environ['XDG_RUNTIME_DIR']}/podman/podman.sock"
    if not docker("--host", url, "images", "--quiet", IMAGE):
        copy_image(IMAGE, url)
    yield {"DOCKER_HOST": url}


def dockerd(folder, settings):
    own = {
        "hosts": [f"unix://{folder}/socket"],
        "data-root": f"{folder}/root",
        "exec-root": f"{folder}/run",
        "pidfile": f"{folder}/pid",
        "containerd-namespace": f"ctrun-{uuid.uuid4().hex}",
        "bridge": "none",
        "iptables": False,
    }
    (folder / "daemon.json").write_text(json.dumps(own | settings))
    return engine(folder, "dockerd", f"--config-file={folder}/daemon.json")


def gvisor(folder, **other_runtimes):
    """Docker, with gVisor as its default runtime."""
    runsc = {"path": shutil.which("runsc"), "runtimeArgs": ["--network=none"]}
    runtimes = {"runsc": runsc, **other_runtimes}
    return dockerd(folder, {"runtimes": runtimes, "default-runtime": "runsc"})


def overlay2(folder):
    """Docker with its usual storage driver, whichever the machine's own engine has."""
    return dockerd(folder, {"storage-driver": "overlay2"})


def local_socket():
    url = docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
    return url.strip().removeprefix("unix://")


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def ssh(folder):
    """The machine's engine, behind an sshd that knows one key."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / key], check=True)
    port = free_port()
    (folder / "sshd_config").write_text(
        f"ListenAddress {LOOPBACK}:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
        "LogLevel VERBOSE\n"
        f"SetEnv DOCKER_HOST=unix://{local_socket()} HOME={folder}\n"
    )
    (folder / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\n"
    )
    # ssh finds its settings by the user's entry in passwd, whatever the environment says.
    (folder / "ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/ssh_config "$@"\n')
    (folder / "ssh").chmod(0o755)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)

    with running(folder, "/usr/sbin/sshd", "-De", "-f", folder / "sshd_config"):
        wait_until(lambda: "Server listening" in (folder / "log").read_text())
        yield {
            "DOCKER_HOST": f"ssh://{getpass.getuser()}@{LOOPBACK}:{port}",
            "PATH": f"{folder}:{os.environ['PATH']}",
        }


def make_certificates(folder):
    """As Docker names them, and the server's."""

    def make(certificate, key, name, *options):
        new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key]
        command = ["openssl", "req", "-x509", *new_key, *files, *options]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
    make("ca.pem", "ca.key", "authority")
    make("cert.pem", "key.pem", "client", *signed)
    make("server.pem", "server.key", "server", *signed, "-addext", f"subjectAltName=IP:{LOOPBACK}")


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as inner:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.server.wrap(self.request) as outer:
                inner.connect(self.server.engine)
                self.relay(inner, outer)

    @staticmethod
    def relay(inner, outer):
        """One thread, since a TLS connection is not safe in two, and so it must never block."""
        unsent = {inner: b"", outer: b""}
        peer = {inner: outer, outer: inner}
        again = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
        for end in peer:
            end.setblocking(False)
        talking = set(peer)
        while inner in talking:
            readers = [end for end in talking if not unsent[peer[end]]]
            readable, writable, _ = select.select(readers, [e for e in peer if unsent[e]], [])
            for end in writable:
                with contextlib.suppress(*again):
                    unsent[end] = unsent[end][end.send(unsent[end]) :]
            for end in readable:
                with contextlib.suppress(*again):
                    unsent[peer[end]] = end.recv(1 << 16)
                    # A client that has sent all of its stdin still awaits the output.
                    if not unsent[peer[end]]:
                        talking.remove(end)
                        inner.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def tcp_front(wrap=lambda connection: connection):
    """Yields the URL of a port that leads to the machine's engine."""
    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Relay) as server:
        server.daemon_threads, server.wrap, server.engine = True, wrap, local_socket()
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"tcp://{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def tls(folder):
    """The machine's engine, behind a front that asks for a client's certificate."""
    make_certificates(folder)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    with tcp_front(lambda connection: context.wrap_socket(connection, server_side=True)) as url:
        yield {"DOCKER_HOST": url, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(folder)}
