"""The broker against a guest that has been taken over. Stalls of 30 s are in tests/slow."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until

pytest_plugins = ["fake_guest_world"]
pytestmark = [pytest.mark.no_target]

REFUSED_RUNS = {
    "text_for_a_greeting": ("protocol", "unexpected frame type"),
    "oversized_greeting": ("protocol", "READY frame of 4294967295 bytes is past the limit"),
    "empty_greeting": ("protocol", "READY came out of turn"),
    "another_version": ("protocol", "another version"),
    "greeting_cut_short": ("sandbox_lost", "the sandbox was lost"),
    "no_facts": ("confinement", "does not enforce"),
    "boundless_disk": ("confinement", "the disk cap"),
    "greeting_claims_a_denial": ("protocol", 'may not report the error "denied"'),
    "unknown_frame": ("protocol", "unexpected frame type 9999"),
    "brokers_frame": ("protocol", "unexpected frame type"),
    "oversized_output": ("protocol", "STDOUT frame of 65537 bytes is past the limit"),
    "second_greeting": ("protocol", "READY came out of turn"),
    "unopened_channel": ("protocol", "a call that was never made"),
    "unasked_connections": ("protocol", "a proxy that no call was given"),
    "malformed_verdict": ("protocol", "EXITED is malformed"),
    "no_verdict": ("protocol", "without a verdict"),
    "two_verdicts": ("protocol", "EXITED out of turn"),
    "ever_starting": ("protocol", "STARTED out of turn"),
    "files_before_the_verdict": ("protocol", "CHANGED out of turn"),
    "unasked_tree": ("protocol", "ENTRY out of turn"),
    "lists_a_file_outside": ("protocol", "outside /work"),
    "lists_for_ever": ("protocol", "more files than it may"),
    "claims_nothing_ran": ("protocol", 'may not report the error "overloaded"'),
    "output_for_ever_after_the_verdict": ("protocol", "after its verdict"),
}
BROKEN_TREES = [
    "content_without_an_entry",
    "tree_ends_within_a_file",
    "call_ends_within_a_file",
    "entry_of_no_known_type",
]


def test_malformed_oversized_and_out_of_turn_frames_are_clear_errors(fake):
    for fault, (code, says) in REFUSED_RUNS.items():
        result = fake.run(fault, "--timeout", "60")
        assert result["status"] == "error", (fault, result)
        assert result["error"]["code"] == code, (fault, result["error"])
        assert says in result["error"]["message"], (fault, result["error"])


def test_a_flood_past_the_window_ends_the_sandbox_not_the_brokers_memory(fake):
    fault = "overruns_the_window"
    with fake.ctrun.spawn("run", *fake.profile(fault), "--timeout", "60", fault) as unread:
        unread.stdout.read(1)
        # The fake ends with its stream, while the output that came first is still unread.
        wait_until(lambda: fake.ctrun.json("status")["capacity"]["running"] == 0)
        _, said = unread.communicate()
    assert unread.returncode == 125
    assert b"overran a window" in said


def test_a_guest_cannot_outstay_the_timeout(fake):
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(fake.run, ["stalls_once_started", "prints_and_never_starts"]))
    assert [result["status"] for result in results] == ["timeout"] * 2


def test_absurd_figures_leave_the_result_and_the_record_well_formed(fake):
    result = fake.run("absurd_figures", "-s", "absurd")
    assert (result["status"], result["exit_code"], result["peak_memory_bytes"]) == ("exit", 255, 0)
    assert result["disk_bytes"] == fake.ctrun.json("session ls")[0]["disk_bytes"] == 1 << 20


def assert_harmless(folder):
    found = {str(path.relative_to(folder)): path.lstat() for path in folder.rglob("*")}
    assert set(found) == {"door", "door/through", "twin", "setuid"}
    assert not any(stat.S_ISLNK(status.st_mode) for status in found.values())
    assert found["twin"].st_nlink == 1
    assert found["setuid"].st_mode & 0o7022 == 0


def test_a_hostile_tree_lands_only_in_its_folder(fake):
    result = fake.run("exports_a_hostile_tree", "-o", fake.folder / "out")
    assert len(result["not_copied"]) == 6
    assert_harmless(fake.folder / "out")

    fake.run("sends_a_hostile_tree", "-s", "tree")
    fake.ctrun("session", "get", "tree", "got", fake.folder / "got")
    assert_harmless(fake.folder / "got")


@pytest.mark.parametrize("fault", BROKEN_TREES)
def test_a_broken_tree_is_an_error_and_leaves_no_file(fake, fault, tmp_path):
    fake.run(fault, "-s", "broken")
    for words in (["get", "broken", "got", "got"], ["save", "broken", "got.tar"]):
        done = fake.ctrun("session", words[0], "--json", *words[1:], cwd=tmp_path)
        assert json.loads(done.stdout)["error"]["code"] == "protocol", done
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("fault", "code"), [("sends_a_hostile_tree", "unsafe_file"), ("file_without_end", "too_large")]
)
def test_a_hostile_tree_is_never_saved(fake, fault, code, tmp_path):
    fake.run(fault, "-s", "hostile")
    result = fake.ctrun.json("session save", "hostile", tmp_path / "work.tar")
    assert result["error"]["code"] == code
    assert list(tmp_path.iterdir()) == []
