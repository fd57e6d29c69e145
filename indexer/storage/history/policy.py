"""Deciding which builds move between an index and its history.

Every build runs these queries, so they are SQL text. The `files` module moves the rows; it imports SQLAlchemy, so
it is imported only when there is an object to move.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager

from cidx.indexer.storage.history.user_references import find_user_references
from cidx.indexer.storage.identity import MatchKey, find_object
from cidx.indexer.storage.instruction_pool import FormPool
from cidx.store.connection import begin_write, open_for_reading, open_for_writing, translate_sqlite_errors
from cidx.store.history_paths import get_history_path

_UNNAMED = """
SELECT id FROM objects o WHERE parent_id IS NULL AND state = 'superseded'
  AND NOT EXISTS (SELECT 1 FROM object_paths WHERE object_id = o.id)
"""
_POSSIBLE_MATCHES = """
SELECT id, file FROM _history WHERE id = root_id AND id IN (
  SELECT id FROM _history WHERE build_id = :build_id UNION ALL SELECT id FROM _history WHERE debug_sha256 = :sha256
  UNION ALL SELECT root_id FROM _former_paths WHERE sha256 = :sha256)
ORDER BY id DESC
"""


def archive_unpinned_objects(
    connection: sqlite3.Connection, db: str, written_ids: Collection[int] = ()
) -> None:
    """Move the superseded objects that nothing pins to the history. `FormPool.drop_unused` must follow.

    Rows are copied as last committed, so objects in `written_ids` are left for a later call.
    """
    if root_ids := [root_id for (root_id,) in connection.execute(_UNNAMED)]:
        from cidx.indexer.storage.history.files import archive_objects

        archive_objects(connection, db, root_ids, written_ids)


def restore_objects(connection: sqlite3.Connection, db: str, object_ids: Iterable[int]) -> None:
    """Move those of `object_ids` that are in the history back into the index, as superseded objects.

    Each object takes its own transaction, so none may be open.
    """
    for object_id in object_ids:
        row = connection.execute("SELECT root_id, file FROM _history WHERE id = ?", [object_id]).fetchone()
        if row and os.path.exists(path := get_history_path(db, row[1])):
            from cidx.indexer.storage.history.files import restore_build

            restore_build(connection, row[0], path)


def find_archived_object(connection: sqlite3.Connection, db: str, key: MatchKey) -> int | None:
    """Return the id of the object in the history that matches `key`, unless the index has one."""
    values = {"build_id": key.identity.build_id, "sha256": key.identity.sha256}
    rows = connection.execute(_POSSIBLE_MATCHES, values).fetchall()
    for root_id, file_name in [] if rows and find_object(connection, key) else rows:
        if os.path.exists(path := get_history_path(db, file_name)):
            with translate_sqlite_errors(path), closing(open_for_reading(path)) as archived:
                if find_object(archived, key):
                    return int(root_id)
    return None


def update_history(connection: sqlite3.Connection, db: str) -> None:
    """Restore the objects that users' tables now pin, and archive those that nothing pins any more."""
    if connection.execute("SELECT 1 FROM _history").fetchone():
        restore_objects(connection, db, sorted(find_user_references(connection)))
    if connection.execute(_UNNAMED).fetchone():
        begin_write(connection)
        archive_unpinned_objects(connection, db)
        FormPool(connection).drop_unused()
        connection.commit()


@contextmanager
def open_object_transaction(db: str, object_ids: Iterable[int]) -> Iterator[sqlite3.Connection]:
    """Yield a connection in a transaction that adds data to `object_ids`.

    The data pins them, so any that are in the history are restored first.
    """
    with open_for_writing(db) as connection:
        restore_objects(connection, db, object_ids)
        begin_write(connection)
        yield connection
        connection.commit()
        update_history(connection, db)
