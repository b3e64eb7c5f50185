"""compose/compose.yaml, with this build in place of the image that tests/slow compiles."""

import re
import secrets
import shutil
import subprocess

import pytest
from compose_stack import Stack, check_a_session_outlives_its_service
from harness import BUILD, IMAGE, docker

pytestmark = pytest.mark.engine_socket


@pytest.fixture
def image(tmp_path):
    """The installed programs, with the libraries that they load on this machine."""
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "local"], check=True)
    programs = [tmp_path / "local/libexec/ctrun" / name for name in ("ctrund", "ctrun-serve")]
    loaded = subprocess.run(["ldd", *programs], stdout=subprocess.PIPE, text=True, check=True)
    (tmp_path / "libraries").mkdir()
    for library in set(re.findall(r"=> (/\S+)", loaded.stdout)):
        shutil.copy(library, tmp_path / "libraries")
    (tmp_path / "Dockerfile").write_text(
        f"FROM {IMAGE}\nCOPY local /usr/local\nCOPY libraries /libraries\n"
        "ENV LD_LIBRARY_PATH=/libraries\n"
    )
    name = f"ctrun-test/serve:{secrets.token_hex(6)}"
    docker("build", "--force-rm", "--no-cache", "--network=none", "--tag", name, tmp_path)
    yield name
    docker("image", "rm", name)


def test_a_session_outlives_its_service(image):
    check_a_session_outlives_its_service(Stack(CTRUN_IMAGE=image))
