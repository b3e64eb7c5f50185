"""A program cannot tell a booted Node from a plain one."""

import pytest
from differential import Plain, run_each_way, write_program
from node_programs import PROGRAMS


@pytest.fixture(scope="module")
def plain():
    container = Plain("ctrun/node", "node")
    yield container
    container.close()


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_as_plain(ctrun, plain, tmp_path, name):
    main = write_program(tmp_path, PROGRAMS[name], "main.js")
    outcomes = run_each_way(ctrun, main, "javascript")
    assert outcomes == dict.fromkeys(outcomes, plain.run(main))


def test_programs_are_booted_and_share_no_random_state(ctrun):
    code = "console.log(fs.readFileSync('/proc/self/cmdline').includes('/dev/fd/4'), Math.random())"
    words = ("exec", "-s", "javascript", "--lang", "js", "-c", f"const fs = require('fs'); {code}")
    first, second = ctrun.ok(*words).split(), ctrun.ok(*words).split()
    assert first[0] == second[0] == "true"
    assert first[1] != second[1]
