"""How a container is made, whatever its image declares."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from engine_fixtures import is_podman, refusal
from harness import BUILD, IMAGE, docker, wait_until

pytest_plugins = ["engine_fixtures"]

PROBE = """
for place in /data /work /tmp /dev/shm /etc; do
    (: > $place/new) 2>/dev/null && echo "writable $place"
done
read -r kept < /data/kept; echo "$kept $GREETING $PWD"
while read -r key value _; do [ $key = Uid: ] && echo "uid $value"; done < /proc/self/status
"""


@pytest.fixture(scope="module")
def hostile(images):
    return images.make(
        {"/data/kept": b"kept\n"},
        Entrypoint=["/bin/sh", "-c", "echo hijacked"],
        Cmd=["--recover"],
        User="0",
        WorkingDir="/elsewhere",
        Env=["GREETING=hello", "PATH=/bin"],
        Labels={"ctrun.owner": "forged"},
        Volumes={"/data/": {}, "/work": {}, "/tmp": {}, "/dev/shm": {}},
        Healthcheck={"Test": ["CMD", "/bin/sh", "-c", ": > /tmp/checked"], "Interval": 10**7},
    )


@pytest.fixture
def installation():
    """A copy of the build that anyone can run, with a guest that the engine has never seen."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "libexec/ctrun").mkdir(parents=True)
        shutil.copytree(BUILD / "bin", folder / "bin")
        for program in ("ctrund", "ctrun-guest"):
            shutil.copy(BUILD / "libexec/ctrun" / program, folder / "libexec/ctrun")
        with (folder / "libexec/ctrun/ctrun-guest").open("ab") as guest:
            guest.write(uuid.uuid4().bytes)
        yield folder


def guest_volumes(proxy):
    """The names of the volumes that were created through `proxy` and are still there."""
    names = {json.loads(r.body)["Name"] for r in proxy.requests if r.path == "/volumes/create"}
    return sorted(names & set(docker("volume", "ls", "-q").split()))


@pytest.mark.docker_command
def test_hostile_image(ctrun, hostile):
    script = f"{PROBE} sleep 0.3; [ ! -e /tmp/checked ]"
    assert ctrun.ok("run", "--image", hostile, "sh", "-c", script).splitlines() == [
        "writable /work",
        "writable /tmp",
        "writable /dev/shm",
        "kept hello /work",
        "uid 65532",
    ]


@pytest.mark.docker_command
def test_hostile_image_has_its_way_under_plain_docker(hostile):
    # Podman runs health checks only through systemd.
    checked = "" if is_podman() else "until [ -e /tmp/checked ]; do sleep 0.05; done"
    flags = ["--rm", "--network=none", "--read-only", "--entrypoint=sh"]
    lines = docker("run", *flags, hostile, "-c", PROBE + checked, timeout=60).splitlines()
    assert {"writable /data", "kept hello /elsewhere", "uid 0"} <= set(lines)


@pytest.mark.docker_command
@pytest.mark.host_folders
@pytest.mark.parametrize("place", ["folder", "volume"])
def test_a_paths_name_cannot_add_a_mount_option(ctrun, images, tmp_path, place):
    path = tmp_path / "a,U=false"
    path.mkdir(mode=0o755)
    if place == "folder":
        words = ["-p", ctrun.profile("odd", f'files: {{read: ["{path}"]}}')]
    else:
        words = ["--image", images.make({f"{path}/file": b""}, Volumes={str(path): {}})]
    if is_podman():
        assert "has a comma" in refusal(ctrun, "--no-daemon", *words)["message"]
    else:
        script = 'while read -r line; do echo "$line"; done </proc/mounts'
        assert f" {path} " in ctrun.ok("run", "--no-daemon", *words, "sh", "-c", script)


