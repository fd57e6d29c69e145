"""Waiting for a lock on an index, interruptibly and without blocking its readers."""

import sqlite3
import time
from collections.abc import Callable
from itertools import count
from typing import TypeVar

T = TypeVar("T")

LOCK_TIMEOUT_SECONDS = 600
_REPORT_AFTER_SECONDS = 1
# While SQLite waits for a lock it defers signals and admits no new reader, so each attempt is short.
_ATTEMPT_MILLISECONDS = 100
_RETRY_DELAY_SECONDS = 0.15
# An occasional long attempt keeps overlapping readers from starving the writer.
_LONG_ATTEMPT_MILLISECONDS = 1000
_LONG_ATTEMPT_INTERVAL = 40


def _log_warning(message: str) -> None:
    import logging

    logging.getLogger("cidx").warning("%s", message)


_wait_listener: Callable[[str], None] = _log_warning


def set_wait_listener(listener: Callable[[str], None]) -> None:
    """Send the message about a long wait to `listener` instead of the `cidx` logger."""
    global _wait_listener
    _wait_listener = listener


def get_error_code(error: BaseException) -> int:
    """Return SQLite's primary result code, or 0 if `error` did not come from SQLite."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def retry_while_locked(connection: sqlite3.Connection, operation: Callable[[], T]) -> T:
    """Call `operation` until it does not fail with SQLITE_BUSY. A failed call must leave no lock held."""
    [busy_timeout] = connection.execute("PRAGMA busy_timeout").fetchone()
    start_time, is_reported = time.monotonic(), False
    attempts = count(1)
    try:
        while True:
            is_long = next(attempts) % _LONG_ATTEMPT_INTERVAL == 0
            milliseconds = _LONG_ATTEMPT_MILLISECONDS if is_long else _ATTEMPT_MILLISECONDS
            connection.execute(f"PRAGMA busy_timeout = {milliseconds}")
            try:
                return operation()
            except sqlite3.OperationalError as error:
                elapsed = time.monotonic() - start_time
                if get_error_code(error) != sqlite3.SQLITE_BUSY or elapsed > LOCK_TIMEOUT_SECONDS:
                    raise
            if elapsed > _REPORT_AFTER_SECONDS and not is_reported:
                is_reported = True
                path = getattr(connection, "path", "the index")
                _wait_listener(f"{path}: waiting for another process that is reading or writing it")
            time.sleep(_RETRY_DELAY_SECONDS)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {busy_timeout}")


def begin_exclusive(connection: sqlite3.Connection) -> None:
    """Begin a transaction with every lock that its commit needs: a commit that waits would block new readers."""
    retry_while_locked(connection, lambda: connection.execute("BEGIN EXCLUSIVE"))
