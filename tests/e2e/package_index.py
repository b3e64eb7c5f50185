"""A pip index and an npm registry in one server on loopback, and the packages that it serves."""

import base64
import io
import json
import ssl
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

PASSWORD = "s3cret-of-the-index"
CREDENTIALS = {
    f"Bearer {PASSWORD}",
    "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode(),
}


def tar_of(folder, files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return out.getvalue()


def wheel_of(name, files, needs=(), commands=""):
    requirements = "".join(f"Requires-Dist: {need}\n" for need in needs)
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requirements}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": f"[console_scripts]\n{commands}\n",
        "RECORD": "",
    }
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
        for path, text in about.items():
            wheel.writestr(f"{name}-1.0.dist-info/{path}", text)
    return out.getvalue()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append(path)
        self.server.proceed.wait()
        kind, body = self.server.pages.get(path, ("text/plain", None))
        allowed = self.headers.get("Authorization") in CREDENTIALS
        self.send_response(401 if not allowed else 404 if body is None else 200)
        body = body if allowed and body else b""
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


class Index(ThreadingHTTPServer):
    """It wants a password, and answers only while `proceed` is set."""

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )
        self.host = f"localhost:{self.server_address[1]}"
        self.pages, self.requests, self.proceed = {}, [], threading.Event()
        self.proceed.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """Some tests break off a connection on purpose."""

    def __exit__(self, *_):
        self.proceed.set()
        self.shutdown()
        self.server_close()

    def add_file(self, project, file, content):
        self.pages[f"/simple/{project}/"] = ("text/html", f'<a href="/{file}">{file}</a>'.encode())
        self.pages[f"/{file}"] = ("application/octet-stream", content)

    def add_wheel(self, name, files, **about):
        self.add_file(name, f"{name}-1.0-py3-none-any.whl", wheel_of(name, files, **about))

    def add_npm(self, name, files, **about):
        about = {"name": name, "version": "1.0.0", **about}
        content = tar_of("package", {"package.json": json.dumps(about), **files})
        about["dist"] = {"tarball": f"https://{self.host}/{name}.tgz"}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about}}
        self.pages[f"/{name}"] = ("application/json", json.dumps(listing).encode())
        self.pages[f"/{name}.tgz"] = ("application/octet-stream", content)
