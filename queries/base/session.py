"""One thread's view of an index: a connection, a consistent snapshot and lookup caches."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from typing import Any, Protocol

from cidx.core.errors import BadRequest, UnknownObject
from cidx.core.file_stamps import has_changed
from cidx.queries.base.bulk import fetch_rows
from cidx.queries.base.frame_cache import FrameCache
from cidx.store.connection import StrPath, open_for_reading, resolve_database_path, translate_sqlite_errors
from cidx.store.history_paths import get_history_path

_PATH = "SELECT path FROM objects WHERE id = ?"
_HISTORY_FILES = "SELECT DISTINCT h.file FROM json_each(?) j CROSS JOIN _history h ON h.id = j.value"
_ON_DISK = """
WITH RECURSIVE outer(id, parent_id, path) AS (
  SELECT id, parent_id, path FROM objects WHERE id = ?
  UNION ALL SELECT o.id, o.parent_id, o.path FROM outer CROSS JOIN objects o ON o.id = outer.parent_id)
SELECT outer.path, p.size, p.sha256, p.stamp FROM outer CROSS JOIN object_paths p ON p.object_id = outer.id
WHERE (p.path = outer.path OR instr(p.path, outer.path || '@') = 1) AND p.is_current AND p.sha256 IS NOT NULL
"""


def format_json_array(numbers: Iterable[int]) -> str:
    return str(list(numbers))


def get_file_identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None


class Downloader(Protocol):
    """Obtains by build id what the index or this machine lacks."""

    def track_connection(self, connection: sqlite3.Connection) -> AbstractContextManager[None]:
        """Register `connection` as in use by this thread, so that `add_build` renews its snapshot."""

    def add_build(self, build_id: str, path: str) -> int | None:
        """Index the build that an input names `path`, and return its object id; None if it was not found."""

    def fetch_source(self, build_id: str, path: str) -> str | None:
        """Return the path of a copy of the build's source file `path`, or None if it was not found."""


