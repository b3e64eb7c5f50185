"""What every language must do, for the quick tests and the slow ones."""

from dataclasses import dataclass


@dataclass
class Samples:
    extension: str
    # Prints "ok".
    hello: str
    # Prints its arguments, a line of stdin and "é" on a line each, and exits with 3.
    echo: str
    # Prints "ok" and never ends.
    stall: str
    # Does not compile, for a fault on line 2.
    broken: str = ""


SAMPLES = {
    "shell": Samples(
        ".sh",
        hello="[[ -n $BASH_VERSION ]] && echo ok",
        echo='read -r line\nprintf "%s\\n" "$@" "$line" é\nexit 3\n',
        stall="echo ok; sleep 600",
    ),
    "javascript": Samples(
        ".js",
        hello='console.log("ok")',
        echo="""const line = require("fs").readFileSync(0, "utf8").trim();
console.log([...process.argv.slice(2), line, "é"].join("\\n"));
process.exit(3);
""",
        stall='console.log("ok"); setInterval(() => {}, 1000)',
    ),
    "typescript": Samples(
        ".ts",
        hello='const word: string = await Promise.resolve("ok"); console.log(word); export {}',
        echo="""import { readFileSync } from "fs";
enum Code { Failed = 3 }
const line: string = readFileSync(0, "utf8").trim();
console.log([...process.argv.slice(2), line, "é"].join("\\n"));
process.exit(Code.Failed);
""",
        stall='console.log("ok" as string); setInterval(() => {}, 1000)',
        broken="let a: number;\nlet b: = 1;\n",
    ),
    "c": Samples(
        ".c",
        hello="#include <math.h>\n#include <stdio.h>\n"
        'int main(int n, char **v) { puts(cbrt(n) == 1 ? "ok" : *v); }',
        echo="""#include <stdio.h>
int main(int argc, char **argv) {
    char line[99];
    for (int i = 1; i < argc; i++) puts(argv[i]);
    printf("%sé\\n", fgets(line, sizeof line, stdin));
    return 3;
}
""",
        stall='#include <stdio.h>\n#include <unistd.h>\nint main(void) { puts("ok"); pause(); }',
        broken="int main(void) {\n    return missing;\n}\n",
    ),
    "cpp": Samples(
        ".cpp",
        hello='#include <bits/stdc++.h>\nint main() { std::cout << std::string("ok") << "\\n"; }',
        echo="""#include <iostream>
int main(int argc, char **argv) {
    std::string line;
    std::getline(std::cin, line);
    for (int i = 1; i < argc; i++) std::cout << argv[i] << "\\n";
    std::cout << line << "\\né\\n";
    return 3;
}
""",
        stall="#include <iostream>\n#include <unistd.h>\n"
        'int main() { std::cout << "ok\\n"; pause(); }',
        broken="int main() {\n    return missing;\n}\n",
    ),
    "go": Samples(
        ".go",
        hello='package main\nimport ("fmt"; "net/http")\n'
        'func main() { if http.StatusText(200) == "OK" { fmt.Println("ok") } }',
        echo="""package main
import ("bufio"; "fmt"; "os")
func main() {
    line, _ := bufio.NewReader(os.Stdin).ReadString('\\n')
    for _, word := range os.Args[1:] { fmt.Println(word) }
    fmt.Println(line + "é")
    os.Exit(3)
}
""",
        stall='package main\nimport ("fmt"; "time")\n'
        'func main() { fmt.Println("ok"); time.Sleep(time.Hour) }',
        broken="package main\nfunc main() { missing() }\n",
    ),
    "rust": Samples(
        ".rs",
        hello='fn main() { println!("ok"); }',
        echo="""fn main() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    std::env::args().skip(1).for_each(|word| println!("{word}"));
    println!("{line}é");
    std::process::exit(3);
}
""",
        stall='fn main() { println!("ok"); loop { std::thread::park(); } }',
        broken="fn main() {\n    missing();\n}\n",
    ),
    "java": Samples(
        ".java",
        hello='class Hi { public static void main(String[] a) { System.out.println("ok"); } }',
        echo="""package com.example; // public class Decoy
public class Echo {
    public static void main(String[] words) {
        for (String word : words) System.out.println(word);
        System.out.println(new java.util.Scanner(System.in).nextLine() + "\\né");
        System.exit(3);
    }
}
""",
        stall="public class Main { public static void main(String[] a) throws Exception {"
        'System.out.println("ok"); Thread.sleep(600000); } }',
        broken="public class Main {\n    int a = missing;\n}\n",
    ),
    "ruby": Samples(
        ".rb",
        hello='require "json"; puts JSON.parse(%q(["ok"])) if __FILE__ == $0',
        echo='puts ARGV, STDIN.gets, "é"\nexit 3\n',
        stall='puts "ok"; sleep',
    ),
    "php": Samples(
        ".php",
        hello='<?php echo mb_strtolower("OK"), "\\n";',
        echo="""<?php
echo implode("\\n", array_slice($argv, 1)), "\\n", fgets(STDIN);
?>
é
<?php exit(3);
""",
        stall='<?php echo "ok\\n"; sleep(600);',
    ),
    "r": Samples(
        ".R",
        hello='if (median(1:3) == 2) cat("ok\\n")',
        echo="""line <- readLines("stdin", n = 1)
writeLines(c(commandArgs(trailingOnly = TRUE), line, "é"))
quit(status = 3)
""",
        stall='cat("ok\\n"); Sys.sleep(600)',
    ),
}


def verdict(result):
    return result["status"], result["exit_code"], result["stdout"], result["stderr"]


class EveryLanguage:
    """A subclass lists its `languages`."""

    def pytest_generate_tests(self, metafunc):
        needs_compiler = metafunc.function is EveryLanguage.test_compile_error
        chosen = [lang for lang in self.languages if SAMPLES[lang].broken or not needs_compiler]
        metafunc.parametrize("lang", chosen)

    def test_hello_at_256_mib(self, ctrun, lang):
        result = ctrun.json("exec", "--memory", "256m", "--lang", lang, "-c", SAMPLES[lang].hello)
        assert verdict(result) == ("ok", 0, "ok\n", "")
        assert result["files"] == []

    def test_arguments_stdin_and_exit_code(self, ctrun, lang, tmp_path):
        """With a file as Windows saves it, under a name that no compiler would choose."""
        script = tmp_path / f"my script (1){SAMPLES[lang].extension}"
        script.write_text(SAMPLES[lang].echo, encoding="utf-8-sig", newline="\r\n")
        result = ctrun.json("exec", script, "a b", "--help", "$ü*", input="line\n")
        assert verdict(result) == ("exit", 3, "a b\n--help\n$ü*\nline\né\n", "")

    def test_output_is_live(self, ctrun, lang):
        with ctrun.spawn("exec", "--lang", lang, "-c", SAMPLES[lang].stall) as running:
            assert running.stdout.readline() == b"ok\n"
            running.terminate()

    def test_compile_error(self, ctrun, lang):
        done = ctrun("exec", "--lang", lang, "-c", SAMPLES[lang].broken)
        assert (done.returncode, done.stdout) == (121, b"")
        assert f"{SAMPLES[lang].extension}:2".encode() in done.stderr
