"""A web server on loopback, with the faults that real ones have. It counts the bytes it serves."""

import contextlib
import hashlib
import http.server
import threading
from collections import defaultdict


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.asked.append((self.path, self.headers["Range"]))
        faults, body = server.faults.get(path, []), server.files.get(path)
        if faults or body is None:
            self.send_error(faults.pop(0) if faults else server.absent)
            return
        start, stop = 0, len(body)
        ranged = server.ranges and self.headers["Range"]
        if ranged:
            first, _, last = ranged.removeprefix("bytes=").partition("-")
            start, stop = int(first), min(int(last or stop) + 1, stop)
            if start >= stop:
                self.send_error(416)
                return
        self.send_response(206 if ranged else 200)
        if ranged:
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{len(body)}")
        self.send_header("Content-Length", str(stop - start))
        if server.etags:
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        if self.command == "HEAD":
            self.end_headers()
            return
        stop = min(stop, server.drops_at.get(path, stop))
        server.served[path].append(range(start, stop))  # now, as a client may need only the headers
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body[start:stop])

    def do_HEAD(self):
        if self.server.allows_head:
            self.do_GET()
        else:
            self.send_error(403)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}  # the content of each path
        self.faults = {}  # the statuses that a path answers first
        self.drops_at = {}  # the offset in a file at which the connection is dropped
        self.absent = 404
        self.ranges = self.allows_head = True
        self.etags = False
        self.asked = []
        self.served = defaultdict(list)  # the ranges of each path that were sent

    def bytes_served(self, path):
        return sum(map(len, self.served[path]))


@contextlib.contextmanager
def serving(handler=Handler):
    with Server(handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
