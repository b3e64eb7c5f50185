"""What README.md and docs/ tell a reader to type or to follow is there, and works."""

import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib
from harness import ROOT
from pages import PAGES, anchors, blocks, code_spans, commands, prose
from tables import commands as all_commands
from tables import help_of, unknown_word

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# Only commands that begin so are run. The rest build, install or change something else.
RUN = re.compile(r"(TOKEN=\$\()?ctrun |echo .* \| ctrun |(cat|jq|ls) |curl .*//127\.0\.0\.1:8750/")
# These are checked against the tables alone.
NOT_RUN = {
    r"ctrun agent ": "needs a model",
    r"--with |npm ci|ctrun image (build|pull)|--pull ": "needs a registry",
    r"--allow-host (\S+) .*//\1|fetch\.py": "needs that host",
    r"-p reviewed |ctrun approvals ": "needs an id that differs from run to run",
    r"-p hardened ": "needs gVisor",
    r"ctrun selftest|ctrun doctor": "takes seconds, and has tests of its own",
}
# What these print depends on the time or the machine, so they only have to succeed.
VARYING = re.compile(r"ctrun (audit|batch|image ls|mcp|package|status)")
# Where the manual's commands name these, a test has its own.
PORT, TEMPORARY = "8750", "/tmp/"


def calls_of_ctrun(line):
    """The words after each `ctrun` that stands where a command does."""
    for found in re.finditer(r"(?:^|[|&(] ?|-- |=\S+ )ctrun (?!ctrun )", line):
        lexer = shlex.shlex(line[found.end() :], posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in lexer:
            if word and set(word) <= set(lexer.punctuation_chars):
                break
            words.append(word)
        yield words


def mistakes(lines):
    calls = [(line, words) for line in lines for words in calls_of_ctrun(line)]
    return {line: word for line, words in calls if (word := unknown_word(words))}


def test_a_mistake_would_be_seen():
    wrong = {"ctrun exce x": "exce", "cat x | ctrun exec -p a --jsno": "--jsno"}
    wrong |= {"T=$(ctrun serve token new a)": "new", "ctrun stop -x": "-x"}
    assert mistakes([*wrong, "ctrun run ls --color | sort -r"]) == wrong


@every_page
def test_commands_and_options_exist(page):
    assert mistakes([*code_spans(page), *(line for line, _ in commands(page))]) == {}


def test_those_in_the_help_exist():
    examples = [help_of(*command)["examples"] or "" for command in all_commands()]
    lines = "\n".join(examples).splitlines()
    assert [line for line in lines if line and "ctrun " not in line] == []
    assert mistakes(lines) == {}


def test_every_option_is_in_the_manual():
    manual = set(re.findall(r"(?<![\w-])--?\w[\w-]*", " ".join(map(Path.read_text, PAGES))))
    missing = [
        (*command, row["name"])
        for command in all_commands()
        for row in help_of(*command)["options"]
        if not {f"--{row['name']}", f"-{row['letter']}"} & manual
    ]
    assert missing == []


@every_page
def test_paths_of_the_checkout_exist(page):
    folders = "bench|cmake|compose|deploy|docs|examples|packaging|scripts|sdk|src|tests"
    named = re.findall(rf"(?<![\w/.-])((?:{folders})/[\w./*-]*[\w*])", page.read_text())
    assert [path for path in named if path.islower() and not any(ROOT.glob(path))] == []


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in readme] == []


def runnable(page):
    return [
        (line, shown)
        for line, shown in commands(page)
        if RUN.match(line) and not any(re.search(pattern, line) for pattern in NOT_RUN)
    ]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("page", filter(runnable, PAGES), ids=lambda page: page.name)
def test_commands_do_as_shown(page, env, tmp_path):
    """A page is one shell, in a folder that holds the reader's own files."""
    work = shutil.copytree(Path(__file__).with_name("files"), tmp_path / "work")
    shutil.copytree(ROOT / "examples", work / "examples")
    shutil.copy(ROOT / "README.md", work)
    port, script, steps = str(free_port()), ["trap 'kill $(jobs -p) 2>&-; wait' EXIT"], []
    for line, shown in runnable(page):
        if line.startswith("cat "):
            (work / line.split()[1]).write_text(shown)
            continue
        line = line.replace("ctrun serve &", f"ctrun serve --listen 127.0.0.1:{PORT} &")
        line = line.replace(PORT, port).replace(TEMPORARY, f"{work}/tmp/")
        output = tmp_path / str(len(steps))
        script.append(f"{{ {line}\n}} &>{output}; echo $? >{output}.status")
        steps.append((line, shown.replace(TEMPORARY, f"{work}/tmp/"), output))
    subprocess.run(["bash", "-c", "\n".join(script)], cwd=work, env=env, input=b"", timeout=300)

    for line, shown, output in steps:
        if shown and not VARYING.match(line):
            assert output.read_text() == shown, line
        else:
            assert output.with_suffix(".status").read_text() == "0\n", (line, output.read_text())


def test_the_programs_of_the_sdk_page_run(env):
    programs = [text for _, text in blocks(ROOT / "docs/sdk.md", "python") if "print(" in text]
    assert programs
    for program in programs:
        path = {"PYTHONPATH": str(ROOT / "sdk/python/src")}
        assert subprocess.check_output([sys.executable, "-c", program], env=env | path)


def test_both_wheels_and_the_program_are_one_version(ctrun):
    whole, sdk = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
        for folder in (".", "sdk/python")
    )
    assert whole == sdk
    assert ctrun.ok("--version") == f"ctrun {sdk['version']}\n"
