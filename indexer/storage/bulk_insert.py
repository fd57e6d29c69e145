"""Writing an object's rows. Table metadata is read from SQLite, so that a build need not import SQLAlchemy."""

import sqlite3
from collections.abc import Iterable
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import make_filled_column
from cidx.core.errors import BadInput
from cidx.core.string_column import StringColumn
from cidx.indexer.model.objects import Batch
from cidx.indexer.storage.parameter_packing import Field, Layout

# Inserting in key order leaves an eighth of each page empty. Every nth row is deferred, and fills that space.
_DEFERRED_ROW_INTERVAL: Final = 10
_WINDOW_ROW_COUNT: Final = 2000 * _DEFERRED_ROW_INTERVAL  # so that the pages are still in the cache
_COLUMNS: Final = """
SELECT c.name, NOT c."notnull", k."table", c.type = 'BLOB' FROM pragma_table_info(:table) c
LEFT JOIN pragma_foreign_key_list(:table) k ON k."from" = c.name
"""


@final
class _InsertTarget:
    """The columns `names` of `table`, and the cached statements that insert into them."""

    def __init__(self, connection: sqlite3.Connection, table: str, names: list[str]) -> None:
        columns = {row[0]: row for row in connection.execute(_COLUMNS, {"table": table})}
        self.are_nullable = [bool(columns[name][1]) for name in names]
        self.referenced_tables: list[str | None] = [columns[name][2] for name in names]
        self.are_blobs = [bool(columns[name][3]) for name in names]
        self.has_natural_key = "id" not in columns
        self.has_object_id = "object_id" in columns
        column_list = ", ".join(["object_id", *names] if self.has_object_id else names)
        # OR FAIL avoids a statement journal; the caller undoes a failure.
        self._statement_prefix = (
            f"INSERT OR FAIL INTO {table} ({column_list}) SELECT {'?, ' if self.has_object_id else ''}"
        )
        self._statements: dict[tuple[int, bytes], str] = {}

    def get_statement(self, rows_per_statement: int, layout: Layout) -> str:
        key = rows_per_statement, layout.get_cache_key()
        if key not in self._statements:
            self._statements[key] = self._statement_prefix + layout.format_select_clause(rows_per_statement)
        return self._statements[key]


_targets: Final[dict[tuple[str, ...], _InsertTarget]] = {}


def _compute_insert_order(first: i64, end: i64, has_natural_key: bool) -> vec[i64]:
    rows = make_filled_column(end - first, 0)
    front: i64 = 0
    back = end - first - ((end - first) // _DEFERRED_ROW_INTERVAL if has_natural_key else 0)
    countdown: i64 = _DEFERRED_ROW_INTERVAL
    for row in range(first, end):
        countdown -= 1
        if countdown == 0 and has_natural_key:
            rows[back] = row
            back += 1
            countdown = _DEFERRED_ROW_INTERVAL
        else:
            rows[front] = row
            front += 1
    return rows


def _choose_rows_per_statement(row_count: i64) -> i64:
    """Return the rows per statement for `row_count` rows.

    Multi-row statements cost a third of what executemany does, and few sizes mean few statements to prepare.
    """
    return (
        2
        if row_count <= 2
        else 8
        if row_count <= 24
        else 32
        if row_count <= 500
        else 128
        if row_count <= 8000
        else 256
    )


def _insert_fields(
    connection: sqlite3.Connection, object_id: int, target: _InsertTarget, fields: list[Field], row_count: i64
) -> None:
    leading_parameters: list[object] = [object_id] if target.has_object_id else []
    for first in range(i64(0), row_count, _WINDOW_ROW_COUNT):
        end = min(first + _WINDOW_ROW_COUNT, row_count)
        layout = Layout(fields, first, end)
        rows_per_statement = _choose_rows_per_statement(end - first)
        connection.executemany(
            target.get_statement(rows_per_statement, layout),
            layout.iter_parameter_lists(
                leading_parameters,
                _compute_insert_order(first, end, target.has_natural_key),
                rows_per_statement,
            ),
        )


def write_rows(connection: sqlite3.Connection, object_id: int, batches: Iterable[Batch]) -> None:
    """Insert `batches` for the object `object_id`.

    Ids are assigned in order, so a reference is stored as its row number plus the referenced table's next id.
    A `StringColumn` for a blob column has lists of numbers, which are packed.
    """
    last_ids: dict[str | None, int] = dict(connection.execute("SELECT name, seq FROM sqlite_sequence"))
    for batch in batches:
        if batch.is_empty():
            continue
        table, columns = batch
        values = list(columns.values())
        key = (table, *columns)
        if key not in _targets:
            _targets[key] = _InsertTarget(connection, table, list(columns))
        target = _targets[key]
        fields: list[Field] = []
        for column_index, referenced_table in enumerate(target.referenced_tables):
            base = last_ids.get(referenced_table, 0) + 1 if referenced_table else 0
            column = values[column_index]
            if target.are_blobs[column_index] and isinstance(column, StringColumn):
                column = column.pack_numbers()
            fields.append(Field(column, target.are_nullable[column_index], base))
        try:
            _insert_fields(connection, object_id, target, fields, len(values[0]))
        except (sqlite3.IntegrityError, sqlite3.DataError, OverflowError) as error:
            raise BadInput(f"damaged: its contents do not fit the index ({error})") from error
