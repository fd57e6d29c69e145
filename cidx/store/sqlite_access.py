"""SQLite connections to an index file, including one in a read-only directory."""

import os
import sqlite3
from collections import deque
from contextlib import closing
from typing import Any

from cidx.core.errors import IndexBusy, UnusableIndex
from cidx.store.locking import get_error_code

MINIMUM_SQLITE_VERSION = (3, 34)
_CACHED_STATEMENT_COUNT = 512

# The command line checks these for damage after an unexpected exception.
recent_paths = deque[str](maxlen=64)


class Connection(sqlite3.Connection):
    path: str


class _ImmutableConnection(Connection):
    """Reads without locks, and raises IndexBusy rather than answer from a file that has since been written."""

    signature: tuple[int, int] | None

    def _require_unchanged(self) -> None:
        if _read_signature(self.path) != self.signature:
            raise IndexBusy(f"{self.path}: another process changed it while it was open; try again")

    def execute(self, *arguments: Any) -> sqlite3.Cursor:
        self._require_unchanged()
        return super().execute(*arguments)

    def rollback(self) -> None:
        super().rollback()
        self._require_unchanged()

    def close(self) -> None:
        try:
            was_reading = self.in_transaction
        except sqlite3.ProgrammingError:  # already closed
            return
        super().close()
        if was_reading:
            self._require_unchanged()


def _read_signature(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _make_uri(path: str, options: str) -> str:
    # Not abspath, which resolves "link/.." unlike the kernel. The empty authority keeps "//" in the path.
    absolute_path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    quoted = absolute_path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return f"file://{quoted}?{options}"


def connect(path: str, options: str, timeout: float, factory: type[Connection] = Connection) -> Connection:
    """Open `path` with the URI parameters `options` and a busy `timeout` in seconds."""
    if sqlite3.sqlite_version_info < MINIMUM_SQLITE_VERSION:
        required = ".".join(map(str, MINIMUM_SQLITE_VERSION))
        raise UnusableIndex(
            f"cidx needs SQLite {required} or later, and this Python uses SQLite {sqlite3.sqlite_version}"
        )
    connection = sqlite3.connect(
        _make_uri(path, options),
        timeout=timeout,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=_CACHED_STATEMENT_COUNT,
        uri=True,
        factory=factory,
    )
    connection.path = path
    recent_paths.append(path)
    return connection


def _needs_immutable(path: str) -> bool:
    """Return True for a single file in WAL mode beside which SQLite cannot create its -wal and -shm files."""
    real_path = os.path.realpath(path)
    if os.access(os.path.dirname(real_path), os.W_OK, effective_ids=True):
        return False
    with closing(connect(path, "mode=ro", 0)) as connection:
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            has_journal = any(os.path.exists(real_path + suffix) for suffix in ("-wal", "-journal"))
            return not has_journal and get_error_code(error) in (
                sqlite3.SQLITE_READONLY,
                sqlite3.SQLITE_CANTOPEN,
            )
    return False


def connect_for_reading(path: str, options: str, timeout: float) -> Connection:
    """Call `connect`, opening `path` as immutable if it was left in WAL mode in a read-only directory."""
    signature = _read_signature(path)
    if not _needs_immutable(path):
        return connect(path, options, timeout)
    connection = connect(path, "immutable=1", timeout, _ImmutableConnection)
    assert isinstance(connection, _ImmutableConnection)
    connection.signature = signature
    return connection


def make_read_only_uri(path: str) -> str:
    """Return the URI with which to ATTACH the index at `path` for reading."""
    return _make_uri(path, "immutable=1" if _needs_immutable(path) else "mode=ro")
