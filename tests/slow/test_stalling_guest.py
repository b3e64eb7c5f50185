"""A guest that says nothing, or next to nothing, holds no call for more than its 30 s."""

from concurrent.futures import ThreadPoolExecutor

pytest_plugins = ["fake_guest_world"]


def test_every_stall_ends_in_an_error(fake, tmp_path):
    ctrun = fake.ctrun

    def cell(fault):
        flags = (
            "-p",
            ctrun.profile("cells", f"commands: {{allow: [python3, {fault}]}}", "chatbot"),
        )
        return ctrun.json("exec", *flags, "-s", "cells", "--repl", "-c", "1")

    fake.run("trickles_a_file", "-s", "file")
    stalls = [
        ("sandbox_lost", fake.run, "silent_from_the_start"),
        ("sandbox_busy", fake.run, "stalls_before_starting"),
        ("sandbox_busy", fake.run, "trickles_credit"),
        ("sandbox_busy", fake.run, "trickles_after_the_verdict"),
        ("sandbox_busy", cell, "stalls_before_starting"),
        ("sandbox_busy", ctrun.json, "session get", "file", "got", tmp_path / "got"),
        ("sandbox_busy", ctrun.json, "session save", "file", tmp_path / "work.tar"),
    ]
    with ThreadPoolExecutor(len(stalls)) as threads:
        errors = [threads.submit(*call) for _, *call in stalls]
    for (code, *call), future in zip(stalls, errors, strict=True):
        error = future.result()["error"]
        assert error["code"] == code and "did not answer in 30 s" in error["message"], call
    assert list(tmp_path.iterdir()) == []
