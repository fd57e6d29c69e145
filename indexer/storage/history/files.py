"""Moving replaced builds between an index and its history files.

A history file is an ordinary index that contains one object with its members. Rows keep their ids in both directions.
The file is complete and on disk before the transaction that lists it in `_history` and deletes the rows commits,
so a file that `_history` does not list is ignored.
"""

import os
import sqlite3
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Integer, Table, bindparam, column, func, literal, select

from cidx.indexer.storage.catalog import format_time, list_subtree_ids, set_state
from cidx.indexer.storage.history.pins import Pins
from cidx.indexer.storage.removal import delete_object, list_layer_tables
from cidx.migrations.creation import ensure_index
from cidx.store.connection import begin_write, connect_for_writing, open_for_reading, translate_sqlite_errors
from cidx.store.core_sql import Statement, make_exists, make_scalar, qualify_table
from cidx.store.history_paths import get_history_directory, get_history_path
from cidx.store.schema import get_table
from cidx.store.schema.catalog import former_paths, history, object_paths, objects, provenance
from cidx.store.sqlite_access import make_read_only_uri

# An empty index has about a hundred pages.
_SMALL_PAGE_SIZE = 1024
_SMALL_OBJECT_SIZE = 4 << 20

_ID = bindparam("id", type_=Integer)
_ROOT_ID = bindparam("root_id", type_=Integer)
_FORMER_PATH_COLUMNS = ("root_id", "path", "name", "sha256", "replaced_at")
_FORMER_PATHS = select(*former_paths.c[_FORMER_PATH_COLUMNS]).order_by(former_paths.c.id)
_ALL_FORMER_PATHS = Statement(_FORMER_PATHS)
_FORMER_PATHS_OF_ROOT = Statement(_FORMER_PATHS.where(former_paths.c.root_id == _ROOT_ID))
_ADD_FORMER_PATH = Statement(
    former_paths.insert().from_select(
        _FORMER_PATH_COLUMNS,
        select(*map(bindparam, _FORMER_PATH_COLUMNS)).where(
            ~make_exists(
                former_paths, former_paths.c.root_id == _ROOT_ID, former_paths.c.path == bindparam("path")
            )
        ),
    )
)
_ADD_OBJECT_PATHS = Statement(
    object_paths.insert().from_select(
        ["object_id", "path", "name", "sha256", "is_current"],
        select(*former_paths.c["root_id", "path", "name", "sha256"], literal(0)),
    )
)
_MARK_REPLACED = Statement(objects.update().values(state="replaced"))
_HASH_AND_SIZE = Statement(select(objects.c.sha256, objects.c.size).where(objects.c.id == _ID))
_LAST_REPLACED_AT = make_scalar(
    func.max(former_paths.c.replaced_at), former_paths, former_paths.c.root_id == _ROOT_ID
)
_ADD_ENTRY = Statement(
    history.insert().from_select(
        ["id", "root_id", "file", "path", "build_id", "debug_sha256", "replaced_at"],
        select(
            objects.c.id,
            _ROOT_ID,
            bindparam("file"),
            objects.c.path,
            objects.c.build_id,
            provenance.c.debug_sha256,
            func.coalesce(_LAST_REPLACED_AT, bindparam("now")),
        )
        .select_from(objects.outerjoin(provenance))
        .where(objects.c.id == _ID),
    )
)
_ENTRY = Statement(select(history.c.root_id, history.c.file).where(history.c.id == _ID))
_MEMBER_IDS = Statement(select(history.c.id).where(history.c.root_id == _ROOT_ID).order_by(history.c.id))
_DELETE_ENTRIES = Statement(history.delete().where(history.c.root_id == _ROOT_ID))
_DELETE_FORMER_PATHS = Statement(former_paths.delete().where(former_paths.c.root_id == _ROOT_ID))
_ROOTS = Statement(
    select(*history.c["id", "path", "file"]).where(history.c.id == history.c.root_id).order_by(history.c.id)
)


def find_entry(connection: sqlite3.Connection, object_id: int) -> tuple[int, str] | None:
    """Return the id of the outermost object and the file name, if `object_id` is in the history."""
    entry: tuple[int, str] | None = _ENTRY.execute(connection, id=object_id).fetchone()
    return entry


def list_history_files(connection: sqlite3.Connection, db: str) -> list[tuple[int, str, str]]:
    """Return the id, the path and the history file of each outermost object in the history, oldest first."""
    return [(root_id, path, get_history_path(db, name)) for root_id, path, name in _ROOTS.execute(connection)]


def delete_entries(connection: sqlite3.Connection, root_id: int) -> list[str]:
    """Delete a build's former paths and `_history` rows. Return the names of the files to delete after the commit."""
    entry = find_entry(connection, root_id)
    _DELETE_ENTRIES.execute(connection, root_id=root_id)
    _DELETE_FORMER_PATHS.execute(connection, root_id=root_id)
    return [entry[1]] if entry else []


def copy_former_paths(
    source: sqlite3.Connection, destination: sqlite3.Connection, id_map: Mapping[Any, int | None]
) -> None:
    """Copy the former paths of the objects in `id_map`, which maps their ids in `source` to those in `destination`."""
    rows = [
        (id_map[root_id], *rest) for root_id, *rest in _ALL_FORMER_PATHS.execute(source) if root_id in id_map
    ]
    _add_former_paths(destination, rows)


