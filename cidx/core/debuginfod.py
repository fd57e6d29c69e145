"""A debuginfod client, configured by elfutils' environment variables, that shares its cache with gdb."""

import base64
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import IO, Literal
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

from cidx.core.errors import BadRequest

MAX_DOWNLOAD_SIZE = 32 << 30
_DEFAULT_TIMEOUT = 90
_DEFAULT_MISS_SECONDS = 600
_MIN_BYTES_PER_TIMEOUT = 100 << 10  # elfutils' definition of a stalled transfer
_CHUNK_SIZE = 1 << 20
_BUILD_ID = re.compile(r"(?:[0-9a-f]{2}){2,64}")

Artifact = Literal["debuginfo", "executable"]
# Returns why the file at a path is not the requested one, or None if it is.
Verifier = Callable[[str], str | None]


class _RejectedFileError(Exception):
    """One response is unusable, but the server may still have other files."""


def _read_limit(variable: str, default: int = 0) -> int | None:
    """Return the value of the environment `variable`, or None if it sets no limit."""
    text = os.environ.get(variable) or str(default)
    try:
        return max(int(text), 0) or None
    except ValueError:
        raise BadRequest(f"{variable}={text}: expected an integer") from None


def _read_headers() -> dict[str, str]:
    path = os.environ.get("DEBUGINFOD_HEADERS_FILE")
    lines = Path(path).read_text("utf-8-sig", "replace").splitlines() if path else []
    fields = (line.partition(":") for line in lines)
    return {name.strip(): value.strip() for name, separator, value in fields if separator}


def _get_cache_directory() -> Path:
    if path := os.environ.get("DEBUGINFOD_CACHE_PATH"):
        return Path(path).absolute()
    if (deprecated_directory := Path.home() / ".debuginfod_client_cache").is_dir():
        return deprecated_directory
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "debuginfod_client"


def _list_servers(headers: dict[str, str]) -> dict[str, dict[str, str]]:
    """Return the request headers for each URL prefix. Credentials move from the URL, which messages show."""
    servers = {}
    for word in os.environ.get("DEBUGINFOD_URLS", "").split():
        if word == "ima:enforcing":
            raise BadRequest("DEBUGINFOD_URLS has ima:enforcing, but cidx cannot verify IMA signatures")
        if word.startswith("ima:"):
            continue
        try:
            url = urlsplit(word if "://" in word else f"http://{word}")
        except ValueError as error:
            raise BadRequest(f"DEBUGINFOD_URLS has an invalid URL: {error}") from None
        credentials, _, host = url.netloc.rpartition("@")
        token = base64.b64encode(unquote(credentials).encode()).decode()
        authorization = {"Authorization": f"Basic {token}"} if credentials else {}
        servers[f"{url.scheme}://{host}{url.path}".rstrip("/")] = headers | authorization
    if not servers:
        raise BadRequest("--debuginfod needs the URL of a server in DEBUGINFOD_URLS")
    return servers


