"""Servers for debuginfod tests: elfutils' own, and one whose responses a test scripts."""

import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

from tests.support.processes import TIMEOUT_SECONDS, require_tools, run_tool


def read_build_id(path):
    return run_tool("readelf", "-n", path).partition("Build ID: ")[2].split()[0]


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _is_scan_complete(url):
    with suppress(OSError), urlopen(f"{url}/metrics") as response:
        metrics = response.read().decode()
        return all(
            line in metrics
            for line in (
                'thread_work_total{role="traverse"} 1',
                'thread_work_pending{role="scan"} 0',
                'thread_busy{role="scan"} 0',
            )
        )


@contextmanager
def serve_directory(directory):
    """Yield the URL of a debuginfod that has scanned the ELF files under `directory`."""
    require_tools("debuginfod")
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["debuginfod", "-F", "-d", ":memory:", "-t0", "-g0", "-p", str(port), str(directory)]
    environment = os.environ | {"DEBUGINFOD_URLS": ""}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not _is_scan_complete(url):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield url
        finally:
            server.kill()


@contextmanager
def serve_responses(respond):
    """Yield the URL of a server that calls `respond(handler)` for each request, and the list of those handlers."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            with suppress(ConnectionError):
                respond(self)

        def send_body(self, body, declared_size=None):
            self.send_response(200)
            if declared_size is not None:
                self.send_header("Content-Length", str(declared_size))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
