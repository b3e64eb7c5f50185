"""In a `coding` session, pip and npm install through the proxy, and what they install is kept."""

import json
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

WHEEL = {
    "greet.py": "def main():\n    print('hello')\n",
    "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
    "greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greet-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
    "greet-1.0.dist-info/RECORD": "",
}


@pytest.fixture
def index(tmp_path):
    """Serves `tmp_path`. Inside a sandbox 127.0.0.1 is the sandbox itself, so this is not that."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.2", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.2:{server.server_port}"
        server.shutdown()


def coding_with(ctrun, index):
    return ctrun.profile("local", f"network: {{allow: ['{index}']}}", extends="coding")


def test_what_pip_installs_survives_a_restore(new_ctrun, index, tmp_path):
    (tmp_path / "greet").mkdir()
    with zipfile.ZipFile(tmp_path / "greet" / "greet-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)

    ctrun = new_ctrun()
    install = ["pip", "install", "-i", f"http://{index}", "--trusted-host", index, "greet"]
    ctrun.ok("run", "-p", coding_with(ctrun, index), "-s", "work", *install)
    use = ["-s", "work", "-c", "import greet; greet.main()"]
    assert ctrun.ok("exec", *use) == "hello\n"

    ctrun.ok("stop")
    result = ctrun.json("exec", "--repl", *use)
    assert (result["session_state"], result["stdout"]) == ("restored", "hello\n")


def test_npm_ci(new_ctrun, index, tmp_path):
    package, project = tmp_path / "package", tmp_path / "project"
    package.mkdir()
    (package / "package.json").write_text('{"name": "greet", "version": "1.0.0"}')
    (package / "index.js").write_text('console.log("hello")')
    with tarfile.open(tmp_path / "greet.tgz", "w:gz") as archive:
        archive.add(package, "package")

    manifest = {"dependencies": {"greet": "1.0.0"}}
    locked = {"version": "1.0.0", "resolved": f"http://{index}/greet.tgz"}
    lock = {"lockfileVersion": 3, "packages": {"": manifest, "node_modules/greet": locked}}
    project.mkdir()
    (project / "package.json").write_text(json.dumps(manifest))
    (project / "package-lock.json").write_text(json.dumps(lock))

    ctrun = new_ctrun()
    options = ["-p", coding_with(ctrun, index), "-s", "work", "--lang", "js", "-f", "."]
    ctrun.ok("run", *options, "npm", "ci", "--no-audit", f"--registry=http://{index}", cwd=project)
    assert ctrun.ok("exec", "-s", "work", "--lang", "js", "-c", 'require("greet")') == "hello\n"
