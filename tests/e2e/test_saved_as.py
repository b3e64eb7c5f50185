"""Files as people and their editors save them give the clean result, or name what is wrong."""

import json

import pytest
from batch_jobs import column, parse

pytestmark = pytest.mark.no_target

FORMS = {
    "clean": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n") + " \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
each_form = pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@each_form
def test_profiles_and_configuration(new_ctrun, save):
    ctrun = new_ctrun()
    profile = "description: Prüfung\nLimits:\n  Memory: 512MB\n  disk: 64Mi\n  tmp: 32 MiB\n"
    write(ctrun.config / "profiles/équipe.YML", save(profile))
    config = "# Ours\ndefault_profile: équipe\nceiling: coding\nimages: [ctrun/python]\n"
    write(ctrun.config / "Config.YAML", save(config))
    write(ctrun.config / "Languages.yml", save("bc:\n  images: [ctrun/python]\n  run: [bc]\n"))

    shown = ctrun.json("profile show", "équipe")
    assert shown["description"] == "Prüfung"
    assert [shown["limits"][key] >> 20 for key in ("memory", "disk", "tmp")] == [512, 64, 32]
    assert ctrun.json("exec", "--dry-run", "--lang", "bc", "-c", "1")["profile"] == "équipe"
    assert "ceiling" in ctrun("exec", "--dry-run", "--memory", "5g", "-c", "1").stderr.decode()


@each_form
def test_scripts(ctrun, tmp_path, save):
    scripts = {
        "übung 1.PY": 'if True:\n    print("é")\n',
        "Скрипт.Sh": 'if true; then\n  echo "é"\nfi\n',
        "実行": '#!/usr/bin/env sh\nword="é"\necho "$word"\n',
    }
    for name, text in scripts.items():
        assert ctrun.ok("exec", "-s", "scripts", write(tmp_path / name, save(text))) == "é\n"
    assert ctrun.ok("exec", "-s", "scripts", "-", input=save(scripts["実行"])) == "é\n"


@each_form
def test_jobs(ctrun, tmp_path, save):
    write(tmp_path / "é.py", save("word = input()\nprint(word)\n"))
    jobs = '{"id": "ü", "file": "é.py", "stdin": "é", "memory": "512MB"}\n{"command": "echo b"}\n'
    path = write(tmp_path / "Aufträge.JSONL", save(jobs))
    results = parse(ctrun.ok("batch", "--reuse", "-j1", path, cwd=tmp_path))
    assert column(results, "id") == ["ü", None]
    assert column(results, "stdout") == ["é\n", "b\n"]


@each_form
def test_skills(ctrun, tmp_path, save):
    manifest = "Name: echo\ndescription: Écho\norigin: here\nentry: é.py\ninput: input.json\n"
    write(tmp_path / "skill.yaml", save(manifest))
    write(tmp_path / "input.json", save('{\n  "type": "object"\n}\n'))
    write(tmp_path / "é.py", save("import sys\nprint(sys.stdin.read())\n"))
    ctrun.ok("skill", "add", tmp_path)
    assert json.loads(ctrun.ok("skill", "run", "echo", input=save('{"a": "é"}\n'))) == {"a": "é"}
    ctrun.ok("skill", "rm", "echo")


def test_a_script_in_utf_16_is_called_that(ctrun, tmp_path):
    done = ctrun("exec", write(tmp_path / "a.py", "print(1)\r\n".encode("utf-16")))
    assert (done.returncode, done.stderr) == (125, b"ctrun: a.py is UTF-16; save it as UTF-8\n")


def test_two_spellings_of_the_configuration_are_refused(new_ctrun):
    ctrun = new_ctrun()
    write(ctrun.config / "config.yaml", b"")
    write(ctrun.config / "Config.yaml", b"ceiling: strict")
    assert b"keep one of them" in ctrun("exec", "-c", "1").stderr


def test_a_line_that_is_no_job_is_told_why(ctrun):
    causes = {
        b"```json": "Markdown fence",
        b"// two jobs": "remove the comment",
        b"[": "jq -c '.[]'",
        b"{\r": "jq -c`",
        b'{"code": "1"},': "byte 14: remove the last comma",
        b'{"code": "1",}': "byte 13: remove the last comma",
        b'{"code": "1"}\r{"code": "2"}': "CR alone",
        b"{'code': '1'}": "plain double quotes",
        "{“code”: 1}".encode(): "plain double quotes",
        '{"code":\u00a0"1"}'.encode(): "no-break space",
        b'{"code": "1", "cwd": None}': "true, false and null",
        b'{"code": "1", "timeout": NaN}': "finite",
        b'{"file": "C:\\Users\\a.py"}': "backslash twice",
        b'{"code": "1 # \'a\',}': "never closed",
        '{"code": "é"}'.encode("cp1252"): "not UTF-8",
        b'{"code": "1", "memory": 512}': "with a unit",
        b'{"Code": "1"}': 'did you mean "code"',
    }
    results = parse(ctrun.ok("batch", "-", input=b"\n".join(causes)))
    for cause, result in zip(causes.values(), results, strict=True):
        assert cause in result["error"]["message"]
