"""The languages whose images CI has, and the user's own table."""

from language_cases import EveryLanguage


class TestEveryLanguage(EveryLanguage):
    languages = ("shell", "javascript", "typescript", "c", "cpp")


def test_typescript_imports_its_neighbours_and_reports_its_own_lines(ctrun, tmp_path):
    (tmp_path / "shapes.ts").write_text("export const sides: number = 4;\n")
    package = tmp_path / "node_modules" / "twice"
    package.mkdir(parents=True)
    (package / "index.js").write_text("exports.twice = n => 2 * n;\n")
    (tmp_path / "app.ts").write_text(
        'import { sides } from "./shapes";\n'
        'import { twice } from "twice";\n'
        "interface Unused { a: string }\n"
        "if (require.main === module) console.log(twice(sides), __dirname);\n"
        'throw new Error("stop");\n'
    )
    result = ctrun.json("exec", "-f", ".", "app.ts", cwd=tmp_path)
    assert (result["status"], result["stdout"]) == ("exit", "8 /work\n")
    assert "/work/app.ts:5" in result["stderr"]


def test_a_user_adds_a_language_that_brings_its_own_limits(new_ctrun, tmp_path):
    ctrun = new_ctrun()
    script = tmp_path / "sum.bc"
    script.write_text("6 * 7")
    assert ctrun.json("exec", script)["error"]["code"] == "language"

    ctrun.config.mkdir(exist_ok=True)
    table = """
arithmetic:
  extensions: [.bc]
  images: [ctrun/python]
  compile: [sh, -c, 'echo "echo \\$(($(cat "$0"))) \\$UNIT" >{build}/main', "{file}"]
  run: [sh, "{build}/main"]
  env: {UNIT: kg}
"""
    (ctrun.config / "languages.yaml").write_text(table)
    assert ctrun.ok("exec", script) == "42 kg\n"

    slow = table.replace("'echo", "'sleep 600; echo") + "  limits: {compile_timeout: 61s}\n"
    (ctrun.config / "languages.yaml").write_text(slow)
    hasty = ctrun.profile("hasty", "limits: {compile_timeout: 200ms}")
    assert ctrun.json("exec", "-p", hasty, script)["status"] == "compile_error"


def test_a_waiting_sandbox_runs_the_sample_and_keeps_nothing_of_it(new_ctrun):
    ctrun = new_ctrun()
    ctrun.config.mkdir(exist_ok=True)
    (ctrun.config / "languages.yaml").write_text("""
shell:
  sample: |
    touch /work/left /tmp/left ~/left /dev/shm/left
    setsid sleep 600 &
    for n in {1..30}; do (:); done
    echo noise; exit 1
""")
    code = "echo $$; stat -fc %T /; find /work /tmp /dev/shm -name left; pgrep sleep"
    ctrun.ok("warm", "-p", ctrun.profile("one", "pool: {size: 1}"), "--lang", "shell")
    result = ctrun.json("exec", "-p", "one", "--lang", "shell", "-c", code)
    pid, root, *traces = result["stdout"].split()
    assert result["warm"] and not traces and not result["files"] and result["stderr"] == ""
    assert (int(pid) > 30) == root.startswith("fuse")
