"""A Hugging Face hub on loopback. It serves one made-up model under any name, and can cut a download short."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c" * 40


class Hub:
    def __init__(self, files):
        self.files = files
        self.cut_after = None  # bytes of a weights file; the hub then refuses weights until `is_down` is reset
        self.is_down = False
        self.honours_ranges = True
        self.claimed_size = None  # of each weights file, in the listing
        self.announced_commit = COMMIT  # what the model's description calls its latest commit
        self.sent = []  # (file, first byte) for each download of weights
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def listing(self):
        for path, content in self.files.items():
            entry = {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            if path.endswith(".safetensors"):
                entry["size"] = self.claimed_size or len(content)
                entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": entry["size"], "pointerSize": 130}
            yield entry

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if "/tree/" in path:
            self._send(200 if name == COMMIT else 404, json.dumps(list(hub.listing())).encode())
        elif path.startswith("/api/"):
            self._send(200, json.dumps({"id": "made/up", "sha": hub.announced_commit}).encode())
        elif name not in hub.files:
            self._send(404, b"", {"X-Error-Code": "EntryNotFound"})
        elif self.command == "HEAD" or not name.endswith(".safetensors"):
            etag = hashlib.sha256(hub.files[name]).hexdigest()
            self._send(200, hub.files[name], {"ETag": etag, "X-Repo-Commit": COMMIT})
        elif "/resolve/" in path:  # the real hub sends large files from elsewhere too
            self._send(302, b"", {"Location": f"{hub.url}/storage/{name}"})
        elif hub.is_down:
            self._send(503, b"")
        else:
            self._send_weights(hub, name)

    do_HEAD = do_GET

    def _send_weights(self, hub, name):
        content, wanted = hub.files[name], self.headers.get("Range") if hub.honours_ranges else None
        start = int(wanted.removeprefix("bytes=").partition("-")[0]) if wanted else 0
        hub.sent.append((name, start))
        cut = hub.cut_after if hub.cut_after and hub.cut_after < len(content) else None
        hub.is_down = bool(cut)
        headers = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"} if wanted else {}
        self._send(206 if wanted else 200, content[start:], headers, cut)

    def _send(self, status, content, headers=None, cut=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[:cut])

    def log_message(self, *arguments):
        pass
