"""Merging one index into another, in one transaction."""

import sqlite3
from collections import Counter
from typing import Any

from sqlalchemy import Integer, Text, bindparam, func, literal, select, union

from cidx.core.errors import BadInput
from cidx.core.package_paths import PACKAGE_KIND
from cidx.indexer.merge.objects import Change, merge_object
from cidx.indexer.merge.profiles import merge_profiles
from cidx.indexer.pipeline.enrichment import ObjectCopy, share_between_slices
from cidx.indexer.report import Merged
from cidx.indexer.storage import catalog
from cidx.indexer.storage.history.files import copy_former_paths
from cidx.indexer.storage.history.policy import find_archived_object, restore_objects, update_history
from cidx.indexer.storage.instruction_pool import FormPool
from cidx.indexer.storage.package_files import list_current_paths
from cidx.migrations.creation import list_builtin_relations
from cidx.store.connection import (
    begin_write,
    list_relation_names,
    make_index_error,
    open_for_writing,
)
from cidx.store.core_sql import CrossJoin, Statement, make_exists, make_table, qualify_table, suppress_index
from cidx.store.schema.catalog import container_id, history, object_paths, objects
from cidx.store.sqlite_access import make_read_only_uri

# Any other SQLite error is attributed to the source index.
_DESTINATION_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_BUSY", "SQLITE_READONLY")

_OBJECT_COUNT = Statement(select(func.count()).select_from(objects))
# A file in a package is merged as an outermost object, and gets its parent from its paths.
_OBJECTS = Statement(select(objects.c.id, container_id).order_by(objects.c.id))
_ROOT_IDS = Statement(select(objects.c.id).where(container_id.is_(None)))
_HISTORY_IDS = Statement(select(history.c.id))

_OBJECT_ID = bindparam("object_id", type_=Integer)
_PATH = bindparam("path", type_=Text)
_LABEL = bindparam("label", type_=Text)
_NAME_COLUMNS = ("path", "name", "label", "size", "sha256", "stamp")
_NAMES = Statement(
    select(object_paths.c.is_current, *object_paths.c[_NAME_COLUMNS])
    .where(object_paths.c.object_id == _OBJECT_ID)
    .order_by(object_paths.c.id)
)
_HAS_PATH = object_paths.c.path == _PATH
_NAMES_OBJECT = _HAS_PATH & (suppress_index(object_paths.c.object_id) == _OBJECT_ID)
_CURRENT_OBJECT_AT_PATH = Statement(
    select(objects.c.id, objects.c.indexed_at)
    .select_from(CrossJoin(object_paths, objects))
    .where(_HAS_PATH, object_paths.c.is_current)
)
_DELETE_UNLABELED_NAME = Statement(object_paths.delete().where(_NAMES_OBJECT, object_paths.c.label.is_(None)))
_ADD_NAME = Statement(
    object_paths.insert().from_select(
        ["object_id", "is_current", *_NAME_COLUMNS],
        select(_OBJECT_ID, literal(0), *map(bindparam, _NAME_COLUMNS)).where(
            ~make_exists(object_paths, _NAMES_OBJECT, _LABEL.is_(None) | (object_paths.c.label == _LABEL))
        ),
    )
)
_MAKE_CURRENT = Statement(
    object_paths.update().values(is_current=object_paths.c.object_id == _OBJECT_ID).where(_HAS_PATH)
)
_CURRENT_PACKAGES = Statement(
    select(objects.c.id, object_paths.c.path)
    .select_from(CrossJoin(objects, object_paths))
    .where(objects.c.kind == PACKAGE_KIND, object_paths.c.is_current)
)


def count_objects(connection: sqlite3.Connection) -> int:
    return int(_OBJECT_COUNT.execute(connection).fetchone()[0])


def merge_input(path: str, source: sqlite3.Connection, destination: str) -> Merged:
    with open_for_writing(destination) as connection:
        _restore_matching_builds(connection, source, destination)
        connection.execute("ATTACH ? AS source", [make_read_only_uri(path)])
        try:
            begin_write(connection)
            source.execute("BEGIN")
            merged = _Merger(connection, source).merge_all(path)
            # Both connections must have read the same snapshot of the source.
            if _read_fingerprint(source, "main") != _read_fingerprint(connection, "source"):
                raise BadInput("it changed while it was being read; merge it again")
            FormPool(connection).drop_unused()
            connection.commit()
        except BadInput as error:
            return Merged(path, failure=f"{path}: {error}")
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DESTINATION_ERRORS):
                raise
            return Merged(path, failure=str(make_index_error(error, path)))
        finally:
            connection.rollback()
            connection.execute("DETACH source")
            source.rollback()
            update_history(connection, destination)
    return merged


