"""`cidx remove` and `cidx prune`: the only operations that delete a build."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from cidx.core.errors import BadRequest
from cidx.indexer.storage.catalog import (
    format_time,
    list_packaged_files,
    list_subtree_ids,
    update_object_state,
)
from cidx.indexer.storage.history.files import delete_entries, delete_files, find_entry
from cidx.indexer.storage.history.pins import Pins
from cidx.indexer.storage.history.policy import update_history
from cidx.indexer.storage.instruction_pool import FormPool
from cidx.indexer.storage.removal import delete_object
from cidx.store.connection import begin_write, open_for_writing
from cidx.store.core_sql import Statement, make_exists, make_scalar
from cidx.store.history_paths import get_history_directory, get_history_path
from cidx.store.schema.catalog import (
    container_id,
    history,
    is_imported_graph,
    object_paths,
    objects,
    provenance,
)

_SECONDS_PER_DAY = 86_400

_AGE_RANK = func.row_number().over(
    partition_by=history.c.path, order_by=[history.c.replaced_at.desc(), history.c.id.desc()]
)
_BUILDS = (
    select(history.c.id, history.c.replaced_at, _AGE_RANK.label("age_rank"))
    .where(history.c.id == history.c.root_id)
    .subquery()
)
_EXPIRED = Statement(
    select(_BUILDS.c.id)
    .where(_BUILDS.c.age_rank > bindparam("keep"), _BUILDS.c.replaced_at <= bindparam("cutoff"))
    .order_by(_BUILDS.c.id)
)
_LISTED_FILES = Statement(select(history.c.file))

_IS_OF_OBJECT = object_paths.c.object_id == bindparam("object")
_HAS_LABEL = _IS_OF_OBJECT & (object_paths.c.label == bindparam("old_label"))
_HAS_PATH = _IS_OF_OBJECT & (object_paths.c.path == bindparam("old_path"))
_OTHER = object_paths.alias("other")
_HAS_OTHER_CURRENT_ROW = make_exists(
    _OTHER, _OTHER.c.path == object_paths.c.path, _OTHER.c.is_current, _OTHER.c.id != object_paths.c.id
)
# The row of a current path stays, without its label, unless the path has another row.
_REMOVE_LABEL = (
    Statement(
        object_paths.update()
        .values(label=None)
        .where(_HAS_LABEL, object_paths.c.is_current, ~_HAS_OTHER_CURRENT_ROW)
    ),
    Statement(object_paths.delete().where(_HAS_LABEL)),
)
_REMOVE_PATH = (
    Statement(object_paths.update().values(is_current=0).where(_HAS_PATH)),
    Statement(object_paths.delete().where(_HAS_PATH, object_paths.c.label.is_(None))),
)
_NAMES = Statement(select(1).where(_IS_OF_OBJECT))

_PATH_AND_PARENT = Statement(select(objects.c.path, container_id).where(objects.c.id == bindparam("object")))
_CONTAINER_ID = make_scalar(
    objects.c.parent_id, objects, objects.c.id == bindparam("object"), ~is_imported_graph
)
_MARK_CONTAINER_INCOMPLETE = Statement(
    provenance.update().values(complete=0).where(provenance.c.object_id == _CONTAINER_ID)
)


class RemovalTarget(NamedTuple):
    """An object to delete; or, with `paths`, the paths to remove from it."""

    object_id: int
    paths: Sequence[str] = ()


@contextmanager
def _open_delete_transaction(db: str) -> Iterator[tuple[sqlite3.Connection, list[str]]]:
    """Yield a connection in a transaction, and a list for the history files to delete after the commit."""
    with open_for_writing(db) as connection:
        file_names: list[str] = []
        begin_write(connection)
        yield connection, file_names
        FormPool(connection).drop_unused()
        connection.commit()
        delete_files(get_history_path(db, name) for name in file_names)


def _remove_names(connection: sqlite3.Connection, target: RemovalTarget, label: str | None) -> bool:
    """Remove `label` or `target.paths` from the object, and return whether another path or label still names it."""
    if label is not None:
        for statement in _REMOVE_LABEL:
            statement.execute(connection, object=target.object_id, old_label=label)
    elif target.paths:
        for statement in _REMOVE_PATH:
            statement.execute_many(
                connection, [{"object": target.object_id, "old_path": path} for path in target.paths]
            )
    else:
        return False
    return _NAMES.has_rows(connection, object=target.object_id)


def _iter_with_packaged_files(
    connection: sqlite3.Connection, targets: Iterable[RemovalTarget], label: str | None
) -> Iterator[tuple[RemovalTarget, str | None]]:
    """Yield each target with `label`, after the names that it gives to files if it is a package."""
    for target in targets:
        for file in list_packaged_files(connection, target.object_id):
            if label is None and file.is_current and (not target.paths or file.package_path in target.paths):
                yield RemovalTarget(file.object_id, [file.path]), None
            if file.package_label and (file.package_label == label or not (label or target.paths)):
                yield RemovalTarget(file.object_id), file.package_label
        yield target, label


def remove_objects(db: str, targets: Iterable[RemovalTarget], label: str | None, force: bool) -> set[int]:
    """Remove all of `targets` or none, or only `label` from them. Return the ids of the deleted objects."""
    deleted_ids = set()
    with _open_delete_transaction(db) as (connection, file_names):
        pins = Pins(connection)
        for target, removed_label in _iter_with_packaged_files(connection, targets, label):
            object_id = target.object_id
            row = _PATH_AND_PARENT.execute(connection, object=object_id).fetchone()
            if row and _remove_names(connection, target, removed_label):
                update_object_state(connection, object_id)
                continue
            if row and removed_label is not None and row[1] is not None:
                raise BadRequest(f"{row[0]} is a member; remove the label from the object that contains it")
            if not force and (reason := pins.find_reason(list_subtree_ids(connection, object_id))):
                if row and removed_label is not None:
                    continue
                raise BadRequest(f"{row[0] if row else f'id:{object_id}'} {reason}; use --force to remove it")
            if (entry := find_entry(connection, object_id)) and entry[0] != object_id:
                raise BadRequest(
                    f"id:{object_id} is a member of an earlier build; remove that build as a whole"
                )
            _MARK_CONTAINER_INCOMPLETE.execute(connection, object=object_id)
            delete_object(connection, object_id)
            file_names += delete_entries(connection, object_id)
            deleted_ids.add(object_id)
    return deleted_ids


def find_expired_builds(db: str, keep: int | None, older_than: float | None) -> list[int]:
    """Return the builds in the history that are not among a path's newest `keep` and are `older_than` days old."""
    if (keep or 0) < 0 or not (older_than or 0) >= 0:
        raise BadRequest(f"keep and older_than cannot be negative; got {keep} and {older_than}")
    cutoff = "9" if older_than is None else format_time(max(time.time() - older_than * _SECONDS_PER_DAY, 0))
    with open_for_writing(db) as connection:
        update_history(connection, db)
        return _EXPIRED.fetch_values(connection, keep=keep or 0, cutoff=cutoff)


def delete_archived_builds(db: str, root_ids: Iterable[int], with_unlisted_files: bool) -> None:
    """Delete the builds `root_ids` from the history, and with `with_unlisted_files` the unlisted history files.

    Unlisted files come from an interrupted build, or from a deleted index with the same name.
    """
    directory = get_history_directory(db)
    with _open_delete_transaction(db) as (connection, file_names):
        if with_unlisted_files and os.path.isdir(directory):
            listed = set(_LISTED_FILES.fetch_values(connection))
            unlisted = [name for name in os.listdir(directory) if name.endswith(".db") and name not in listed]
            delete_files(get_history_path(db, name) for name in unlisted)
        for root_id in root_ids:
            if find_entry(connection, root_id):
                file_names += delete_entries(connection, root_id)
