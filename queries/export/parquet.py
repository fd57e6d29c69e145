"""Writing relations to Parquet files, a row group at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import BinaryIO

import pyarrow
import pyarrow.parquet
from sqlalchemy import Table

from cidx.queries.base.session import Session, format_json_array
from cidx.queries.export.instructions import iter_instruction_columns

_FETCHED_ROW_COUNT = 4096
_ROW_GROUP_ROW_COUNT = 1 << 17
_ROW_GROUP_SIZE = 32 << 20
_ARROW_TYPES = {int: pyarrow.int64(), str: pyarrow.string(), bytes: pyarrow.binary()}
_INSTRUCTION_RELATIONS = ("instructions", "function_instructions")
_SELECTED_IDS = "SELECT value FROM json_each(?)"
# The condition that selects some objects' rows, where that is not a test of object_id.
_SELECTIONS = {
    "objects": f"id IN ({_SELECTED_IDS})",
    "instruction_forms": f"id IN (SELECT form_id FROM _instructions WHERE object_id IN ({_SELECTED_IDS}))",
}

_Columns = dict[str, pyarrow.Array]


class _RelationWriter:
    """Writes one relation. Its addresses become unsigned."""

    def __init__(self, relation: Table, stream: BinaryIO) -> None:
        self._relation, self._stream = relation, stream
        self._file: pyarrow.parquet.ParquetWriter | None = None
        self._batches: list[pyarrow.RecordBatch] = []
        self._buffered_size = self._written_row_count = self.row_count = 0

    def add_columns(self, columns: _Columns) -> None:
        batch = pyarrow.record_batch(
            {
                column.name: columns[column.name].view(pyarrow.uint64())
                if column.info.get("address")
                else columns[column.name]
                for column in self._relation.columns
            }
        )
        self._batches.append(batch)
        self.row_count += batch.num_rows
        self._buffered_size += batch.nbytes
        if (
            self.row_count - self._written_row_count >= _ROW_GROUP_ROW_COUNT
            or self._buffered_size > _ROW_GROUP_SIZE
        ):
            self.flush()

    def flush(self) -> None:
        if not self._batches and self._file is None:
            self.add_columns(_convert_rows(self._relation, []))
        if self._batches:
            table = pyarrow.Table.from_batches(self._batches).unify_dictionaries()
            # Without Arrow's own schema, dictionary-encoded columns are read back as plain strings.
            self._file = self._file or pyarrow.parquet.ParquetWriter(
                self._stream, table.schema, compression="zstd", store_schema=False
            )
            self._file.write_table(table)
        self._batches, self._buffered_size, self._written_row_count = [], 0, self.row_count

    def close(self) -> None:
        if self._file:
            self._file.close()


def _convert_rows(relation: Table, rows: list[tuple[object, ...]]) -> _Columns:
    columns = zip(*rows, strict=True) if rows else [()] * len(relation.columns)
    return {
        column.name: pyarrow.array(values, _ARROW_TYPES[column.type.python_type])
        for column, values in zip(relation.columns, columns, strict=True)
    }


def _select_rows(
    connection: sqlite3.Connection, relation: str, columns: str, object_ids: list[int] | None
) -> sqlite3.Cursor:
    query = f"SELECT {columns} FROM {relation}"
    if object_ids is None:
        return connection.execute(query)
    condition = _SELECTIONS.get(relation, f"object_id IN ({_SELECTED_IDS})")
    return connection.execute(f"{query} WHERE {condition}", [format_json_array(object_ids)])


def _iter_relation_columns(
    session: Session, relation: Table, object_ids: list[int] | None
) -> Iterator[_Columns]:
    columns = ", ".join(f'"{column.name}"' for column in relation.columns)
    for connection in [session.connection] if object_ids is None else session.connections:
        if relation.name in _INSTRUCTION_RELATIONS:
            for (object_id,) in _select_rows(connection, "objects", "id", object_ids).fetchall():
                yield from iter_instruction_columns(connection, object_id)
        else:
            cursor = _select_rows(connection, relation.name, columns, object_ids)
            while rows := cursor.fetchmany(_FETCHED_ROW_COUNT):
                yield _convert_rows(relation, rows)


def _select_function_rows(columns: _Columns) -> _Columns:
    is_in_function = columns["function_id"].is_valid()
    return {name: values.filter(is_in_function) for name, values in columns.items()}


def write_relations(
    session: Session, paths: dict[Table, str], object_ids: list[int] | None
) -> dict[str, int]:
    """Write the rows of `object_ids`, or all rows, to the file of each relation. Return the row counts by name."""
    shared = [relation for relation in paths if relation.name in _INSTRUCTION_RELATIONS]  # read once for both
    row_counts = {}
    for relations in filter(None, [shared, *([relation] for relation in paths if relation not in shared)]):
        with ExitStack() as stack:
            writers = {
                relation.name: stack.enter_context(
                    closing(_RelationWriter(relation, stack.enter_context(open(paths[relation], "wb"))))
                )
                for relation in relations
            }
            for columns in _iter_relation_columns(session, relations[0], object_ids):
                for name, writer in writers.items():
                    writer.add_columns(
                        _select_function_rows(columns) if name == "function_instructions" else columns
                    )
            for name, writer in writers.items():
                writer.flush()
                row_counts[name] = writer.row_count
    return row_counts
