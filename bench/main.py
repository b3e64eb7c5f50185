"""Prints a Markdown table for each suite. A suite is a file suite_NAME.py with a list CASES."""

import argparse
import importlib
from pathlib import Path

from measure import HEADING, Settings, fresh_home


def main() -> None:
    files = sorted(Path(__file__).parent.glob("suite_*.py"))
    suites = [file.stem.removeprefix("suite_") for file in files]
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Times ctrun beside its baselines."
    )
    parser.add_argument("names", nargs="*", metavar="SUITE[.CASE]", help=", ".join(suites))
    parser.add_argument("--samples", type=int, default=100, help="for the quickest cases")
    parser.add_argument("--humaneval", type=Path, help="HumanEval.jsonl.gz, for the batch suite")
    arguments = parser.parse_args()
    settings = Settings(arguments.samples, arguments.humaneval)

    for name in arguments.names or suites:
        suite, _, only = name.partition(".")
        if suite not in suites:
            parser.error(f"there is no suite {suite}")
        module = importlib.import_module(f"suite_{suite}")
        print(f"\n### {module.__doc__}\n\n{HEADING}", flush=True)
        for case in module.CASES:
            if only in ("", case.__name__):
                with fresh_home() as home:
                    for row in case(settings, home):
                        print(row, flush=True)


if __name__ == "__main__":
    main()
