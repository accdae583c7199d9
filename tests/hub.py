"""A server on loopback that plays the Hugging Face hub. Point HF_ENDPOINT at it."""

import hashlib
import json
import re
from urllib.parse import parse_qs, unquote

from tests.web import Handler

COMMIT = "c0" * 20
_API = re.compile(r"/api/(datasets/[^/]+/[^/]+)(?:/tree/main(/.*)?)?")


class HubHandler(Handler):
    """The server's `files` have their download paths, such as /org/name/resolve/main/a.json."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        api = _API.fullmatch(unquote(path))
        if not api:
            self.path = self.path.replace(COMMIT, "main")
            super().do_GET()
            return
        root = f"/{api[1]}/resolve/main/"
        files = {
            name.removeprefix(root): content
            for name, content in self.server.files.items()
            if name.startswith(root)
        }
        if "/tree/" in path:
            is_recursive = parse_qs(query.lower()).get("recursive") == ["true"]
            self.send_json(listing(files, (api[2] or "").strip("/"), is_recursive))
        else:
            self.send_json(files and {"id": api[1].removeprefix("datasets/"), "sha": COMMIT})

    def send_json(self, value):
        if not value:
            self.send_error(404)
            return
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def send_response(self, code, message=None):
        super().send_response(code, message)
        self.send_header("X-Repo-Commit", COMMIT)
        if code == 404:
            self.send_header("X-Error-Code", "EntryNotFound")


def listing(files, folder, is_recursive):
    entries = {}
    depth = len(folder.split("/")) if folder else 0
    for name, content in files.items():
        if folder and not name.startswith(f"{folder}/"):
            continue
        parts = name.split("/")
        for end in range(depth + 1, len(parts) + 1 if is_recursive else depth + 2):
            path = "/".join(parts[:end])
            if path == name:
                oid = hashlib.sha1(content).hexdigest()
                entries[path] = {"type": "file", "path": path, "size": len(content), "oid": oid}
            else:
                entries[path] = {"type": "directory", "path": path, "oid": COMMIT}
    return list(entries.values())