def _add_former_paths(connection: sqlite3.Connection, rows: Iterable[Iterable[object]]) -> None:
    _ADD_FORMER_PATH.execute_many(
        connection, (dict(zip(_FORMER_PATH_COLUMNS, row, strict=True)) for row in rows)
    )


def _attach_source(connection: sqlite3.Connection, path: str) -> None:
    connection.execute("ATTACH ? AS source", [make_read_only_uri(path)])


def _make_copy_statement(table: Table, conflict_clause: str, condition: ColumnElement[bool]) -> Statement:
    rows = qualify_table(table, "source").select().where(condition)
    insert = qualify_table(table, "main").insert().prefix_with(conflict_clause)
    return Statement(insert.from_select(table.columns.keys(), rows))


@cache
def _make_copy_statements() -> list[Statement]:
    """Return the statements that copy the rows of the object `id`, except its paths, from `source` to `main`."""
    forms, instructions = get_table("_forms"), qualify_table(get_table("_instructions"), "source")
    used_form_ids = select(instructions.c.form_id).where(instructions.c.object_id == _ID)
    return [
        _make_copy_statement(objects, "OR FAIL", column("id") == _ID),
        *(
            _make_copy_statement(table, "OR FAIL", column("object_id") == _ID)
            for table in list_layer_tables("image", "debug", "code", "catalog")
            if table is not object_paths
        ),
        _make_copy_statement(forms, "OR IGNORE", column("id").in_(used_form_ids)),
    ]


def _copy_objects(connection: sqlite3.Connection, object_ids: list[int]) -> None:
    rows = [{"id": object_id} for object_id in object_ids]
    for statement in _make_copy_statements():
        statement.execute_many(connection, rows)


def _flush_to_disk(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write_history_file(connection: sqlite3.Connection, db: str, object_ids: list[int]) -> str:
    """Copy the committed rows of an object and its members into a new history file, and return its path."""
    root_id = object_ids[0]
    sha256, size = _HASH_AND_SIZE.execute(connection, id=root_id).fetchone()
    former_path_rows = _FORMER_PATHS_OF_ROOT.execute(connection, root_id=root_id).fetchall()
    mode = stat.S_IMODE(os.stat(db).st_mode) & 0o666
    os.makedirs(get_history_directory(db), mode | (mode & 0o444) >> 2, exist_ok=True)
    path = get_history_path(db, f"{root_id}-{(sha256 or '')[:12]}.db")
    delete_files([path, f"{path}-journal"])  # left by an interrupted attempt
    try:
        ensure_index(path, mode, _SMALL_PAGE_SIZE if (size or 0) < _SMALL_OBJECT_SIZE else None)
        with translate_sqlite_errors(path), closing(connect_for_writing(path)) as destination:
            destination.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            _attach_source(destination, db)
            destination.execute("BEGIN")
            _copy_objects(destination, object_ids)
            _MARK_REPLACED.execute(destination)
            _add_former_paths(destination, former_path_rows)
            _ADD_OBJECT_PATHS.execute(destination)
            destination.commit()
        _flush_to_disk(path)
    except BaseException:
        delete_files([path])
        raise
    return path


def delete_files(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)


def archive_objects(
    connection: sqlite3.Connection, db: str, root_ids: Iterable[int], written_ids: Collection[int]
) -> None:
    """Move each of `root_ids` to the history, unless it or a member is pinned or is in `written_ids`."""
    pins, has_archived = Pins(connection), False
    for root_id in root_ids:
        object_ids = list_subtree_ids(connection, root_id)
        if any(object_id in written_ids for object_id in object_ids) or pins.find_reason(object_ids):
            continue
        path = _write_history_file(connection, db, object_ids)
        values = {"root_id": root_id, "file": os.path.basename(path), "now": format_time()}
        _ADD_ENTRY.execute_many(connection, [values | {"id": object_id} for object_id in object_ids])
        delete_object(connection, root_id)
        has_archived = True
    if has_archived:
        _flush_to_disk(get_history_directory(db))


def restore_build(connection: sqlite3.Connection, root_id: int, path: str) -> None:
    """Move the object `root_id` and its members from the history file at `path` into the index, and commit."""
    with _open_restore_transaction(connection, path):
        _copy_objects(connection, _MEMBER_IDS.fetch_values(connection, root_id=root_id))
        _DELETE_ENTRIES.execute(connection, root_id=root_id)
        set_state(connection, root_id, "superseded")
    # Hold the write lock, or another process could archive the object again under the same file name.
    begin_write(connection)
    if not find_entry(connection, root_id):
        delete_files([path])
    connection.rollback()


@contextmanager
def _open_restore_transaction(connection: sqlite3.Connection, path: str) -> Iterator[None]:
    open_for_reading(path).close()  # validates its format
    _attach_source(connection, path)
    try:
        begin_write(connection)
        yield
        connection.commit()
    finally:
        connection.rollback()
        connection.execute("DETACH source")
