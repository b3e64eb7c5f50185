"""Tab, pressed on a terminal in bash, zsh and fish."""

import os
import pty
import subprocess
from contextlib import contextmanager, suppress

import pytest
from harness import wait_until
from tables import commands, help_of, options_of

START = {
    "bash": "bash --norc -i",
    "zsh": "zsh --no-rcs -i",
    "fish": "fish -i",
}
SET_UP = {
    "bash": ". /usr/share/bash-completion/bash_completion",
    "zsh": "bindkey -e; fpath+=$XDG_DATA_DIRS/zsh/site-functions; autoload compinit; compinit -uD",
    "fish": "set fish_autosuggestion_enabled 0",
}
SESSION = "qué $(touch ran): it's"

# What is typed before Tab, and the last word afterwards.
CASES = {
    "ctrun ex": "exec",
    "ctrun session sa": "save",
    "ctrun serve to": "token",
    "ctrun serve token ad": "add",
    "ctrun serve --lis": "--listen",
    "ctrun exec --json --mem": "--memory",
    "ctrun exec -p stri": "strict",
    "ctrun exec --profile our": "ours",
    "ctrun exec --profile=stri": "--profile=strict",
    "ctrun exec -p tea": "team.yaml",
    "ctrun exec --lang typ": "typescript",
    "ctrun exec --pull nev": "never",
    "ctrun exec --image python:3": "python:3.13-slim",
    "ctrun exec -s qu": SESSION,
    "ctrun session rm qu": SESSION,
    "ctrun image build data": "data-science",
    "ctrun serve token rm ac": "acme",
    "ctrun exec --timeout 5s rep": "report 1.py",
    "ctrun exec --out re": "results",
    "ctrun exec --file=tea": "--file=team.yaml",
    # These have no completion: a file is no duration, and options end at the script.
    "ctrun exec --timeout tea": "tea",
    "ctrun exec team.yaml --mem": "--mem",
}


@pytest.fixture(scope="module")
def folder(ctrun, tmp_path_factory):
    ctrun.profile("ours", "")
    ctrun.ok("session", "put", SESSION, "-", "file")
    ctrun.ok("serve", "token", "add", "acme")
    folder = tmp_path_factory.mktemp("shell")
    (folder / "results").mkdir()
    (folder / "team.yaml").touch()
    (folder / "report 1.py").touch()
    return folder


@contextmanager
def shell_on_a_terminal(shell, folder, env, *set_up):
    """Gives a function that types a line and Tab, and returns the line's last word."""
    terminal, device = pty.openpty()
    os.set_blocking(terminal, False)
    # Unless this folder is there, fish starts to read every manual page of the machine.
    (folder / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
    unset = {"XDG_CONFIG_HOME", "XDG_DATA_HOME"}
    env = {name: value for name, value in env.items() if name not in unset}
    process = subprocess.Popen(
        ["setsid", "--ctty", *START[shell].split()],
        cwd=folder,
        env=env | {"HOME": str(folder), "TERM": "dumb", "LC_ALL": "C.UTF-8"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), device),
    )
    answer, screen = folder / ".words", bytearray()

    def answered():
        with suppress(BlockingIOError):
            screen.extend(os.read(terminal, 1 << 16))
        return answer.exists()

    def enter(keys):
        # Ctrl-A goes to the start of the line, where printf makes it a list of its words.
        keys += " \x01printf '%s\\n' \x05 >.draft; mv .draft .words\n"
        answer.unlink(missing_ok=True)
        os.write(terminal, keys.encode())
        try:
            wait_until(answered)
        finally:
            print(screen.decode(errors="replace"))
            screen.clear()
        return answer.read_text().splitlines()[-1]

    try:
        os.write(terminal, f"{'; '.join([SET_UP[shell], *set_up])}; echo >.words\n".encode())
        wait_until(answered)
        yield lambda line: enter(f"{line}\t")
    finally:
        process.kill()
        process.wait()
        answer.unlink(missing_ok=True)
        os.close(terminal)
        os.close(device)


@pytest.mark.parametrize("shell", START)
def test_the_installed_script(shell, folder, env, prefix):
    with shell_on_a_terminal(shell, folder, env | {"XDG_DATA_DIRS": f"{prefix}/share"}) as tab:
        completed = {line: tab(line).rstrip("/") for line in CASES}
    assert completed == CASES
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("shell", START)
def test_the_printed_script(shell, folder, env):
    source = help_of("completion", shell)["examples"]
    with shell_on_a_terminal(shell, folder, env | {"XDG_DATA_DIRS": str(folder)}, source) as tab:
        assert tab("ctrun exec -p stri") == "strict"


def test_every_command_and_option_is_offered(ctrun):
    def offered(*words):
        lines = ctrun.ok("completion", "words", "--", *words).splitlines()
        return {line.split("\t")[0] for line in lines[1:]}

    for command in [(), *commands()]:
        table = help_of(*command)
        if table["commands"]:
            assert offered(*command, "") == set(table["commands"])
        if table["options"]:
            assert offered(*command, "-") == {name for name in options_of(*command) if name[2:]}
