"""Packages"""

from collections.abc import Iterator
from pathlib import Path

from fixtures import USE_PACKAGE, sample_package
from measure import CAPS, CTRUN, Row, Settings, await_pool, command, in_turns, slowdown_row


def cached(settings: Settings, home: Path) -> Iterator[Row]:
    with sample_package(home) as image:
        ways = [["--with", "sample"], ["--image", image]]
        actions = [
            command([CTRUN, "exec", *CAPS, *way, "-c", USE_PACKAGE], b"42\n") for way in ways
        ]
        mounted, built_in = in_turns(actions, settings.share(15), pause=0.05, settle=await_pool)
    yield slowdown_row(
        "A run with a cached `--with`", mounted, "an image that has it", built_in, 1.1
    )


CASES = [cached]