class Session:
    """Reads the index and the history files of the earlier builds that have been requested.

    Every id is in only one of these files, so a query runs on each and its rows are concatenated.
    """

    def __init__(
        self,
        path: str,
        notify: Callable[[str], None] | None,
        notified: set[object],
        busy_timeout: float | None = None,
        archived_ids: set[int] | None = None,
        downloader: Downloader | None = None,
    ) -> None:
        """Open the index at `path`.

        The sessions of one Index share `notified`, the notices sent and the files checked so far, and
        `archived_ids`, the objects whose history files are attached.
        """
        self.path, self.file_identity = path, get_file_identity(path)
        self.connection = open_for_reading(path, busy_timeout)
        self.connections = [self.connection]
        self.frames = FrameCache(self.connection)
        self.frames.connections = self.connections
        self.downloader = downloader
        self.suggestion_count = 0
        self._notify, self._notified = notify, notified
        self._paths: dict[int, str] = {}
        self._archived_ids = set() if archived_ids is None else archived_ids
        self._history: dict[str, sqlite3.Connection] = {}  # by file name

    def fetch_rows(self, query: str, parameters: Any = ()) -> list[Any]:
        return fetch_rows(self.connections, query, parameters)

    def fetch_column(self, query: str, parameters: Any = ()) -> list[Any]:
        """Return the first column of the rows of `query`."""
        return [row[0] for row in self.fetch_rows(query, parameters)]

    def _find_history_files(self, object_ids: Iterable[int]) -> list[str]:
        return [name for (name,) in self.connection.execute(_HISTORY_FILES, [format_json_array(object_ids)])]

    def _open_history_file(self, file_name: str) -> sqlite3.Connection:
        path = get_history_path(self.path, file_name)
        if not os.path.exists(path):
            raise UnknownObject(f"{path}: the history file of an earlier build is missing")
        return open_for_reading(path)

    def attach_history(self, object_ids: Iterable[int]) -> None:
        """Attach the history files that contain any of `object_ids`, so that queries see those objects."""
        object_ids = list(object_ids)
        file_names = self._find_history_files(object_ids)
        for file_name in file_names:
            if file_name not in self._history:
                self._history[file_name] = self._open_history_file(file_name)
            if self._history[file_name] not in self.connections:
                self.connections.append(self._history[file_name])
        if file_names:
            self._archived_ids.update(object_ids)

    @contextmanager
    def restrict_to_object(self, object_id: int) -> Iterator[None]:
        """Query only the file that contains `object_id`, without leaving a history file attached."""
        attached = self.connections.copy()
        with ExitStack() as stack:
            self.connections[:] = [
                stack.enter_context(closing(self._open_history_file(file_name)))
                for file_name in self._find_history_files([object_id])
            ] or [self.connection]
            try:
                yield
            finally:
                self.connections[:] = attached
                self._paths.pop(object_id, None)

    def notify_once(self, notice: str) -> None:
        if self._notify and notice not in self._notified:
            self._notified.add(notice)
            self._notify(notice)

    def get_object_path(self, object_id: int) -> str:
        """Return the path of `object_id`, for use in a result. Notify once if its file has changed since indexing."""
        if object_id not in self._paths:
            if not (paths := self.fetch_column(_PATH, [object_id])):
                self.attach_history([object_id])
                paths = self.fetch_column(_PATH, [object_id])
            if not paths:
                raise UnknownObject(f"id:{object_id} is no longer in the index")
            self._paths[object_id] = paths[0]
            if self._notify:
                for path, *content in self.fetch_rows(_ON_DISK, [object_id]):
                    if (path,) not in self._notified and has_changed(path, *content):
                        self.notify_once(
                            f'{path} has changed since it was indexed; run "cidx build" on it again'
                        )
                    self._notified.add((path,))
        return self._paths[object_id]

    def begin(self) -> None:
        self._paths.clear()
        self.frames.trim()
        self.connection.execute("BEGIN")
        if self._archived_ids:  # a build may have been restored or pruned since
            file_names = self._find_history_files(self._archived_ids.copy())
            for file_name in self._history.keys() - file_names:
                self._history.pop(file_name).close()
            del self.connections[1:]
            self.attach_history(self._archived_ids.copy())

    def close(self) -> None:
        for connection in (self.connection, *self._history.values()):
            connection.close()


class SessionPool:
    """Gives each query its own session, so that threads can share an Index."""

    def __init__(
        self,
        db: StrPath | None = None,
        *,
        notify: Callable[[str], None] | None = None,
        downloader: Downloader | None = None,
    ) -> None:
        self.path = resolve_database_path(db)
        self._notify, self._downloader = notify, downloader
        self._notified: set[object] = set()
        self._archived_ids: set[int] = set()
        self._idle_sessions: list[Session] | None = [self._open_session()]

    def _open_session(self) -> Session:
        return Session(
            self.path,
            self._notify,
            self._notified,
            archived_ids=self._archived_ids,
            downloader=self._downloader,
        )

    def check_open(self) -> list[Session]:
        """Raise BadRequest if the Index is closed; otherwise return its idle sessions."""
        if self._idle_sessions is None:
            raise BadRequest(f"{self.path}: this Index is closed")
        return self._idle_sessions

    @contextmanager
    def acquire_session(self) -> Iterator[Session]:
        try:
            session = self.check_open().pop()
        except IndexError:
            session = self._open_session()
        tracking = (
            self._downloader.track_connection(session.connection) if self._downloader else nullcontext()
        )
        try:
            with translate_sqlite_errors(self.path), tracking:
                session.begin()
                yield session
        finally:
            session.connection.rollback()
            if self._idle_sessions is None:
                session.close()
            else:
                self._idle_sessions.append(session)

    def release_connections(self) -> None:
        """Close the idle sessions, whose connections would prevent a writer from leaving the index as one file."""
        idle = self.check_open()
        with suppress(IndexError):
            while idle:
                idle.pop().close()

    def close(self) -> None:
        if self._idle_sessions is not None:
            self.release_connections()
            self._idle_sessions = None
