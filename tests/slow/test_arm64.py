"""The guest for arm64: that it builds, is picked for such an engine, and works under qemu-user.

qemu-user has no seccomp, so the guest can start no program there; `scripts/test arm64` covers that.
"""

import io
import re
import shutil
import struct
import subprocess
import tarfile

import harness
import pytest
from engine_fixtures import refusal
from harness import BUILD, ROOT

pytest_plugins = ["engine_fixtures"]

GUEST = "libexec/ctrun/ctrun-guest-arm64"
FRAMES = ["", *re.findall(r"^    FRAME_(\w+)", (ROOT / "src/wire/frame.h").read_text(), re.M)]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """The build under test, with the second guest added."""
    cross, copy = tmp_path_factory.mktemp("cross"), tmp_path_factory.mktemp("build")
    subprocess.run(["cmake", "-S", ROOT, "-B", cross, "-DCTRUN_ARM64_GUEST=ON"], check=True)
    subprocess.run(["cmake", "--build", cross, "--target", "ctrun-guest-arm64"], check=True)
    for folder in ("bin", "libexec"):
        shutil.copytree(BUILD / folder, copy / folder)
    shutil.copy(cross / GUEST, copy / GUEST)
    return copy


def as_arm64(proxy, request):
    """The engine and its images claim to be arm64, and no container starts."""
    if request.path == "/info":
        return request.answer(200, proxy.ask(request) | {"Architecture": "aarch64"})
    if request.path.startswith("/images/") and "Id" in (image := proxy.ask(request)):
        return request.answer(200, image | {"Architecture": "arm64"})
    if request.method == "PUT":
        return request.answer(500, {"message": "far enough"})
    return False


def test_the_engine_picks_the_guest(build, new_proxy, new_ctrun, monkeypatch):
    proxy = new_proxy(lambda request: as_arm64(proxy, request))
    ctrun = new_ctrun(DOCKER_HOST=proxy.url)
    if not (BUILD / GUEST).exists():
        assert "CTRUN_ARM64_GUEST" in refusal(ctrun, "--no-daemon", "--pull=never")["message"]

    monkeypatch.setattr(harness, "CTRUN", str(build / "bin/ctrun"))
    assert "far enough" in refusal(ctrun, "--no-daemon", "--pull=never")["message"]
    upload = next(request.body for request in proxy.requests if request.method == "PUT")
    with tarfile.open(fileobj=io.BytesIO(upload)) as tar:
        assert tar.extractfile("ctrun-guest").read() == (build / GUEST).read_bytes()


def converse(build, work, flags, requests, last):
    """The frames with which the guest, as PID 1, answers empty ones."""
    walls = ["--unshare-all", "--as-pid-1", "--die-with-parent", "--proc", "/proc"]
    walls += ["--tmpfs", "/tmp", "--bind", work, "/work", "--ro-bind", build / GUEST, "/guest"]
    for folder in ("/usr", "/lib", "/lib64"):
        walls += ["--ro-bind-try", folder, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bwrap", *walls, "qemu-aarch64", "/guest", *flags], **pipes) as guest:
        for channel, name in enumerate(requests):
            guest.stdin.write(struct.pack(">3I", FRAMES.index(name), channel, 0))
        guest.stdin.flush()
        frames = []
        while not frames or frames[-1][0] != last:
            kind, _, size = struct.unpack(">3I", guest.stdout.read(12))
            frames.append((FRAMES[kind], guest.stdout.read(size)))
    return frames


def test_it_refuses_to_go_on_without_seccomp(build, tmp_path):
    [(_, facts)] = converse(build, tmp_path, [], ["HELLO"], "READY")
    assert b"ctrun needs seccomp filters" in facts


def test_it_recovers_files(build, tmp_path):
    content = bytes(range(256)) * 1000
    (tmp_path / "kept").write_bytes(content)
    frames = converse(build, tmp_path, ["--recover"], ["HELLO", "GET"], "END")
    assert any(b"kept" in payload for name, payload in frames if name == "ENTRY")
    assert b"".join(payload for name, payload in frames if name == "CONTENT") == content
