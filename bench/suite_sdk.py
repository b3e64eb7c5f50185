"""The Python SDK against other sandboxes"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import BUILD, ROOT, Row, Settings, output_of


def in_environment(case: str, settings: Settings) -> Iterator[Row]:
    """The baselines come from PyPI, so sdk_calls.py does the timing in a virtual environment."""
    make = ". scripts/lib/common.sh; . scripts/lib/venv.sh; venv bench/sdk.requirements"
    folder = output_of("env", "-C", ROOT, "bash", "-c", make, "scripts/test")
    words = [
        f"{folder}/bin/python",
        "-B",
        f"{ROOT}/bench/sdk_calls.py",
        case,
        str(settings.samples),
    ]
    variables = {
        "PYTHONPATH": f"{ROOT}/sdk/python/src",
        "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
    }
    rows = subprocess.check_output(words, env=os.environ | variables, stdin=subprocess.DEVNULL)
    return (Row(**json.loads(line)) for line in rows.splitlines())


def llm_sandbox(settings: Settings, _: Path) -> Iterator[Row]:
    return in_environment("llm_sandbox", settings)


def inspect(settings: Settings, _: Path) -> Iterator[Row]:
    return in_environment("inspect", settings)


CASES = [llm_sandbox, inspect]
