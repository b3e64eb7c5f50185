"""The languages with large images."""

import language_cases as cases
import pytest

LANGUAGES = ["go", "rust", "java", "ruby", "php", "r"]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_hello_at_256_mib(ctrun, lang):
    cases.check_hello_at_256_mib(ctrun, lang)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_arguments_stdin_and_exit_code(ctrun, lang, tmp_path):
    cases.check_arguments_stdin_and_exit_code(ctrun, lang, tmp_path)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_output_is_live(ctrun, lang):
    cases.check_output_is_live(ctrun, lang)


@pytest.mark.parametrize("lang", [lang for lang in LANGUAGES if cases.SAMPLES[lang].broken])
def test_compile_error(ctrun, lang):
    cases.check_compile_error(ctrun, lang)


def test_go_builds_a_module_of_several_packages(ctrun, tmp_path):
    (tmp_path / "go.mod").write_text("module example.test/app\n\ngo 1.18\n")
    (tmp_path / "word").mkdir()
    (tmp_path / "word" / "word.go").write_text('package word\nconst Text = "ok"\n')
    (tmp_path / "main.go").write_text(
        'package main\nimport ("fmt"; "example.test/app/word")\n'
        "func main() { fmt.Println(word.Text) }\n"
    )
    assert ctrun.ok("exec", "-f", ".", "main.go", cwd=tmp_path) == "ok\n"


def test_java_finds_the_classes_beside_it(ctrun, tmp_path):
    (tmp_path / "Word.java").write_text('class Word { static String text = "ok"; }')
    (tmp_path / "App.java").write_text(
        "public class App { public static void main(String[] a) { System.out.print(Word.text); } }"
    )
    assert ctrun.ok("exec", "-f", ".", "App.java", cwd=tmp_path) == "ok"
