"""What an Index that may use debuginfod downloads during a query: builds that it lacks, and source files."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cidx.core.debuginfod import DebuginfodClient
from cidx.core.file_references import FileReference
from cidx.indexer.build.api import build
from cidx.migrations.creation import ensure_index


class DebuginfodDownloader:
    """Implements `session.Downloader` for the index at `db`, which it creates if necessary."""

    def __init__(self, db: str, notify: Callable[[str], None] | None) -> None:
        self._db, self._notify = db, notify or (lambda message: None)
        self._client = DebuginfodClient(lambda server, message: self._notify(f"{server}: {message}"))
        self._object_ids: dict[str, int | None] = {}  # by build id
        self._thread_ids: dict[sqlite3.Connection, int] = {}  # of the connections in use
        self._lock = threading.Lock()
        ensure_index(db)

    @contextmanager
    def track_connection(self, connection: sqlite3.Connection) -> Iterator[None]:
        self._thread_ids[connection] = threading.get_ident()
        try:
            yield
        finally:
            del self._thread_ids[connection]

    @contextmanager
    def _suspend_snapshots(self) -> Iterator[None]:
        """End this thread's read transactions for the duration: they would block a write, and not see it."""
        thread_ids = self._thread_ids.copy()
        connections = [key for key in thread_ids if thread_ids[key] == threading.get_ident()]
        for connection in connections:
            connection.rollback()
        try:
            yield
        finally:
            for connection in connections:
                connection.execute("BEGIN")

    def add_build(self, build_id: str, path: str) -> int | None:
        with self._suspend_snapshots(), self._lock:
            if build_id not in self._object_ids:
                self._object_ids[build_id] = self._index_build(FileReference(path, build_id))
            return self._object_ids[build_id]

    def _index_build(self, reference: FileReference) -> int | None:
        outcomes = build([reference], self._db, debuginfod=self._client).outcomes
        for outcome in outcomes:
            if outcome.status == "failed":
                self._notify(f"{outcome.path}: {outcome.message}")
            elif outcome.objects:
                self._notify(f"indexed {reference.path} (build id {reference.build_id}) from {outcome.path}")
        return next((outcome.object_id for outcome in outcomes if outcome.object_id), None)

    def fetch_source(self, build_id: str, path: str) -> str | None:
        with self._suspend_snapshots(), self._lock:
            return self._client.fetch_source(build_id, path)
