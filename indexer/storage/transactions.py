"""The transactions of a build. Small objects share one, since a commit rewrites a page of every table."""

import os
import sqlite3
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from cidx.indexer.executors.worker_pool import WorkerPool
from cidx.indexer.storage.history.policy import archive_unpinned_objects
from cidx.indexer.storage.instruction_pool import FormPool
from cidx.store.connection import begin_write

_COMMIT_INTERVAL_SECONDS = 1
# Until its first commit an index has nothing to read, and its pages are written once, not twice as through WAL.
_FIRST_COMMIT_SECONDS = 4
_COST_PER_SECOND = 256 << 10  # the estimated cost that even a slow machine indexes in one second
_FLUSH_INTERVAL_SECONDS = 0.1
# A build never reads these indexes. Sorting their keys at the end costs less than inserting each one.
_DEFERRED_INDEXES = """
SELECT name, sql FROM sqlite_schema WHERE name IN ('_symbols_by_name', '_symbols_by_base_name',
  '_stored_names_by_base_name', '_imports_by_name', '_files_by_name', '_calls_by_external', '_calls_by_callee_id')
"""


def _flush_file(path: str) -> None:
    with suppress(OSError), open(path, "rb") as file:  # the commit reports any real I/O error
        os.fdatasync(file)


class Transactions:
    def __init__(self, connection: sqlite3.Connection, db: str, pool: WorkerPool) -> None:
        self._connection, self._db, self._pool = connection, db, pool
        self.form_pool = FormPool(connection)
        self.written_ids: set[int] = set()  # the objects that the open transaction has written
        self.has_replaced = False
        self._is_first = False
        self._begin_time = self._last_flush_time = time.monotonic()
        self._flush_task: Future[None] | None = None
        self._deferred_statements: list[tuple[str, Any]] = []

    def ensure_open(self) -> None:
        if not self._connection.in_transaction:
            self._is_first = begin_write(self._connection)
            self._begin_time = time.monotonic()
            if self._is_first:
                self._drop_indexes_until_commit()

    def _drop_indexes_until_commit(self) -> None:
        execute = self._connection.execute
        for name, create_statement in execute(_DEFERRED_INDEXES).fetchall():
            self._deferred_statements.append((create_statement, ()))
            for statistics in execute("SELECT * FROM sqlite_stat1 WHERE idx = ?", [name]):
                self._deferred_statements.append(("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", statistics))
            execute(f"DROP INDEX {name}")

    def flush_in_background(self) -> None:
        """Flush the written pages to disk, as WAL checkpoints would, so that the commit need not wait.

        Only a worker may do it: closing the file here would release this process's locks on it.
        """
        is_due = self._is_first and time.monotonic() - self._last_flush_time > _FLUSH_INTERVAL_SECONDS
        if is_due and (not self._flush_task or self._flush_task.done()):
            self._flush_task = self._pool.submit_local_hint(_flush_file, self._db)
            self._last_flush_time = time.monotonic()

    def has_time_for(self, estimated_cost: int) -> bool:
        seconds = _FIRST_COMMIT_SECONDS if self._is_first else _COMMIT_INTERVAL_SECONDS
        return estimated_cost < _COST_PER_SECOND * seconds and time.monotonic() - self._begin_time < seconds

    def commit(self) -> None:
        if self.has_replaced:
            archive_unpinned_objects(self._connection, self._db, self.written_ids)
        self.written_ids.clear()
        self.has_replaced = False
        self.form_pool.drop_unused()
        while self._deferred_statements:
            self._connection.execute(*self._deferred_statements.pop(0))
        self._connection.commit()