class DebuginfodClient:
    """Downloads files by build id. `notify` receives a server's URL and a message about it."""

    def __init__(self, notify: Callable[[str, str], None]) -> None:
        self._notify = notify
        self._timeout = _read_limit("DEBUGINFOD_TIMEOUT", _DEFAULT_TIMEOUT)
        self._max_time = _read_limit("DEBUGINFOD_MAXTIME")
        self._max_size = _read_limit("DEBUGINFOD_MAXSIZE") or MAX_DOWNLOAD_SIZE
        self._servers = _list_servers(_read_headers() | {"X-DEBUGINFOD-MAXSIZE": str(self._max_size)})
        self._server_count = len(self._servers)
        self._cache_directory = _get_cache_directory()
        self._failed_paths: set[Path] = set()

    def fetch_object(self, build_id: str, artifact: Artifact, verify: Verifier) -> str | None:
        """Return the path in the cache of the build's `artifact`, or None if no server has it."""
        return self._fetch(build_id, artifact, artifact, verify)

    def fetch_source(self, build_id: str, source_path: str) -> str | None:
        """Return the path in the cache of the build's source file `source_path`, or None if no server has it."""
        # A ".." from the debug information must not lead to another resource.
        encoded_path = os.path.normpath(b"/" + os.fsencode(source_path).lstrip(b"/"))
        # elfutils' names for sources vary by version, but its cleanup deletes any that start with "source".
        file_name = f"source-{hashlib.sha256(encoded_path).hexdigest()[:32]}"
        return self._fetch(build_id, f"source{quote(encoded_path)}", file_name, lambda path: None)

    def _is_recent_miss(self, status: os.stat_result) -> bool:
        lifetime = _DEFAULT_MISS_SECONDS
        with suppress(OSError, ValueError):
            lifetime = int((self._cache_directory / "cache_miss_s").read_text())
        return time.time() - status.st_mtime < lifetime

    def _fetch(self, build_id: str, resource: str, file_name: str, verify: Verifier) -> str | None:
        path = self._cache_directory / build_id / file_name
        if not _BUILD_ID.fullmatch(build_id) or path in self._failed_paths:
            return None
        with suppress(OSError):
            status = path.stat()
            if status.st_size and verify(str(path)) is None:
                return str(path)
            if not status.st_size and self._is_recent_miss(status):
                return None
        if not self._servers:
            return None
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=f"{file_name}.", dir=path.parent) as directory:
                temporary_path = os.path.join(directory, file_name)
                if self._query_servers(f"buildid/{build_id}/{resource}", temporary_path, verify):
                    os.replace(temporary_path, path)
                    return str(path) if path.stat().st_size else None
        except OSError as error:
            self._notify(str(self._cache_directory), f"debuginfod's cache is not writable: {error.strerror}")
            self._servers.clear()
        self._failed_paths.add(path)
        return None

    def _query_servers(self, resource: str, path: str, verify: Verifier) -> bool:
        """Write `resource` to `path`, or an empty file if every server lacks it. Return whether either was done."""
        miss_count = 0
        for server in list(self._servers):
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                try:
                    is_found = self._download(server, resource, file)
                except _RejectedFileError as error:
                    self._notify(server, f"{resource} was refused: {error}")
                    continue
                except (OSError, HTTPException, ValueError) as error:
                    cause = error.reason if type(error) is URLError else error
                    self._notify(server, f"this debuginfod server is not used any further: {cause}")
                    del self._servers[server]
                    continue
            if not is_found:
                miss_count += 1
            elif mismatch := verify(path):
                self._notify(server, f"{resource} was refused: {mismatch}")
            else:
                return True
        return miss_count == self._server_count

    def _download(self, server: str, resource: str, file: IO[bytes]) -> bool:
        """Copy `resource` to `file`, and return False if `server` does not have it."""
        request = Request(f"{server}/{resource}")
        for name, value in self._servers[server].items():
            request.add_unredirected_header(name, value)  # credentials must not follow a redirect
        start_time = time.monotonic()
        try:
            response = urlopen(
                request, timeout=min(filter(None, (self._timeout, self._max_time)), default=None)
            )
        except HTTPError as error:
            error.close()
            if error.code == 404:
                return False
            raise self._make_size_error() if error.code == 406 else error from None
        except URLError as error:
            if isinstance(error.reason, FileNotFoundError):  # a file:// URL
                return False
            raise
        with response:
            expected_size = int(response.headers.get("Content-Length", -1))
            if expected_size > self._max_size:
                raise self._make_size_error()
            self._copy_body(response.read1, file, start_time)
        if file.tell() < expected_size:
            raise ConnectionError(f"it sent {file.tell():,} of {expected_size:,} bytes")
        return True

    def _make_size_error(self) -> _RejectedFileError:
        return _RejectedFileError(
            f"it is larger than {self._max_size:,} bytes; DEBUGINFOD_MAXSIZE sets the limit"
        )

    def _copy_body(self, read: Callable[[int], bytes], file: IO[bytes], start_time: float) -> None:
        progress_time, progress_size = start_time, 0
        while chunk := read(_CHUNK_SIZE):
            file.write(chunk)
            now = time.monotonic()
            if file.tell() > self._max_size:
                raise self._make_size_error()
            if self._max_time and now - start_time > self._max_time:
                raise _RejectedFileError(f"it takes more than {self._max_time} s, the DEBUGINFOD_MAXTIME")
            if file.tell() - progress_size >= _MIN_BYTES_PER_TIMEOUT:
                progress_time, progress_size = now, file.tell()
            elif self._timeout and now - progress_time > self._timeout:
                raise TimeoutError(f"it sent less than 100 KiB in {self._timeout} s")
