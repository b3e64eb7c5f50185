"""Languages"""

import shlex
from collections.abc import Iterator
from pathlib import Path

import yaml  # type: ignore[import-untyped, unused-ignore]
from measure import (
    CTRUN,
    IMAGE,
    LOCKED_DOWN,
    Row,
    Settings,
    await_pool,
    command,
    in_turns,
    latency_row,
    median,
    milliseconds,
    output_of,
    write_profile,
)

CAPS = ["--memory", "512m", "--cpus", "1"]
DOCKER_RUN = ["docker", "run", "--rm", *LOCKED_DOWN, *CAPS, "--tmpfs=/work:exec", "--workdir=/work"]

PROGRAMS = {
    "javascript": "console.log(6 * 7)",
    "shell": "echo $((6 * 7))",
    "typescript": "const n: number = 6 * 7; console.log(n)",
    "c": '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }',
    "cpp": '#include <iostream>\nint main() { std::cout << 6 * 7 << "\\n"; }',
    "go": 'package main; import "fmt"; func main() { fmt.Println(6 * 7) }',
    "rust": 'fn main() { println!("{}", 6 * 7); }',
    "java": "public class Main { public static void main(String[] a) { System.out.println(42); } }",
    "ruby": "puts 6 * 7",
    "php": '<?php echo 6 * 7, "\\n";',
    "r": "writeLines(format(6 * 7))",
}


def by_hand(name: str) -> list[str]:
    """`docker run` with the language's own image, compile command and run command."""
    table = Path(__file__).parents[1] / "languages" / f"{name}.yaml"
    row = yaml.safe_load(table.read_text())[name]
    file = f"Main{row['extensions'][0]}"
    steps = [f'printf %s "$0" >{file}', "mkdir build"]
    steps += [shlex.join(map(str, row[step])) for step in ("compile", "run") if step in row]
    script = " && ".join(steps)
    for key, value in {
        "file": file,
        "build": "/work/build",
        "name": "Main",
        "class": "Main",
    }.items():
        script = script.replace(f"{{{key}}}", value)
    variables = [
        f"--env={key}={value}" for key, value in {"HOME": "/tmp", **row.get("env", {})}.items()
    ]
    return [*DOCKER_RUN, *variables, row["images"][0], "sh", "-c", script, PROGRAMS[name]]


def one_line(settings: Settings, _: Path) -> Iterator[Row]:
    samples = [settings.share(5), settings.share(3)]
    start = median(in_turns([command([*DOCKER_RUN, IMAGE, "true"])], samples[0])[0])
    one_spare = write_profile("one-spare", "pool: {size: 1}")
    for name, code in PROGRAMS.items():
        flags = [*one_spare, *CAPS, "--lang", name, "--pull", "never"]
        output_of(CTRUN, "warm", *flags)
        actions = [
            command([CTRUN, "exec", *flags, "-c", code], b"42\n"),
            command(by_hand(name), b"42\n"),
        ]
        ours, theirs = in_turns(actions, samples, pause=0.1, settle=await_pool)
        row = latency_row(
            f"Warm run, {name}", ours, "`docker run`", theirs, 20 if name == "javascript" else 2
        )
        if not row.met:
            row.result += (
                f"; the tools take {milliseconds(median(theirs) - start)} ms of the baseline"
            )
        yield row


CASES = [one_line]
