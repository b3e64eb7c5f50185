"""No lost work: a session's files outlast its container and its broker."""

import hashlib
import io
import json
import os
import pwd
import shutil
import signal
import stat
import tarfile
import time
from pathlib import Path

import pytest
from harness import container_exists, docker, wait_until

VARIED = """
    mkdir -p 'a b/empty' locked; echo text > "a b/$(printf 'u\\314\\210 \\377')"; echo x > locked/f
    head -c 3M /dev/urandom > random; ln random twin; ln -s /none link; truncate -s 90M hole hole2
    touch -d 2020-01-02 old; chmod 751 old; chmod 0 locked/f; chmod 500 locked
"""
SURVEY = (
    "find . -mindepth 1 -printf '%p %y %m %n %l %TY\\n' | sort | base64; cksum random hole a*/u*"
)


def sh(ctrun, session, script, *flags):
    return ctrun.json("run", "-s", session, *flags, "sh", "-c", script)


def states(ctrun):
    return {row["name"]: row["state"] for row in ctrun.json("session ls")}


def test_stop_saves_and_the_next_call_restores_exactly(new_ctrun):
    ctrun = new_ctrun()
    before = sh(ctrun, "s", VARIED + SURVEY, "--memory", "400m")
    ctrun.ok("stop")
    assert not container_exists(before["sandbox_id"])
    for path in (ctrun.state / "sessions").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0

    after = sh(ctrun, "s", SURVEY)
    assert (after["session_state"], after["stdout"]) == ("restored", before["stdout"])
    assert (after["files"], after["enforced"]["memory"]) == ([], 400 << 20)
    ctrun.ok("session", "rm", "s")


def test_an_idle_session_is_saved_and_is_gone_after_keep(ctrun):
    kept = ctrun.profile("kept", "session: {idle: 1s}")
    brief = ctrun.profile("brief", "session: {idle: 1s, keep: 2s}")
    first = sh(ctrun, "idle", "echo kept > f", "-p", kept)
    assert sh(ctrun, "brief", "echo gone > f", "-p", brief)["status"] == "ok"
    wait_until(lambda: states(ctrun)["idle"] == "saved")
    assert sh(ctrun, "idle", "cat f")["stdout"] == "kept\n"
    wait_until(lambda: not container_exists(first["sandbox_id"]))
    wait_until(lambda: "brief" not in states(ctrun))
    last = sh(ctrun, "brief", "ls", "-p", brief)
    assert (last["session_state"], last["stdout"]) == ("new", "")


def test_the_least_recently_used_makes_room(ctrun):
    few = ctrun.profile("few", "session: {max: 2}")
    for name in ("one", "two", "one", "three"):
        sh(ctrun, name, f"echo {name} > f", "-p", few)
    assert [states(ctrun)[name] for name in ("one", "two", "three")] == ["live", "saved", "live"]
    assert sh(ctrun, "two", "cat f")["stdout"] == "two\n"


def test_an_edited_profile_moves_the_files_to_a_new_container(ctrun):
    sh(ctrun, "moving", "echo kept > f", "-p", ctrun.profile("moving", "limits: {pids: 100}"))
    ctrun.profile("moving", "limits: {pids: 50}")
    result = sh(ctrun, "moving", "cat f")
    assert (result["stdout"], result["enforced"]["pids"]) == ("kept\n", 50)


def test_files_are_recovered_after_the_broker_is_killed(new_ctrun):
    ctrun = new_ctrun()
    before = sh(ctrun, "s", "echo unsaved > f; sleep 99 &")
    os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    after = sh(ctrun, "s", "cat f")
    assert (after["session_state"], after["stdout"]) == ("restored", "unsaved\n")
    wait_until(lambda: not container_exists(before["sandbox_id"]))


@pytest.mark.parametrize("was_saved", [True, False])
@pytest.mark.docker_command
def test_a_lost_container_is_never_a_silently_empty_workspace(new_ctrun, was_saved):
    ctrun = new_ctrun()
    if was_saved:
        sh(ctrun, "s", "touch saved")
        ctrun.ok("stop")
    container = sh(ctrun, "s", "touch unsaved")["sandbox_id"]
    if was_saved:
        os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    docker("rm", "-f", container)

    told = sh(ctrun, "s", "touch ran")["error"]
    assert told["code"] == "session_lost"
    assert ("are restored" if was_saved else "no saved copy") in told["message"]
    after = sh(ctrun, "s", "ls")
    assert after["stdout"] == ("saved\n" if was_saved else "")
    assert "lost its last container" in after["notices"][0]


