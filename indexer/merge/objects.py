"""Merging one object of the attached index `source`: find its match in `main` and keep the best layers of both."""

import sqlite3
from dataclasses import replace
from typing import Literal

from sqlalchemy import Select, bindparam, select

from cidx.indexer.pipeline.enrichment import ObjectCopy, merge_layers
from cidx.indexer.storage.catalog import find_imported_graphs, is_graph_kind
from cidx.indexer.storage.identity import find_member, find_object
from cidx.indexer.storage.layers import CODE
from cidx.indexer.storage.line_overlay import add_imported_lines
from cidx.indexer.storage.loop_positions import update_loop_call_sites
from cidx.indexer.storage.object_metadata import delete_problems, encode_digests, update_provenance
from cidx.indexer.storage.removal import ALL_LAYER_NAMES, list_layer_tables
from cidx.indexer.storage.row_copy import copy_rows, has_same_rows
from cidx.store.core_sql import Statement, qualify_table
from cidx.store.schema import get_table
from cidx.store.schema.catalog import object_paths, objects

Change = Literal["added", "enriched", "unchanged"]


def _select_imported_lines(schema: str) -> Select[int, int, str, int]:
    lines = qualify_table(get_table("_imported_lines"), schema).c
    return select(lines.address, lines.size, lines.file, lines.line).where(
        lines.object_id == bindparam(f"{schema}_id")
    )


_NEW_IMPORTED_LINES = Statement(
    _select_imported_lines("source").except_(_select_imported_lines("main")).order_by("address")
)
_FILE_DIGESTS = Statement(
    select(object_paths.c.sha256).distinct().where(object_paths.c.object_id == bindparam("object_id"))
)
_COPIED_COLUMNS = [column.name for column in objects.columns if column.name not in ("id", "parent_id")]
_source_objects = qualify_table(objects, "source").c
_COPY_OBJECT = Statement(
    objects.insert().from_select(
        ["parent_id", *_COPIED_COLUMNS],
        select(bindparam("new_parent_id"), *(_source_objects[name] for name in _COPIED_COLUMNS)).where(
            _source_objects.id == bindparam("source_id")
        ),
    )
)
_parent = objects.alias("parent")
_INHERIT_STATE = Statement(
    objects.update()
    .values(state=_parent.c.state)
    .where(objects.c.id == bindparam("object_id"), _parent.c.id == objects.c.parent_id)
)


def merge_object(
    connection: sqlite3.Connection, source: ObjectCopy, parent_id: int | None
) -> tuple[int, Change]:
    """Return the id of `source` in the main index, and what changed. The caller merges its paths."""
    is_graph = is_graph_kind(source.row["kind"])
    object_id = (_find_graph if is_graph else _find_build)(connection, source, parent_id)
    if object_id is None:
        object_id = _add_object(connection, source, parent_id)
        if is_graph:
            update_loop_call_sites(connection, object_id)
        return object_id, "added"
    destination = ObjectCopy(connection, object_id)
    if source.row["complete"] and not destination.row["complete"]:
        delete_problems(connection, object_id, ["member"])
        update_provenance(connection, object_id, {"complete": 1})
    update_provenance(
        connection, object_id, {"digests": encode_digests(source.digests | destination.digests)}
    )
    has_gained = merge_layers(destination, source, source.layers)
    if lines := _NEW_IMPORTED_LINES.execute(connection, source_id=source.id, main_id=object_id).fetchall():
        add_imported_lines(connection, object_id, lines)
    return object_id, "enriched" if has_gained or lines else "unchanged"


def _find_graph(connection: sqlite3.Connection, source: ObjectCopy, parent_id: int | None) -> int | None:
    graph_ids = find_imported_graphs(connection, source.row["name"], source.row["path"], parent_id)
    # Call sites come from the debug information of the binary, not from the graph.
    compared_tables = [table for table in list_layer_tables(CODE.name) if table.name != "_loop_call_sites"]
    return next(
        (
            graph_id
            for graph_id in graph_ids
            if has_same_rows(connection, source.id, graph_id, compared_tables)
        ),
        None,
    )


def _find_build(connection: sqlite3.Connection, source: ObjectCopy, parent_id: int | None) -> int | None:
    """Return the object that a build would find for any of the files that `source` was made from."""
    if parent_id is not None:
        member = find_member(connection, parent_id, source.row["member"])
        return member.id if member else None
    key = source.make_match_key()._replace(debug_file_sha256=source.layers.debug_sha256)
    for sha256 in [key.identity.sha256, *_FILE_DIGESTS.fetch_values(source.connection, object_id=source.id)]:
        if existing := find_object(connection, key._replace(identity=replace(key.identity, sha256=sha256))):
            return existing.id
    return None


def _add_object(connection: sqlite3.Connection, source: ObjectCopy, parent_id: int | None) -> int:
    object_id = _COPY_OBJECT.execute(connection, new_parent_id=parent_id, source_id=source.id).lastrowid or 0
    _INHERIT_STATE.execute(connection, object_id=object_id)
    copied_tables = [table for table in list_layer_tables(*ALL_LAYER_NAMES) if table is not object_paths]
    copy_rows(connection, source.schema, source.id, object_id, copied_tables)
    return object_id
