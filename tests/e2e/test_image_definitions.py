"""The images that scripts/build-image makes, tried as a sandbox uses them."""

import subprocess

import pytest
from harness import ROOT, docker

pytestmark = pytest.mark.no_target

IMAGES = ROOT / "images"
LOCKED_DOWN = "--rm --network=none --read-only --tmpfs=/tmp --user=1000 --env=HOME=/tmp/home"


def shell(image, script):
    """Both streams of a script that must succeed."""
    words = ["run", *LOCKED_DOWN.split(), f"ctrun/{image}", "bash", "-ec", script]
    return docker(*words, stderr=subprocess.STDOUT)


def packages(image):
    return (IMAGES / image / "packages").read_text().splitlines()


def build_image(*words):
    return subprocess.run([ROOT / "scripts/build-image", *words], capture_output=True, text=True)


def test_python_has_its_tools_and_bytecode():
    script = """
        for tool in python python3 pip ps git curl; do $tool --version >/dev/null; done
        test -s /etc/ssl/certs/ca-certificates.crt
        python -v -c 'import asyncio, json' 2>&1 | grep '^# code object from'
    """
    loaded = shell("python", script).splitlines()
    assert any("asyncio" in line for line in loaded)
    assert [line for line in loaded if not line.endswith(".pyc'")] == []


def test_pip_installs_for_the_user():
    script = """
        pip install --user --no-index --force-reinstall --quiet --no-warn-script-location \
            /usr/share/python-wheels/setuptools-*.whl
        python -c 'import setuptools; print(setuptools.__file__)'
    """
    assert "/tmp/home/.local/" in shell("python", script)


def test_an_image_holds_nothing_of_the_machines_apt_set_up():
    sources = ["apt-get", "indextargets", "--no-release-info", "--format", "$(SITE)"]
    sites = set(subprocess.check_output(sources, text=True).split())
    patterns = " ".join(f"-e '{site}'" for site in [*sites, "Acquire::"])
    script = f"""
        find /etc /var -path '*/apt/*' -type f 2>/dev/null || true
        grep -rsIlF {patterns} /etc /var || true
    """
    assert shell("python", script) == ""


def test_node_runs_typescript():
    script = """
        ps -e >/dev/null && test -x "$(command -v npm)"
        echo 'const n: number = 6 * 7; console.log(n)' | esbuild --loader=ts | node
    """
    assert shell("node", script) == "42\n"


def test_data_science_plots_quietly_with_its_built_in_font_list():
    script = """python - <<'END'
import glob
import matplotlib.pyplot as plt, numpy, pandas, scipy.linalg
pandas.DataFrame(scipy.linalg.inv(numpy.eye(3))).plot(title="text")
plt.savefig("/tmp/plot.png")
print(open("/tmp/plot.png", "rb").read(4)[1:].decode())
print("openblas" in open("/proc/self/maps").read())
print(glob.glob("/tmp/**/fontlist*", recursive=True) + glob.glob("/tmp/home/.*/*/fontlist*"))
END"""
    assert shell("data-science", script) == "PNG\nTrue\n[]\n"


def test_data_science_has_all_that_python_has():
    assert set(packages("python")) < set(packages("data-science"))


@pytest.mark.parametrize("image", sorted(folder.name for folder in IMAGES.iterdir()))
def test_every_dockerfile_installs_its_packages_the_same_way(image):
    def opening(name):
        text = (IMAGES / name / "Dockerfile").read_text()
        return text[text.index("FROM $BASE") : text.index("/var/lib/apt/lists")]

    assert opening(image) == opening("python")
    assert all(name.split() == [name] for name in packages(image))


def test_an_image_that_is_up_to_date_is_kept():
    before = docker("images", "-q", "ctrun/python")
    done = build_image("python")
    assert (done.returncode, done.stderr) == (0, "")
    assert docker("images", "-q", "ctrun/python") == before


def test_an_unknown_image_is_refused_with_the_known_ones():
    done = build_image("pyhton")
    assert done.returncode == 1
    assert "no image is named pyhton" in done.stderr
    assert " python" in done.stderr