def test_a_failed_save_keeps_the_container(new_ctrun):
    ctrun = new_ctrun()
    container = sh(ctrun, "s", "echo precious > f")["sandbox_id"]
    (record,) = ctrun.state.rglob("session.json")
    obstacle = record.with_name("work.tar")
    obstacle.mkdir()

    done = ctrun("stop")
    assert (done.returncode, b"container is kept" in done.stderr) == (125, True)
    assert container_exists(container)
    assert ctrun.ok("session", "get", "s", "f", "-") == "precious\n"
    obstacle.rmdir()
    assert sh(ctrun, "s", "cat f")["stdout"] == "precious\n"


def test_save_writes_a_plain_tar_that_load_reads(ctrun, tmp_path):
    sh(ctrun, "original", "mkdir d; echo text > d/f; chmod 700 d/f")
    ctrun.ok("session", "save", "original", tmp_path / "s.tar")
    with tarfile.open(tmp_path / "s.tar") as archive:
        assert archive.getnames() == ["d", "d/f"]
        assert (archive.extractfile("d/f").read(), archive.getmember("d/f").mode) == (
            b"text\n",
            0o700,
        )
    ctrun.ok("session", "load", "copy", tmp_path / "s.tar")
    assert sh(ctrun, "copy", "cat d/f")["stdout"] == "text\n"


def archive_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def test_load_takes_other_tools_archives_and_changes_nothing_for_a_bad_one(ctrun):
    ctrun.ok("session", "load", "loaded", "-", input=archive_of({"./d/ü": b"good"}))
    whole = archive_of({"d/ü": b"bad", "big": b"x" * 100_000})
    for bad in (whole[:50_000], whole[:1024], b"junk", archive_of({"d/ü": b"bad", "../up": b""})):
        assert ctrun("session", "load", "loaded", "-", input=bad).returncode == 125
    assert sh(ctrun, "loaded", "ls; cat d/ü")["stdout"] == "d\ngood"


def test_rm_deletes_the_saved_files_too(new_ctrun):
    ctrun = new_ctrun()
    sh(ctrun, "s", "touch f")
    ctrun.ok("stop")
    ctrun.ok("session", "rm", "s")
    assert [path for path in (ctrun.state / "sessions").rglob("*") if path.is_file()] == []
    assert ctrun.json("session rm", "s")["error"]["code"] == "not_found"


def test_format_1_opens_and_a_newer_one_is_left_alone(new_ctrun):
    ctrun = new_ctrun()
    user = pwd.getpwuid(os.getuid()).pw_name
    digests = [hashlib.sha256(name.encode()).hexdigest()[:32] for name in (user, "kept")]
    folder = ctrun.state.joinpath("sessions", *digests)
    shutil.copytree(Path(__file__).parent / "saved/format-1", folder)
    record = folder / "session.json"
    mine = json.loads(record.read_text()) | {"principal": user, "last_used": int(time.time())}

    record.write_text(json.dumps(mine | {"version": 99}))
    assert "newer ctrun" in sh(ctrun, "kept", "true")["error"]["message"]
    assert f"{record} is from a newer ctrun".encode() in ctrun("session", "ls").stderr
    record.write_text(json.dumps(mine))
    result = sh(ctrun, "kept", "cat notes/today.txt")
    assert (result["stdout"], result["enforced"]["memory"]) == ("still here\n", 256 << 20)


def test_awkward_files_do_not_keep_a_session_from_coming_back(new_ctrun):
    ctrun = new_ctrun()
    code = """
for name in "ab":
    with open(name, "wb") as file:
        for n in range(1200): file.seek(n << 16); file.write(b"1")
import os
for depth in range(1, 421):
    os.mkdir("abcdefghij"); os.chdir("abcdefghij")
    if depth == 372:  # Its path fits the kernel's limit only without /work.
        open("f", "w").close(); os.link("f", "/work/z"); os.mkdir("d", 0)
"""
    ctrun.ok("exec", "-s", "s", "--repl", "-c", code)
    before = sh(ctrun, "s", "cksum a b")["stdout"]
    ctrun.ok("stop")
    assert sh(ctrun, "s", "cksum a b")["stdout"] == before
    assert ctrun.json("exec", "-s", "s", "--repl", "-c", "1")["session_state"] == "repl_reset"
