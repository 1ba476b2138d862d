"""Running `ingot serve`, and talking to it in plain HTTP."""

import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from program import INGOT

PATIENCE = 300  # seconds; only a test that is failing waits so long


def wait_until(condition):
    """What `condition` returns, once that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Server:
    """On a free port of the loopback address, with one thread unless the flags ask for more."""

    def __init__(self, model, *flags, env=None):
        self.command = [str(word) for word in (INGOT, "serve", model, "--port", 0, "-t", 1, *flags)]
        self.env = env or {}

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory()
        self.log_path = Path(self.folder.name) / "log"
        apart = {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": self.folder.name, "INGOT_API_KEY": ""}
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=os.environ | apart | self.env)
        try:
            self.url, self.port = wait_until(self.address)
        except BaseException:
            self.end()
            raise
        return self

    def __exit__(self, failure, *_):
        """Unless the test has seen the server end, it must still be running, and must end in good order."""
        try:
            if not failure and self.process.returncode is None:
                self.process.terminate()
                assert self.process.wait(PATIENCE) == 0, self.log()[-8000:]
        finally:
            self.end()

    def end(self):
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def address(self):
        assert self.process.poll() is None, self.log()
        found = re.search(r"listening on (http://\S+:(\d+))\n", self.log())
        return found and (found[1], int(found[2]))

    def log(self):
        return self.log_path.read_text()

    def send(self, path, body=None, headers=(), method=None):
        """Starts a request, and returns its connection. A body is bytes, or else is sent as JSON."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)
        if body is not None:
            headers = {"Content-Type": "application/json"} | dict(headers)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method or ("GET" if body is None else "POST"), path, body, dict(headers))
        return connection

    def request(self, *arguments, **named):
        """The whole response to `send`, with its `body`, and that as `json` if it is."""
        with closing(self.send(*arguments, **named)) as connection:
            return received(connection)

    def metrics(self, headers=()):
        lines = self.request("/metrics", headers=headers).body.decode().splitlines()
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def received(connection):
    response = connection.getresponse()
    response.body = response.read()
    is_json = response.body and response.headers.get_content_type() == "application/json"
    response.json = json.loads(response.body) if is_json else None
    return response
