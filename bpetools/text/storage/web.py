"""A file on an HTTP server, with retries, and with seeking even if the server has no ranges."""

import io
import shutil
import tempfile
from typing import Any, BinaryIO

HEAD_BYTES = 4096  # enough to tell what kind of file this is

_RETRIES = 3
_TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
_PARTIAL_CONTENT = 206
_RANGE_NOT_SATISFIABLE = 416
_TIMEOUT_SECONDS = 60
_AS_STORED = {"Accept-Encoding": "identity"}


def is_web(path: str) -> bool:
    return path.lower().startswith(("http://", "https://")) and "::" not in path.partition("?")[0]


def size_and_etag(url: str) -> tuple[int | None, str | None]:
    """Ask by HEAD, which downloads nothing. Some URLs, such as signed ones, allow only GET."""
    import requests

    try:
        response = requests.head(
            url, headers=_AS_STORED, allow_redirects=True, timeout=_TIMEOUT_SECONDS
        )
        if response.ok and _size_in(response):
            return _size_in(response), response.headers.get("ETag")
    except requests.ConnectionError:
        pass  # the GET is retried, and reports the cause
    with WebFile(url, read_ahead=False) as file:
        return file.size, file.etag


def _size_in(response: Any) -> int | None:
    """The size of the whole file, if the response tells it."""
    if response.status_code == _PARTIAL_CONTENT:
        size = response.headers.get("Content-Range", "").rpartition("/")[2]
    else:
        size = response.headers.get("Content-Length", "")
    return int(size) if size.isdecimal() else None


class WebFile(io.RawIOBase):
    """Reading streams a response. Seeking requests a range, or else downloads a local copy.

    With `read_ahead`, a request is for all the rest of the file. Without, it is for one read.
    """

    def __init__(self, url: str, read_ahead: bool = True) -> None:
        import requests
        from requests.adapters import HTTPAdapter, Retry

        retry = Retry(
            _RETRIES,
            backoff_factor=0.25,
            status_forcelist=_TRANSIENT_STATUSES,
            raise_on_status=False,
            respect_retry_after_header=False,  # a server may ask for hours
        )
        self.url = url
        self.read_ahead = read_ahead
        self.session = requests.Session()
        self.copy: BinaryIO | None = None  # the whole file, if the server ignored a range
        self.response: Any = requests.Response()
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=retry))
        self.position = 0  # the offset of the next read
        self.response_position = 0  # the offset of the response's next byte
        self.response_stop: int | None = None  # where the response ends, if before the file does
        self._request(0, HEAD_BYTES)
        is_empty = self.response.status_code == _RANGE_NOT_SATISFIABLE
        if is_empty or (self.response_stop and _size_in(self.response) is None):
            self.read_ahead = True  # ranges are of no use without the size
            self._request(0, HEAD_BYTES)
        self.size = _size_in(self.response)
        self.etag: str | None = self.response.headers.get("ETag")
        self.ignores_ranges = not self.read_ahead and self.response_stop is None

    def _request(self, start: int, length: int) -> None:
        if self.response.raw is not None:
            self.response.close()
        headers = dict(_AS_STORED)
        if not self.read_ahead:
            headers["Range"] = f"bytes={start}-{start + length - 1}"
        elif start:
            headers["Range"] = f"bytes={start}-"
        self.response = self.session.get(
            self.url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
        )
        status = self.response.status_code
        is_partial = status == _PARTIAL_CONTENT
        self.response_position = start
        self.response_stop = start + length if is_partial and not self.read_ahead else None
        if status >= 400 and status != _RANGE_NOT_SATISFIABLE:
            error_types = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError}
            reason = self.response.reason.lower()
            raise error_types.get(status, OSError)(f"the server answered {status}, {reason}")

    def _continue_at_position(self, length: int) -> None:
        self._request(self.position, length)
        is_past_end = self.response.status_code == _RANGE_NOT_SATISFIABLE
        has_other_size = _size_in(self.response) not in (None, self.size)
        if is_past_end or has_other_size or self.response.headers.get("ETag") != self.etag:
            raise OSError("the file changed while it was being read")
        if self.position and self.response.status_code != _PARTIAL_CONTENT:
            # The server is sending the whole file.
            self.copy = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
            shutil.copyfileobj(self.response.raw, self.copy)

    def readinto(self, buffer: Any) -> int:
        length = len(buffer) if self.size is None else min(len(buffer), self.size - self.position)
        if length <= 0:
            return 0
        has_moved = self.position != self.response_position
        if self.copy is None and (has_moved or self.position == self.response_stop):
            self._continue_at_position(length)
        if self.copy is not None:
            self.copy.seek(self.position)
        elif self.response_stop is not None:
            length = min(length, self.response_stop - self.position)
        data = (self.copy or self.response.raw).read(length)
        if not data and self.size is not None:
            raise OSError(f"the server stopped after {self.position:,} of {self.size:,} bytes")
        buffer[: len(data)] = data
        self.position = self.response_position = self.position + len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size or 0}
        self.position = origins[whence] + offset
        return self.position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.size is not None

    def close(self) -> None:
        for resource in (self.response.raw, self.copy, self.session):
            if resource is not None:
                resource.close()
        super().close()
