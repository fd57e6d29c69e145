"""Writing what `objects`, `_provenance` and `problems` record about an object and its layers."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from cidx.indexer.model.objects import Batch, Problem
from cidx.indexer.storage.bulk_insert import write_rows
from cidx.indexer.storage.layers import LayerSpec
from cidx.store.connection import escape_non_utf8


def update_object(connection: sqlite3.Connection, object_id: int, values: Mapping[str, object]) -> None:
    _update_row(connection, "objects", "id", object_id, values)


def update_provenance(connection: sqlite3.Connection, object_id: int, values: Mapping[str, object]) -> None:
    _update_row(connection, "_provenance", "object_id", object_id, values)


def update_layer_columns(
    connection: sqlite3.Connection, object_id: int, layers: Sequence[LayerSpec], values: Mapping[str, object]
) -> None:
    """Set the columns of `layers` that have an entry in `values`, and the object's `indexed_at`."""
    object_columns = ["indexed_at", *(name for layer in layers for name in layer.object_columns)]
    provenance_columns = [name for layer in layers for name in layer.provenance_columns]
    for update, names in ((update_object, object_columns), (update_provenance, provenance_columns)):
        update(connection, object_id, {name: values[name] for name in names if name in values})


def record_debug_path(connection: sqlite3.Connection, object_id: int, path: str, sha256: str | None) -> None:
    """Record that the debug information came with the file at `path`, unless the code came from the same contents."""
    connection.execute(
        "UPDATE objects SET debug_path = coalesce(debug_path, ?) WHERE id = ? AND sha256 IS NOT ?",
        [path, object_id, sha256],
    )


def encode_digests(digests: Mapping[str, str]) -> str:
    return json.dumps(digests, sort_keys=True)


def delete_problems(connection: sqlite3.Connection, object_id: int, kinds: Iterable[str]) -> None:
    connection.executemany(
        "DELETE FROM problems WHERE object_id = ? AND kind = ?", [(object_id, kind) for kind in kinds]
    )


def record_problems(connection: sqlite3.Connection, object_id: int, problems: Sequence[Problem]) -> None:
    """Insert the `problems` that the object does not have yet."""
    if problems:
        recorded = set(
            connection.execute("SELECT kind, message FROM problems WHERE object_id = ?", [object_id])
        )
        rows = dict.fromkeys((problem.kind, escape_non_utf8(problem.message)) for problem in problems)
        new_rows = [row for row in rows if row not in recorded]
        write_rows(connection, object_id, [Batch.from_rows("problems", "kind message", new_rows)])


def _update_row(
    connection: sqlite3.Connection, table: str, key: str, object_id: int, values: Mapping[str, object]
) -> None:
    if values:
        assignments = ", ".join(f"{name} = ?" for name in values)
        connection.execute(f"UPDATE {table} SET {assignments} WHERE {key} = ?", [*values.values(), object_id])
