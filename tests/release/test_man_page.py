"""The manual page, as `man` shows it."""

import re
import subprocess

import pytest
from harness import ROOT
from tables import commands, help_of, options_of


@pytest.fixture(scope="module")
def page(prefix, env):
    settings = {"MANPATH": str(prefix / "share/man"), "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        ["man", "--warnings=w", "ctrun"], env=env | settings, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def section(page, heading, indent=""):
    """The words under a heading, on one line."""
    found = re.search(rf"^{indent}{heading}\n((?: {{4}}.*\n|\n)*)", page, re.MULTILINE)
    assert found, heading
    return " ".join(found[1].split())


def test_every_command_is_there_as_it_is_typed(page):
    for command in commands():
        table = help_of(*command)
        if not table["usage"]:
            continue
        text = section(page, " ".join(command), indent="   ")
        for part in ("usage", "description", "examples"):
            for line in (table[part] or "").splitlines():
                assert line in text
        long_options = {name for name in options_of(*command) if name.startswith("--")}
        assert long_options - {"--help"} <= set(re.findall(r"--[\w-]+", text)), command


def test_the_keys_of_a_profile_come_with_defaults_and_ranges(page):
    text = section(page, "PROFILES")
    assert "limits.memory (default: 512m) Memory, with no swap; from 16m to 4096g" in text
    assert "policy.rules[].risk low|medium|high|critical" in text


def test_the_exit_codes_are_those_of_the_manual(page):
    statuses = (ROOT / "docs/results.md").read_text().split("## Statuses")[1].split("\n## ")[0]
    codes = re.compile(r"\b1[2-4]\d\b")
    by_a_shell = {"126", "127"}
    documented = set(codes.findall(statuses)) - by_a_shell
    assert set(codes.findall(section(page, "EXIT STATUS"))) == documented
