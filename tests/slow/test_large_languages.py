"""The languages with large images."""

from language_cases import EveryLanguage


class TestEveryLanguage(EveryLanguage):
    languages = ("go", "rust", "java", "ruby", "php", "r")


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
