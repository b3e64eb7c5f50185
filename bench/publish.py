"""Rewrites what stands between `<!-- bench: NAME... -->` and `<!-- /bench -->` in the docs."""

import os
import re
import sys
from collections.abc import Callable

from chart import draw
from measure import ROOT, Record, output_of

BLOCK = re.compile(r"^(<!-- bench: (.+?) -->\n).*?^(<!-- /bench -->)", re.MULTILINE | re.DOTALL)
CHART = "docs/speed.svg"
CAPTION = "The median time of each feature through each interface, beside its baseline"
# The rows of the README, by their case and how they begin.
HEADLINES = [
    ("run.warm", "Warm run"),
    ("run.sustained", "Four callers"),
    ("engines.overlay2", "Cold run"),
    ("batch.humaneval", "HumanEval, `--reuse`"),
]


class NoResultError(Exception):
    pass


def table(records: list[Record]) -> str:
    """A row with other columns than the one before it starts a new table."""
    lines: list[list[str]] = []
    columns: list[str] = []
    for cells in (record["cells"] for record in records):
        if list(cells) != columns:
            columns = list(cells)
            lines += [[]] * bool(lines) + [columns, ["---"] * len(columns)]
        lines.append(list(cells.values()))
    return "".join(f"| {' | '.join(line)} |\n" if line else "\n" for line in lines)


def machine() -> str:
    processor = output_of("lscpu").partition("Model name:")[2].strip().split("\n")[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    engine = (
        "{{.OperatingSystem}},\nDocker {{.ServerVersion}} on cgroup v{{.CgroupVersion}}, "
        "and the storage driver {{.Driver}}"
    )
    return (
        f"The machine had {os.cpu_count()} cores ({processor}) and {memory:.0f} GiB, "
        f"with {output_of('docker', 'info', '--format', engine)}.\n"
    )


def publish(results: dict[str, list[Record] | None], select: Callable[[str], list[str]]) -> None:
    """A block that lacks a result stays as it is, and stderr says so."""

    def records(*names: str) -> list[Record]:
        cases = [case for name in names for case in select(name) or [name]]
        if missing := [case for case in cases if not results.get(case)]:
            raise NoResultError(*missing)
        return [record for case in cases for record in results[case] or []]

    def headlines() -> str:
        charted = [row["chart"] for row in records("features") if row["chart"]]
        (ROOT / CHART).write_text(draw(charted))
        rows = (
            {column: text for column, text in row["cells"].items() if column != "Target"}
            for case, beginning in HEADLINES
            for row in records(case)
            if row["cells"]["Case"].startswith(beginning)
        )
        return f"![{CAPTION}]({CHART})\n\n" + table([{"cells": cells} for cells in rows])

    def rewrite(block: re.Match[str]) -> str:
        special = {"machine": machine, "headlines": headlines}.get(block[2])
        try:
            content = special() if special else table(records(*block[2].split()))
        except NoResultError as missing:
            print(
                f"bench/run: the block '{block[2]}' is not updated; it lacks",
                *missing.args,
                file=sys.stderr,
            )
            return block[0]
        return f"{block[1]}\n{content}\n{block[3]}"

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        page.write_text(BLOCK.sub(rewrite, page.read_text()))
