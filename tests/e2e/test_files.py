"""Files into and out of one run."""

import base64
import os
import random

import pytest


def tree(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


def shell(ctrun, script, *flags):
    return ctrun("exec", *flags, "--lang", "shell", "-c", script)


def test_output_arrives_after_a_failure_too(ctrun, here):
    done = shell(ctrun, "mkdir out; printf '\\0\\377' > out/r.bin; exit 3", "-o", "new/place")
    assert (done.returncode, tree(here)) == (3, {"new/place/out/r.bin": b"\0\xff"})
    assert (here / "new/place/out/r.bin").stat().st_uid == os.getuid()


def test_inputs_arrive_whole_with_their_modes(ctrun, here):
    files = {"a/b c/ü.txt": b"text", "a/empty": b"", "a/big": random.Random(2).randbytes(20 << 20)}
    (here / "a/b c").mkdir(parents=True)
    for name, content in files.items():
        (here / name).write_bytes(content)
    (here / "a/empty").chmod(0o751)
    (here / "a/link").symlink_to("/etc/shadow")

    done = shell(
        ctrun,
        "find a/empty -printf '%m\\n'; readlink a/link; rm a/link; cp -r a copy",
        "-f",
        "a",
        "-o",
        "out",
    )
    assert done.stdout == b"751\n/etc/shadow\n"
    assert tree(here / "out/copy") == {name[2:]: content for name, content in files.items()}
    assert not (here / "out/a").exists()


def test_where_an_input_lands(ctrun, here):
    (here / "data").mkdir()
    for path in (here / "data/x", here / "odd:name", here.parent / "outside"):
        path.write_text("")
    sources = [
        "data/x",
        "data/x:y",
        "data/x:in/",
        "data:renamed",
        "odd:name",
        "../outside",
        "data/x:/tmp/z",
    ]
    flags = [word for source in sources for word in ("-f", source)]
    found = shell(ctrun, "find . /tmp/z -type f | sort", *flags).stdout.decode().split()
    assert found == [
        "./data/x",
        "./in/x",
        "./odd:name",
        "./outside",
        "./renamed/x",
        "./y",
        "/tmp/z",
    ]


def test_here_runs_a_script_among_its_neighbours_and_names_what_it_overwrote(ctrun, here):
    (here / "tool").mkdir()
    (here / "tool/helper.py").write_text("WORD = 'new'")
    (here / "tool/main.py").write_text(
        "import helper; print(__file__)\n"
        "for name in 'kept', 'made': open(name, 'w').write(helper.WORD)"
    )
    (here / "kept").write_text("old")
    before = tree(here)

    done = ctrun("exec", "--here", "tool/main.py")
    assert (done.stdout, done.stderr) == (b"/work/tool/main.py\n", b"ctrun: overwrote kept\n")
    assert tree(here) == before | {"kept": b"new", "made": b"new"}


@pytest.mark.parametrize(
    ("code", "name"), [("import helper", "helper"), ("open('d.csv')", "d.csv")]
)
def test_a_missing_neighbour_gets_a_hint(ctrun, here, code, name):
    (here / "main.py").write_text(code)
    assert b"--here" not in ctrun("exec", "main.py").stderr
    (here / "helper.py").write_text("")
    (here / "d.csv").write_text("")
    assert f"ctrun: {name} is on the host".encode() in ctrun("exec", "main.py").stderr
    # A model may read this, and would learn which files the host has.
    assert ctrun.json("exec", "main.py")["notices"] == []


def test_discarded_files_are_named(ctrun):
    done = shell(ctrun, "touch a b c d")
    assert done.stderr == b"ctrun: discarded a, b, c and 1 more; keep files with -o DIR\n"


def test_the_result_lists_files_with_small_images(ctrun):
    result = ctrun.json("run", "sh", "-c", "printf png > p.png; printf 1,2 > t.csv")
    assert result["files"] == [
        {
            "path": "p.png",
            "size": 3,
            "mime": "image/png",
            "base64": base64.b64encode(b"png").decode(),
        },
        {"path": "t.csv", "size": 3, "mime": "text/csv"},
    ]


def test_code_may_write_a_file_under_its_own_name(ctrun, here):
    ctrun.ok("exec", "-o", ".", "-c", "open('main.py', 'w').write('mine')")
    assert tree(here) == {"main.py": b"mine"}


def test_what_comes_out_stays_beneath_the_folder(ctrun, here):
    outside = here.parent / "outside"
    outside.mkdir()
    (outside / "target").write_text("precious")
    (here / "door").symlink_to(outside)
    (here / "window").symlink_to(outside / "target")
    script = """
        mkdir -p door .git/hooks sub/.GIT
        echo x | tee door/planted window .git/hooks/pre-commit sub/.GIT/config sub/.git fine
        ln -s /etc/passwd absolute; ln -s ../outside/target upward; ln -s fine harmless
        mkfifo pipe; cp /bin/true setuid; chmod 6777 setuid
    """
    result = ctrun.json("exec", "-o", ".", "--lang", "shell", "-c", script)

    assert tree(outside) == {"target": b"precious"}
    assert sorted(os.listdir(here)) == ["door", "fine", "harmless", "setuid", "window"]
    assert (here / "setuid").stat().st_mode & 0o7777 == 0o755
    assert len(result["not_copied"]) == 7


def test_one_file_that_cannot_be_written_costs_no_other(ctrun, here):
    (here / "b").mkdir()
    result = ctrun.json("run", "-o", ".", "touch", "a", "b", "c")
    assert (result["error"]["code"], sorted(tree(here))) == ("is_directory", ["a", "c"])


def test_an_input_that_does_not_fit_names_the_cause(ctrun, here):
    (here / "big").write_bytes(b"x" * (8 << 20))
    result = ctrun.json("run", "--disk", "4m", "-f", "big", "echo", "ran")
    assert (result["error"]["code"], result["stdout"]) == ("disk_full", "")


def test_a_change_through_a_mapping_comes_out(ctrun, here):
    (here / "d").write_text("hello")
    code = "import mmap; f = open('d', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0] = m[0] - 32"
    ctrun.ok("exec", "--here", "-c", code)
    assert tree(here) == {"d": b"Hello"}


def test_a_private_file_stays_private_and_a_locked_folder_still_comes_out(ctrun, here):
    (here / "key").write_text("old")
    (here / "key").chmod(0o600)
    script = "echo new > key; mkdir d; echo z > d/z; chmod 0 d"
    ctrun.ok("run", "-o", ".", "sh", "-c", script, umask=0o027)
    assert tree(here) == {"key": b"new\n", "d/z": b"z\n"}
    assert [(here / name).stat().st_mode & 0o777 for name in ("key", "d/z")] == [0o600, 0o640]


def test_stdin_that_cannot_be_read_is_not_an_empty_one(ctrun, here):
    folder = os.open(here, os.O_RDONLY)
    with ctrun.spawn("run", "cat", stdin=folder) as process:
        assert (process.wait(), b"cannot read stdin" in process.stderr.read()) == (125, True)
    os.close(folder)
