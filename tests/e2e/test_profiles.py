"""`ctrun profile`, and that profiles and the ceiling reach real runs."""

import json

import pytest

SHIPPED = [
    "api-agent",
    "chatbot",
    "code-exec",
    "coding",
    "data-science",
    "governed",
    "hardened",
    "multi-user",
    "strict",
]


def test_ls_lists_broken_profiles_beside_the_rest(new_ctrun):
    ctrun = new_ctrun()
    ctrun.profile("team", "description: Ours")
    ctrun.profile("typo", "limtis: {}")
    rows = {row["name"]: row for row in ctrun.json("profile ls")}
    assert list(rows) == [*SHIPPED, "team", "typo"]
    assert [name for name, row in rows.items() if not row["valid"]] == ["typo"]
    assert rows["team"]["source"] == str(ctrun.config / "profiles" / "team.yaml")
    assert 'did you mean "limits"' in ctrun.ok("profile", "ls")


@pytest.mark.parametrize("name", SHIPPED)
def test_show_prints_a_file_that_means_the_same(ctrun, name, tmp_path):
    (tmp_path / f"{name}.yaml").write_text(ctrun.ok("profile", "show", name))
    checked = ctrun.json("profile check", f"{name}.yaml", cwd=tmp_path)
    assert checked == {"status": "ok", "settings": ctrun.json("profile show", name)}


@pytest.mark.parametrize("command", [["profile", "check"], ["exec", "-c", "print(1)", "-p"]])
def test_a_typo_is_one_line_and_nothing_runs(ctrun, command, tmp_path):
    (tmp_path / "team.yaml").write_text("version: 1\nlimits:\n  memroy: 1g\n")
    done = ctrun(*command, "team.yaml", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (125, b"")
    assert done.stderr.decode() == (
        f"ctrun: {tmp_path}/team.yaml:3: "
        'unknown key "memroy" under limits; did you mean "memory"?\n'
    )
    done = ctrun(*command, "team.yaml", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["error"]["code"] == "profile"


def test_a_name_is_never_looked_for_in_the_current_folder(ctrun, tmp_path):
    (tmp_path / "strict.yaml").write_text("limits: {memory: 8g}")
    assert ctrun.json("profile show", "strict", cwd=tmp_path)["limits"]["memory"] == 256 << 20


def test_an_edit_takes_effect_on_the_next_run(ctrun):
    for word in ("one", "two"):
        name = ctrun.profile("edited", f"env: {{WORD: {word}}}")
        assert ctrun.ok("run", "-p", name, "printenv", "WORD") == f"{word}\n"


def test_the_ceiling_bounds_a_real_run(new_ctrun):
    ctrun = new_ctrun()
    fill = ["-c", "data = b'x' * (150 << 20)"]
    assert ctrun.json("exec", *fill)["status"] == "ok"

    roof = ctrun.profile("roof", "limits: {memory: 64m}")
    (ctrun.config / "config.yaml").write_text(f"ceiling: {roof}\n")
    assert ctrun.json("exec", *fill)["status"] == "oom"
    done = ctrun("exec", "--memory", "1g", *fill)
    assert done.returncode == 123
    assert b"--memory: 1g is above the ceiling of 64m" in done.stderr
