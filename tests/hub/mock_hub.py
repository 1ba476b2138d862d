"""A hub on loopback that answers as the real one does: paged listings, and large files redirected to another server."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

REPO = "owner/model"
PAGE = 4


def is_large(name):
    return name.endswith((".safetensors", ".gguf"))


def git_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def blob_id(name, data):
    return hashlib.sha256(data).hexdigest() if is_large(name) else git_id(data)


@dataclass
class Request:
    to_storage: bool
    path: str
    authorization: str | None
    range: str | None


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=None, cut_at=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            with contextlib.suppress(ConnectionError):  # the client may have had enough
                self.wfile.write(body[:cut_at])

    def send_file(self, data, headers=None, cut_at=None):
        if not self.headers["Range"]:
            return self.reply(200, data, headers, cut_at)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        start, end = int(first), int(last) + 1 if last else len(data)
        span = {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}
        return self.reply(206, data[start:end], span | (headers or {}), cut_at)

    def do_GET(self):
        self.server.hub.answer(self)

    do_HEAD = do_GET


class Server(ThreadingHTTPServer):
    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), Handler)
        self.hub = hub
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()


class MockHub:
    def __init__(self, files):
        self.files: dict[str, bytes] = files
        self.commit = "c0" * 20
        self.requests: list[Request] = []
        self.listed_as: dict[str, dict] = {}  # changes to a file's entry in the listing
        self.refusal: tuple[int, bytes, dict] | None = None  # the answer to everything
        self.serve_large: Callable[[Handler, bytes], None] = Handler.send_file
        self.front, self.storage = Server(self), Server(self)
        self.next_pages_at = self.front

    def close(self):
        for server in self.front, self.storage:
            server.shutdown()
            server.server_close()

    def downloads(self):
        return [request for request in self.requests if request.to_storage]

    def entry(self, name):
        data = self.files[name]
        large = {"lfs": {"oid": blob_id(name, data), "size": len(data), "pointerSize": 134}} if is_large(name) else {}
        return {"type": "file", "path": name, "size": len(data), "oid": git_id(data)} | large

    def list_page(self, handler, url):
        entries = [{"type": "directory", "path": "onnx", "size": 0, "oid": "d" * 40}]
        entries += [self.entry(name) | self.listed_as.get(name, {}) for name in self.files]
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        link = f'<{self.next_pages_at.url}{url.path}?recursive=true&cursor={start + PAGE}>; rel="next"'
        more = start + PAGE < len(entries)
        handler.reply(200, json.dumps(entries[start : start + PAGE]).encode(), {"Link": link if more else None})

    def answer(self, handler):
        url = urlsplit(handler.path)
        path = unquote(url.path)
        to_storage = handler.server is self.storage
        self.requests.append(Request(to_storage, path, handler.headers["Authorization"], handler.headers["Range"]))
        name = path.split("/", 5)[-1]
        if self.refusal:
            handler.reply(*self.refusal)
        elif to_storage:
            self.serve_large(handler, self.files[path[1:]])
        elif path == f"/api/models/{REPO}/revision/main":
            handler.reply(200, json.dumps({"id": REPO, "sha": self.commit}).encode())
        elif path == f"/api/models/{REPO}/tree/{self.commit}":
            self.list_page(handler, url)
        elif name not in self.files:
            handler.reply(404, b"Entry not found", {"X-Error-Code": "EntryNotFound"})
        else:
            data = self.files[name]
            about = {"X-Repo-Commit": self.commit, "X-Linked-ETag": blob_id(name, data), "X-Linked-Size": len(data)}
            if path.startswith("/api/resolve-cache/"):
                handler.send_file(data, about)
            elif is_large(name):
                handler.reply(302, b"Found", about | {"Location": f"{self.storage.url}/{quote(name)}"})
            else:
                handler.reply(307, b"Moved", about | {"Location": f"/api/resolve-cache/{REPO}/{quote(name)}"})
