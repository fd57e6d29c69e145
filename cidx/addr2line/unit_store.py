"""The cache entry of an object that has been read in part. It is only an optimisation, so no error is raised."""

import marshal
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from isal import isal_zlib

from cidx.store.locking import get_error_code

_BUSY_TIMEOUT_SECONDS = 0.2
# A commit survives a kill without a sync. After a power failure, the checksum of each value detects damage.
_PREPARATION = ("PRAGMA synchronous = OFF", "CREATE TABLE IF NOT EXISTS parts (key TEXT PRIMARY KEY, value)")
_ADD_SECONDS = "INSERT INTO parts VALUES ('seconds', ?1) ON CONFLICT (key) DO UPDATE SET value = value + ?1"
_LOAD_ERRORS: tuple[Any, ...] = (isal_zlib.error, TypeError)  # TypeError if there is no such value
_VALUE = "SELECT value FROM parts WHERE key = ?"


class UnitStore:
    """An SQLite file of values by key, each committed when it is saved. Any number of processes can share it."""

    def __init__(self, path: str, make_room: Callable[[], None]) -> None:
        """With an empty `path`, nothing is kept. `make_room` is called after the first `add_seconds`."""
        self._path = path
        self._make_room: Callable[[], None] | None = make_room
        self._connection: sqlite3.Connection | None = None
        if path:
            with suppress(sqlite3.Error, OSError):
                self._connection = sqlite3.connect(path, _BUSY_TIMEOUT_SECONDS, isolation_level=None)
                os.utime(path)
        for statement in _PREPARATION:
            self._execute(statement)

    def _execute(self, statement: str, parameters: Sequence[object] = ()) -> Any:
        """Return the first value that `statement` selects, or None."""
        try:
            rows = self._connection.execute(statement, parameters).fetchall() if self._connection else []
        except sqlite3.Error as error:
            if get_error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.delete()
            return None
        return rows[0][0] if rows else None

    def has(self, key: str) -> bool:
        return bool(self._execute("SELECT 1 FROM parts WHERE key = ?", [key]))

    def load(self, key: str) -> tuple[Any, ...] | None:
        with suppress(*_LOAD_ERRORS):
            return tuple(marshal.loads(isal_zlib.decompress(self._execute(_VALUE, [key]))))
        return None

    def save(self, key: str, record: tuple[Any, ...]) -> None:
        if self._connection:
            value = isal_zlib.compress(marshal.dumps(tuple(record)), 1)
            self._execute("REPLACE INTO parts VALUES (?, ?)", [key, value])

    def add_seconds(self, seconds: float) -> None:
        """Add to the CPU time that has been spent for lack of a complete index."""
        self._execute(_ADD_SECONDS, [seconds])
        if self._connection and self._make_room:
            with suppress(OSError):  # the cache may have been deleted
                self._make_room()
            self._make_room = None

    def take_seconds(self, threshold: float) -> bool:
        """Return whether the time spent has reached `threshold`. If it has, it starts again from zero."""
        seconds = self._execute(_VALUE, ["seconds"])
        if not isinstance(seconds, float) or seconds < threshold:
            return False
        self._execute("DELETE FROM parts WHERE key = 'seconds'")
        return True

    def delete(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
            with suppress(OSError):
                os.unlink(self._path)
