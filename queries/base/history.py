"""Finding the earlier builds of a file. Ids that these functions return are read through `Session`."""

import os

from cidx.queries.base.session import Session
from cidx.store.connection import escape_non_utf8
from cidx.store.history_paths import get_history_path

_FORMER_BUILDS = """
SELECT p.root_id, h.file FROM _former_paths p LEFT JOIN _history h ON h.id = p.root_id
WHERE p.{} IN (?, ?) ORDER BY p.replaced_at DESC, p.id DESC
"""
# perf may pad a short build id with zeros.
# perf pads a short build id with zeros, and keeps only the first 40 digits of a long one.
MATCHES_BUILD_ID = """
build_id BETWEEN rtrim(:build_id, '0') AND :build_id || 'g'
AND (rtrim(build_id, '0') = rtrim(:build_id, '0') OR length(:build_id) = 40 AND substr(build_id, 1, 40) = :build_id)
"""
_BY_BUILD_ID = f"SELECT id, file FROM _history WHERE {MATCHES_BUILD_ID} ORDER BY id DESC"


def _filter_available(session: Session, rows: list[tuple[int, str | None]]) -> list[int]:
    """Return the distinct ids in the (id, history file) `rows`, omitting those whose file has been deleted."""
    object_ids = []
    for object_id, file_name in dict.fromkeys(rows):
        if file_name is None or os.path.exists(path := get_history_path(session.path, file_name)):
            object_ids.append(object_id)
        else:
            session.notify_once(f"the history file {path} is missing, so id:{object_id} is left out")
    return object_ids


def find_former_builds(session: Session, path: str) -> list[int]:
    """Return the objects formerly indexed at `path`, or else under its file name, most recently replaced first."""
    paths = [
        escape_non_utf8(candidate)
        for candidate in (path, os.path.realpath(path) if os.path.isabs(path) else path)
    ]
    rows = session.connection.execute(_FORMER_BUILDS.format("path"), paths).fetchall()
    if not rows and not session.fetch_rows("SELECT 1 FROM object_paths WHERE path IN (?, ?)", paths):
        names = [os.path.basename(candidate) for candidate in paths]
        rows = session.connection.execute(_FORMER_BUILDS.format("name"), names).fetchall()
    return _filter_available(session, rows)


def find_archived_builds(session: Session, build_id: str) -> list[int]:
    """Return the objects in the history that have `build_id`, newest first."""
    values = {"build_id": build_id.lower()}
    return _filter_available(session, session.connection.execute(_BY_BUILD_ID, values).fetchall())


def list_archived_builds(session: Session) -> list[int]:
    """Return the outermost objects in the history, oldest first."""
    query = "SELECT id, file FROM _history WHERE id = root_id ORDER BY id"
    return _filter_available(session, session.connection.execute(query).fetchall())
