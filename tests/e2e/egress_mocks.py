"""Servers on loopback for the egress tests to reach, or to fail to reach."""

import gzip
import hashlib
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

BIG = bytes(range(251)) * 40_000


class Handler(BaseHTTPRequestHandler):
    """The last part of the path picks a reply; any other path describes the request."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def setup(self):
        self.server.connections += 1
        super().setup()

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def start_chunks(self):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def respond(self):
        body = self.read_body()
        seen = {
            "method": self.command,
            "path": self.path,
            "headers": [[name.lower(), value] for name, value in self.headers.items()],
            "sha256": hashlib.sha256(body).hexdigest(),
        }
        self.server.requests.append(seen)
        credential = self.headers.get("Authorization", "")
        match self.path.rsplit("/", 1)[-1]:
            case "hello":
                self.reply(b"hello")
            case "big":
                self.reply(BIG)
            case "redirect":
                self.reply(b"", 302, Location="/elsewhere")
            case "events":
                self.start_chunks()
                self.chunk(b"data: first\n\n")
                self.server.proceed.wait()
                self.chunk(b"data: second\n\n")
                self.chunk(b"")
            case "endless":
                self.start_chunks()
                while not self.server.proceed.wait(0.01):
                    self.chunk(b"more")
            case "cut":
                self.start_chunks()
                self.chunk(b"half")
                self.close_connection = True
            case "echo-header":
                self.reply(b"", X_Echo=credential)
            case "echo-gzip":
                self.reply(gzip.compress(credential.encode()), Content_Encoding="gzip")
            case "echo-escaped":
                self.reply(quote(credential, safe="").replace("%20", " ").encode())
            case "echo-slowly":
                self.start_chunks()
                for letter in credential:
                    self.chunk(letter.encode())
                self.chunk(b"")
            case _:
                self.reply(json.dumps(seen).encode())

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond


class Mock(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address="127.0.0.2", certificate=None):
        super().__init__((address, 0), Handler)
        self.requests = []
        self.connections = 0
        self.proceed = threading.Event()
        self.port = self.server_address[1]
        self.host = f"{address}:{self.port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """Many tests break off a connection on purpose."""

    def __exit__(self, *_):
        self.proceed.set()
        self.shutdown()
        self.server_close()


def make_certificate(folder):
    """A self-signed certificate for localhost and 127.0.0.2, with its key beside it."""
    path = folder / "mock.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
        " -addext subjectAltName=DNS:localhost,IP:127.0.0.2"
    )
    outputs = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*command.split(), *outputs], check=True, capture_output=True)
    return path
