"""Runs the cases of each suite. A suite is a file suite_NAME.py with a list CASES."""

import argparse
import importlib
import json
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measure import BUILD, Record, Settings, fresh_home
from publish import publish, table

Case = Callable[[Settings, Path], Iterator[Any]]
MOST_SECONDS = 600


def find_cases() -> dict[str, list[Case]]:
    """By SUITE.CASE. Those that one function makes from a table share their name."""
    cases: dict[str, list[Case]] = {}
    for file in sorted(Path(__file__).parent.glob("suite_*.py")):
        for case in importlib.import_module(file.stem).CASES:
            cases.setdefault(f"{file.stem.removeprefix('suite_')}.{case.__name__}", []).append(case)
    return cases


def give_up(*_: object) -> None:
    raise SystemExit(f"it has not ended in {MOST_SECONDS} s")


def attempt(name: str, parts: list[Case], settings: Settings) -> list[Record] | None:
    """Prints the rows, those before a failure too."""
    records, start, whole = [], time.monotonic(), False
    signal.alarm(MOST_SECONDS)
    try:
        for part in parts:
            with fresh_home() as home:
                for row in part(settings, home):
                    records.append(row.record())
        whole = True
    except (Exception, SystemExit):
        traceback.print_exc()
    signal.alarm(0)
    verdict = "" if whole else ", FAILED"
    print(
        f"\n### {name} ({time.monotonic() - start:.0f} s{verdict})\n\n{table(records)}", flush=True
    )
    return records if whole else None


def main() -> int:
    cases = find_cases()
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Times ctrun beside its baselines.", epilog=" ".join(cases)
    )
    parser.add_argument("names", nargs="*", metavar="SUITE[.CASE]", help="all of them by default")
    parser.add_argument("--samples", type=int, default=100, help="for the quickest cases")
    parser.add_argument("--humaneval", type=Path, help="HumanEval.jsonl.gz, for batch.humaneval")
    parser.add_argument("--resume", action="store_true", help="skip the cases that have a result")
    parser.add_argument(
        "--publish", action="store_true", help="rewrite the docs' tables and the chart"
    )
    arguments = parser.parse_args()
    settings = Settings(arguments.samples, arguments.humaneval)

    def select(name: str) -> list[str]:
        return [case for case in cases if name in (case, case.partition(".")[0])]

    if unknown := [name for name in arguments.names if not select(name)]:
        parser.error(f"there is no suite or case {unknown[0]}")
    wanted = [case for name in arguments.names or cases for case in select(name)]
    store = BUILD / f"bench-{settings.samples}.json"
    results = json.loads(store.read_text()) if store.exists() else {}
    signal.signal(signal.SIGALRM, give_up)
    for name in wanted:
        if not (arguments.resume and results.get(name)):
            results[name] = attempt(name, cases[name], settings)
            store.write_text(json.dumps(results))

    if arguments.publish:
        publish(results, select)
    if failed := [name for name in wanted if not results[name]]:
        print("bench/run: these failed:", *failed, file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