@pytest.mark.docker_command
@pytest.mark.host_folders
def test_dry_run_line_confines_in_the_same_way(ctrun, hostile, tmp_path):
    folder = tmp_path / ("a b" if is_podman() else 'a, "b"')
    folder.mkdir(mode=0o755)
    profile = ctrun.profile("reader", f"files: {{read: [{json.dumps(str(folder))}]}}")
    script = """
        grep -E '^(Uid|Cap...|NoNewPrivs|Seccomp):' /proc/self/status; ls /sys/class/net
        awk '$2 ~ "^/(work|tmp|dev/shm|)$" {print $2, substr($4, 1, 2)}' /proc/mounts | sort
        df --output=size,itotal /work /tmp /dev/shm
        cd /sys/fs/cgroup; cat memory.max pids.max cpu.max memory/memory.limit_in_bytes \\
            pids/pids.max cpu/cpu.cfs_quota_us 2>/dev/null; ulimit -n; ulimit -c
    """
    (folder / "probe").write_text(script)
    words = ["-p", profile, "--memory=300m", "--cpus=0.7", "--pids=33", "sh", folder / "probe"]
    line = ctrun.ok("run", "--dry-run", *words).splitlines()[-1]
    by_hand = subprocess.check_output(line, shell=True, stdin=subprocess.DEVNULL, text=True)
    assert "\n33\n" in by_hand
    assert by_hand == ctrun.ok("run", *words)

    plan = ctrun.json("run", "--dry-run", "--image", hostile, "sh", "-c", PROBE)["dry_run"]
    by_hand = subprocess.run(plan["command"], input="", capture_output=True, text=True, check=False)
    assert "writable /work" in by_hand.stdout
    assert "writable /data" not in by_hand.stdout


@pytest.mark.docker_command
def test_dry_run_line_fits_the_engine_before_the_image_is_there(ctrun, images):
    def flags(image):
        return ctrun.json("run", "--dry-run", "--cpus=512", "--image", image, "true")["dry_run"][
            "command"
        ][:-1]

    assert flags(images.name()) == flags(IMAGE)


def test_dry_run_refuses_what_is_no_images_name(ctrun):
    assert "is not an image's name" in refusal(ctrun, "--dry-run", "--image", "a" * 513)["message"]


def test_names_resolve_and_cpus_are_clamped(ctrun):
    code = "import getpass, socket as s; print(getpass.getuser(), s.gethostbyname(s.gethostname()))"
    assert ctrun.ok("exec", "--no-daemon", "--cpus=512", "-c", code) == "sandbox 127.0.0.1\n"


def test_flood_of_empty_files_meets_a_limit_before_the_memory_cap(ctrun):
    code = """
import errno, itertools
try:
    for count in itertools.count():
        open(f"{count:0200}", "w").close()
except OSError as error:
    print(errno.errorcode[error.errno], count > 30000)
for name in __import__("os").listdir():
    __import__("os").remove(name)
"""
    assert ctrun.ok("exec", "--no-daemon", "-c", code) == "ENOSPC True\n"


def test_system_calls_that_docker_allows_and_no_program_needs(ctrun):
    code = """
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
libc.adjtimex(None)
print(errno.errorcode[ctypes.get_errno()])
"""
    assert docker("run", "--rm", "--network=none", IMAGE, "python3", "-c", code) == "EFAULT\n"
    assert ctrun.ok("exec", "--no-daemon", "-c", code) == "EPERM\n"


def test_a_newer_c_library_can_change_a_files_mode(ctrun):
    code = """
import ctypes, errno
libc, fchmodat2 = ctypes.CDLL(None, use_errno=True), 452
libc.syscall(fchmodat2, -1, b"absent", 0, 0)
print(errno.errorcode[ctypes.get_errno()])
"""
    assert ctrun.ok("exec", "-c", code) in ("EBADF\n", "ENOSYS\n")


@pytest.mark.docker_command
def test_image_of_another_architecture(ctrun, images):
    error = refusal(ctrun, "--image", images.make(architecture="s390x"))
    assert error["code"] == "image"
    assert "s390x" in error["message"]


@pytest.mark.docker_command
def test_retag_and_removal_take_effect_on_the_next_run(ctrun, images):
    first, second, alias = images.make(), images.make(), images.name()
    ids = {name: docker("inspect", "--format={{.Id}}", name).strip() for name in (first, second)}
    words = ["--pull=never", "--image", alias, "sh", "-c", "read -r name < /name; echo $name"]
    for name in [first, second] * 10:
        docker("tag", name, alias)
        for _ in range(2):
            assert ctrun.json("run", "--dry-run", *words)["dry_run"]["image_id"] == ids[name]

    ctrun.ok("warm", "--image", alias, "--lang=shell")
    assert ctrun.ok("run", *words) == f"{second}\n"
    docker("tag", first, alias)
    assert ctrun.ok("run", *words) == f"{first}\n"
    docker("rmi", alias)
    assert f"no image {alias}" in refusal(ctrun, *words[:3])["message"]


