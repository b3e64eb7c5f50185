"""A program cannot tell a booted Python from a plain one."""

import pytest
from differential import Plain, run_each_way, write_program
from python_programs import PROGRAMS


@pytest.fixture(scope="module")
def plain():
    container = Plain("ctrun/python", "python3", "-u")
    yield container
    container.close()


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_as_plain(ctrun, plain, tmp_path, name):
    main = write_program(tmp_path, PROGRAMS[name], "main.py")
    outcomes = run_each_way(ctrun, main, "python")
    assert outcomes == dict.fromkeys(outcomes, plain.run(main))


def test_programs_do_run_in_a_booted_interpreter(ctrun):
    code = "print(open('/proc/self/cmdline').read().split(chr(0))[2])"
    ctrun.ok("warm")
    assert ctrun.ok("exec", "-c", code) == "/dev/fd/4\n"
    assert ctrun.ok("exec", "-s", "python", "-c", code) == "/dev/fd/4\n"
    assert ctrun.ok("exec", "-e", "PYTHONHASHSEED=1", "-c", code).endswith(".py\n")


def test_variables_apply_whether_read_at_the_start_or_later(ctrun):
    code = "import os, time; print(os.environ.get('A'), time.tzname[0], __debug__)"
    session = ("exec", "-s", "python")
    assert ctrun.ok(*session, "-e", "A=b=c", "-c", code) == "b=c UTC True\n"
    assert ctrun.ok(*session, "-e", "TZ=Asia/Tokyo", "-c", code) == "None JST True\n"
    assert ctrun.ok(*session, "-e", "PYTHONOPTIMIZE=1", "-c", code) == "None UTC False\n"


def test_package_installed_after_the_boot(ctrun):
    install = (
        "import os, site; folder = site.getusersitepackages(); os.makedirs(folder)\n"
        "open(folder + '/late.py', 'w').write('value = 1')\n"
        "open(folder + '/late.pth', 'w').write('import late; late.value += 1')"
    )
    ctrun.ok("exec", "-s", "late", "--repl", "-c", "pass")
    ctrun.ok("exec", "-s", "late", "-c", install)
    use = "import late; print(late.value)"
    assert ctrun.ok("exec", "-s", "late", "-c", use) == "2\n"
    assert ctrun.ok("exec", "-s", "late", "--repl", "-c", use) == "2\n"


def test_forking_parent_is_closed_to_its_copies(ctrun):
    code = """
import glob, os
for folder in glob.glob("/proc/[0-9]*"):
    try:
        if "/dev/fd/4" in open(folder + "/cmdline").read():
            print(folder == f"/proc/{os.getpid()}", os.access(folder + "/mem", os.R_OK))
    except OSError:
        pass
"""
    ctrun.ok("exec", "-s", "parent", "-c", "pass")
    lines = ctrun.ok("exec", "-s", "parent", "-c", code).splitlines()
    assert "True True" in lines and "False False" in lines
