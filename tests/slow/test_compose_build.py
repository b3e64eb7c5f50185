"""compose/ builds its image from the source, on a base that is made with no registry."""

import secrets
import shutil
import subprocess

import pytest
from compose_stack import Stack, check_a_session_outlives_its_service
from harness import ROOT, docker


@pytest.fixture
def base(tmp_path):
    name = f"test-base-{secrets.token_hex(6)}"
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    definition = tmp_path / "images" / name
    definition.mkdir(parents=True)
    lists = [ROOT / "compose/packages", ROOT / "scripts/lists/build.packages"]
    (definition / "packages").write_text("".join(path.read_text() for path in lists))
    (definition / "Dockerfile").write_text(f"# {name}\nARG BASE\nFROM $BASE\n")
    subprocess.run([tmp_path / "scripts/build-image", name], check=True)
    yield f"ctrun/{name}"
    docker("image", "rm", f"ctrun/{name}")


def test_the_image_builds_and_serves(base):
    image = f"ctrun-test/serve:{secrets.token_hex(6)}"
    stack = Stack(CTRUN_BASE=base, CTRUN_IMAGE=image)
    stack("build", "--force-rm")
    try:
        check_a_session_outlives_its_service(stack)
    finally:
        # The stage that compiles has no tag, but it inherits the label of this test's own base.
        template = '{{index .Config.Labels "ctrun.definition"}}'
        label = docker("image", "inspect", "--format", template, base).strip()
        filters = ["--filter", "dangling=true", "--filter", f"label=ctrun.definition={label}"]
        docker("image", "rm", *docker("images", "--quiet", *filters).split(), image)