@pytest.mark.parametrize("engine", ["local", "tunnelled", "without news"])
def test_image_is_remembered_only_while_news_flows(new_proxy, new_ctrun, engine):
    def hook(request):
        if request.path == "/info":
            changes = {"DriverStatus": []} | {
                "local": {},
                "tunnelled": {"Name": "elsewhere"},
                # Podman's store stands in for events.
                "without news": {"DockerRootDir": "/nonexistent"},
            }[engine]
            return request.answer(200, proxy.ask(request) | changes)
        if request.path.startswith("/events"):
            # Silence, whatever other tests do to their images.
            request.client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return engine == "without news" or not request.client.recv(1)
        return False

    proxy = new_proxy(hook)
    ctrun = new_ctrun(DOCKER_HOST=proxy.url)
    for _ in range(10):
        ctrun.ok("run", "--dry-run", "--image", IMAGE, "true")
    assert (proxy.count("GET", f"/images/{IMAGE}/") < 10) == (engine == "local")


def test_guest_volume_is_shared_made_again_and_pruned(new_proxy, new_ctrun, installation):
    def run(env):
        words = [installation / "bin/ctrun", "run", "--no-daemon", "--pull=never", "true"]
        subprocess.run(words, env=env, stdin=subprocess.DEVNULL, check=True)

    labels = ("--label=ctrun.volume=guest", "--label=ctrun.made=1")
    stale = docker("volume", "create", *labels).strip()
    proxy = new_proxy()
    envs = [new_ctrun(DOCKER_HOST=proxy.url).env for _ in range(3)]
    with ThreadPoolExecutor() as threads:
        list(threads.map(run, envs))
    pointer, content = guest_volumes(proxy)
    assert stale not in docker("volume", "ls", "-q")

    docker("volume", "rm", content)
    run(envs[0])
    assert guest_volumes(proxy)[0] == pointer
    assert len(docker("volume", "rm", *guest_volumes(proxy)).split()) == 2


def test_upload_of_a_killed_broker_is_swept(new_proxy, new_ctrun, installation):
    def hook(request):
        """Holds the first upload until its sender has gone."""
        return (
            request.method == "PUT" and proxy.count("PUT", "/") == 1 and not request.client.recv(1)
        )

    def call(*words):
        command = [installation / "bin/ctrun", *words]
        return subprocess.run(command, env=ctrun.env, input=b"", capture_output=True, check=False)

    proxy = new_proxy(hook)
    ctrun = new_ctrun(DOCKER_HOST=proxy.url)
    with ThreadPoolExecutor() as threads:
        threads.submit(call, "run", "--pull=never", "true")
        wait_until(lambda: proxy.count("PUT", "/"))
        [draft] = guest_volumes(proxy)
        os.kill(json.loads(call("status", "--json").stdout)["pid"], signal.SIGKILL)

    try:
        # The second broker publishes the guest, which the third must leave alone.
        for _ in range(2):
            assert call("run", "--pull=never", "true").returncode == 0
            wait_until(lambda: draft not in guest_volumes(proxy))
            call("stop")
        assert proxy.count("PUT", "/") == 2
        assert proxy.count("DELETE", "/volumes/") == proxy.count("DELETE", f"/volumes/{draft}")
    finally:
        call("stop")
        removed = docker("volume", "rm", *guest_volumes(proxy))
    assert len(removed.split()) == 2


def test_files_in_a_host_folder_belong_to_the_caller(new_proxy, installation):
    proxy = new_proxy()
    Path(proxy.folder.name).chmod(0o755)
    proxy.path.chmod(0o666)
    uid, gid = (4321, 4322) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    home, shared = installation / "home", installation / "shared"
    for folder in (home, shared):
        folder.mkdir()
        os.chown(folder, uid, gid)
    profile = installation / "writer.yaml"
    profile.write_text(f"version: 1\nextends: code-exec\nfiles: {{write: [{shared}]}}\n")

    words = ["run", "--no-daemon", "-p", profile, "sh", "-c", f"id -un > {shared}/who"]
    env = {"DOCKER_HOST": proxy.url, "CTRUN_HOME": str(home), "HOME": str(home)}
    subprocess.run(
        [installation / "bin/ctrun", *words], env=env, user=uid, group=gid, input=b"", check=True
    )
    docker("volume", "rm", *guest_volumes(proxy))
    written = (shared / "who").stat()
    assert (written.st_uid, written.st_gid, (shared / "who").read_text()) == (uid, gid, "caller\n")
