"""A real daemon in a process of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

RASCAN = (sys.executable, "-m", "rascan")


class Daemon:
    def __init__(self, home, *options, verify=False, command=RASCAN, **environment):
        self.home, self.log = home, home.with_name("daemon.log")
        self._command = (*command, "serve", "--home", str(home), *map(str, options))
        self._environment, self._verify = os.environ | environment, verify
        self.port = 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.end()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self._command, "--port", str(self.port)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=self._environment,
            )
        with self.process.stdout:
            self.announced = self.process.stdout.readline()
        assert self.announced, self.log.read_text()
        self.link = self.announced.split()[4]
        self.port, self.url = urlsplit(self.link).port, self.link.partition("/?")[0]
        self.token = (self.home / "token").read_text()
        self.api = self.client({"Authorization": f"Bearer {self.token}"}, "/api/")

    def client(self, headers=None, path=""):
        return httpx.Client(
            base_url=self.url + path,
            headers=headers,
            timeout=60,
            trust_env=False,
            verify=self._verify,
        )

    def end(self, how=signal.SIGTERM):
        self.api.close()
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def get(self, route, **query):
        return _answer(self.api.get(route, params=query))

    def post(self, route, **body):
        return _answer(self.api.post(route, json=body))

    @contextmanager
    def stream(self, route):
        """Yields an iterator of (name, content), once the daemon counts us as a viewer."""
        with self.api.stream("GET", route) as response:
            events = _events(response.iter_lines())
            assert next(events)[0] == "open"
            yield events

    @contextmanager
    def stalled_viewer(self):
        """One who asks for the preview's frames, and never reads any."""
        with socket.socket() as viewer:
            viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            viewer.connect(("127.0.0.1", self.port))
            viewer.sendall(
                f"GET /api/preview/frames HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
                f"Authorization: Bearer {self.token}\r\n\r\n".encode()
            )
            yield


def _answer(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def _events(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))
