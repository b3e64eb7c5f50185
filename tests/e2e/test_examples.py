import os
import subprocess

import pytest
from harness import BUILD, ROOT

EXPECTED = {
    "csv-to-chart": ("*.png", b"\x89PNG"),
    "repository-diff": ("fix.diff", b"+    return sum(values) / len(values)\n"),
}


@pytest.mark.parametrize(
    "name", sorted(path.parent.name for path in ROOT.glob("examples/*/run.sh"))
)
def test_example(ctrun, tmp_path, name):
    env = ctrun.env | {"PATH": f"{BUILD / 'bin'}{os.pathsep}{ctrun.env['PATH']}"}
    script = ROOT / "examples" / name / "run.sh"
    subprocess.run([script, tmp_path], env=env, stdin=subprocess.DEVNULL, check=True)
    pattern, content = EXPECTED[name]
    assert content in next(tmp_path.glob(pattern)).read_bytes()