def _restore_matching_builds(
    connection: sqlite3.Connection, source: sqlite3.Connection, destination: str
) -> None:
    """Restore the archived builds of `destination` that `source` also has, so that none is stored twice."""
    if _HISTORY_IDS.has_rows(connection):
        keys = [ObjectCopy(source, root_id).make_match_key() for root_id in _ROOT_IDS.fetch_values(source)]
        archived_ids = [find_archived_object(connection, destination, key) for key in keys]
        restore_objects(connection, destination, filter(None, archived_ids))


def _read_fingerprint(connection: sqlite3.Connection, schema: str) -> list[object]:
    """Return values that change with the index `schema`: additions allocate ids, removals lower the object count."""
    last_ids = make_table("sqlite_sequence", ["name", "seq"], schema).select()
    object_count = select(literal(""), func.count()).select_from(qualify_table(objects, schema))
    return Statement(union(last_ids, object_count)).execute(connection).fetchall()


class _Merger:
    def __init__(self, connection: sqlite3.Connection, source: sqlite3.Connection) -> None:
        self._connection, self._source = connection, source
        self._changes = Counter[Change]()
        self._stale_state_ids: set[int] = set()
        self._disputed_paths: dict[str, None] = {}

    def merge_all(self, path: str) -> Merged:
        id_map: dict[int | None, int | None] = {None: None}
        packages = [
            (source_id, package_path, list_current_paths(self._connection, package_path))
            for source_id, package_path in _CURRENT_PACKAGES.execute(self._source).fetchall()
        ]
        # A parent has a lower id than its members.
        for source_id, parent_id in _OBJECTS.execute(self._source).fetchall():
            if parent_id not in id_map:
                raise BadInput(f"damaged: object {source_id} refers to the missing parent object {parent_id}")
            source_object = ObjectCopy(self._source, source_id, "source")
            object_id, change = merge_object(self._connection, source_object, id_map[parent_id])
            id_map[source_id] = object_id
            self._changes[change] += 1
            if source_object.row["format"] == "macho":
                share_between_slices(self._connection, object_id)
            if source_object.row["state"] != "replaced":
                self._add_names(source_object, object_id, change == "added")
            elif parent_id is None:
                self._stale_state_ids.add(object_id)
        for source_id, package_path, previous_files in packages:
            if package_path in self._disputed_paths:
                self._supersede_files(package_path, id_map[source_id], previous_files)
        copy_former_paths(self._source, self._connection, id_map)
        for object_id in sorted(self._stale_state_ids):
            catalog.update_object_state(self._connection, object_id)
        renamed_profiles = merge_profiles(self._connection, id_map)
        user_relations = sorted(set(list_relation_names(self._source)).difference(list_builtin_relations()))
        changes = self._changes
        return Merged(
            path,
            changes["added"],
            changes["enriched"],
            changes["unchanged"],
            (*self._disputed_paths,),
            (*renamed_profiles,),
            (*user_relations,),
        )

    def _supersede_files(
        self, package_path: str, merged_id: int | None, previous_files: dict[str, int]
    ) -> None:
        """Take their paths from the files that only the version of a package that lost `package_path` has."""
        is_merged_current = _CURRENT_OBJECT_AT_PATH.fetch_values(self._connection, path=package_path) == [
            merged_id
        ]
        kept_files = list_current_paths(self._source, package_path) if is_merged_current else previous_files
        for path, object_id in list_current_paths(self._connection, package_path).items():
            if path not in kept_files:
                _MAKE_CURRENT.execute(self._connection, path=path, object_id=0)
                self._stale_state_ids.add(object_id)

    def _add_names(self, source_object: ObjectCopy, object_id: int, is_new: bool) -> None:
        """Add the paths and labels of `source_object` to the object `object_id`.

        Unlike a build, a merge never drops an object that loses a path: the path may be on another machine.
        """
        connection = self._connection
        for is_current, *row in _NAMES.execute(self._source, object_id=source_object.id).fetchall():
            values: dict[str, Any] = dict(zip(_NAME_COLUMNS, row, strict=True), object_id=object_id)
            path = values["path"]
            self._stale_state_ids.add(object_id)
            current_id, current_indexed_at = _CURRENT_OBJECT_AT_PATH.execute(
                connection, path=path
            ).fetchone() or (None, "")
            if values["label"] is not None:
                _DELETE_UNLABELED_NAME.execute(connection, path=path, object_id=object_id)
            _ADD_NAME.execute(connection, **values)
            if is_current and current_id not in (None, object_id):
                self._disputed_paths[path] = None
                self._stale_state_ids.add(current_id)
            is_later = (source_object.row["indexed_at"], is_new) > (current_indexed_at, False)
            if current_id == object_id or (is_current and is_later):
                _MAKE_CURRENT.execute(connection, path=path, object_id=object_id)
                catalog.set_state(self._connection, object_id, "current")
