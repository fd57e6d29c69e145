"""Overlaying imported line maps on an object's own lines."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cidx.core.enums import BAND_LINES
from cidx.core.packed_rows import parse_number_rows
from cidx.indexer.analysis.lines.line_index import add_line_cell, make_line_cell_batches
from cidx.indexer.analysis.lines.merger import get_file_name
from cidx.indexer.analysis.lines.postings import Postings

# A row starts with an address and a size. The other columns describe those bytes.
Row = tuple[Any, ...]

_IMPORTED_COLUMNS = "address, size, file, line"
_LINE_COLUMNS = "address, size, file_id, line, col, discriminator, scope_id, earlier"
_SCOPE_COLUMN_INDEX = 6
_CELLS_OF_BAND = "SELECT first_address FROM line_index WHERE object_id = ? AND file_id = ? AND first_line = ?"
_ROWS_IN_RANGE = """
SELECT {columns} FROM {table} WHERE object_id = :id AND address < :end AND address >= coalesce(
  (SELECT max(address) FROM {table} WHERE object_id = :id AND address <= :start), :start) ORDER BY address
"""


def add_imported_lines(connection: sqlite3.Connection, object_id: int, ranges: Sequence[Row]) -> None:
    """Store `ranges`, ascending disjoint (address, size, file, line) rows, which override earlier imports."""
    overlapping_rows = _find_overlapping_rows(
        connection, object_id, "_imported_lines", _IMPORTED_COLUMNS, ranges
    )
    remaining_rows = [
        (start, size, *old_row[2:])
        for start, size, old_row, new_row in _split_ranges(overlapping_rows, ranges)
        if old_row and not new_row
    ]
    _replace_rows(
        connection,
        object_id,
        "_imported_lines",
        _IMPORTED_COLUMNS,
        overlapping_rows,
        [*remaining_rows, *ranges],
    )
    _apply_overlay(connection, object_id, ranges)


def reapply_imported_lines(connection: sqlite3.Connection, object_id: int) -> bool:
    """Apply all imported lines to the object's lines, and return whether there are any. Idempotent."""
    ranges = connection.execute(
        f"SELECT {_IMPORTED_COLUMNS} FROM _imported_lines WHERE object_id = ? ORDER BY address", [object_id]
    ).fetchall()
    if ranges:
        _apply_overlay(connection, object_id, ranges)
    return bool(ranges)


def _apply_overlay(connection: sqlite3.Connection, object_id: int, ranges: Sequence[Row]) -> None:
    """Replace the file and line within `ranges`, and keep the scopes.

    No row that has an id changes, since readers cache such rows.
    """
    file_ids = _ensure_file_ids(connection, object_id, (row[2] for row in ranges))
    overlapping_rows = _find_overlapping_rows(connection, object_id, "_lines", _LINE_COLUMNS, ranges)
    rows: list[Row] = []
    for start, size, old_row, new_row in _split_ranges(overlapping_rows, ranges):
        if not new_row:
            rows.append((start, size, *old_row[2:]))
            continue
        position = (
            file_ids[new_row[2]],
            new_row[3],
            None,
            None,
            old_row[_SCOPE_COLUMN_INDEX] if old_row else None,
            None,
        )
        if start > new_row[0] and rows[-1][2:] == position:
            start, size = rows[-1][0], size + rows.pop()[1]
        rows.append((start, size, *position))
    _replace_rows(connection, object_id, "_lines", _LINE_COLUMNS, overlapping_rows, rows)
    _add_to_index(connection, object_id, rows)
    connection.execute("UPDATE objects SET has_lines = 1 WHERE id = ?", [object_id])


def _ensure_file_ids(connection: sqlite3.Connection, object_id: int, paths: Iterable[str]) -> dict[str, int]:
    ids = dict(connection.execute("SELECT path, id FROM files WHERE object_id = ?", [object_id]))
    for path in paths:
        if path not in ids:
            ids[path] = connection.execute(
                "INSERT INTO files (object_id, path, name) VALUES (?, ?, ?)",
                [object_id, path, get_file_name(path)],
            ).lastrowid
    return ids


def _find_overlapping_rows(
    connection: sqlite3.Connection, object_id: int, table: str, columns: str, ranges: Sequence[Row]
) -> list[Row]:
    """Return the rows of `table` that overlap any of `ranges`."""
    bounds = {"id": object_id, "start": ranges[0][0], "end": ranges[-1][0] + ranges[-1][1]}
    overlapping_rows = []
    index = 0
    for row in connection.execute(_ROWS_IN_RANGE.format(table=table, columns=columns), bounds):
        while ranges[index][0] + ranges[index][1] <= row[0]:
            index += 1
        if ranges[index][0] < row[0] + row[1]:
            overlapping_rows.append(row)
    return overlapping_rows


def _split_ranges(lower: Sequence[Row], upper: Sequence[Row]) -> Iterator[tuple[int, int, Row, Row]]:
    """Split `lower` and `upper` at all range boundaries.

    Yield (address, size, lower row, upper row) for each segment, with () for an absent row.
    """
    boundaries = sorted({boundary for row in (*lower, *upper) for boundary in (row[0], row[0] + row[1])})
    lower_rows, upper_rows = (
        _iter_containing_rows(lower, boundaries),
        _iter_containing_rows(upper, boundaries),
    )
    for start, end, old_row, new_row in zip(boundaries, boundaries[1:], lower_rows, upper_rows, strict=False):
        if old_row or new_row:
            yield start, end - start, old_row, new_row


def _iter_containing_rows(rows: Sequence[Row], sorted_addresses: list[int]) -> Iterator[Row]:
    """Yield the row that contains each of `sorted_addresses`, or () if none does."""
    index = 0
    for address in sorted_addresses:
        while index < len(rows) and rows[index][0] + rows[index][1] <= address:
            index += 1
        yield rows[index] if index < len(rows) and rows[index][0] <= address else ()


def _replace_rows(
    connection: sqlite3.Connection,
    object_id: int,
    table: str,
    columns: str,
    old_rows: list[Row],
    new_rows: list[Row],
) -> None:
    connection.executemany(
        f"DELETE FROM {table} WHERE object_id = ? AND address = ?", ((object_id, row[0]) for row in old_rows)
    )
    connection.executemany(
        f"INSERT INTO {table} (object_id, {columns}) VALUES (?{', ?' * len(columns.split())})",
        ((object_id, *row) for row in new_rows),
    )


def _add_to_index(connection: sqlite3.Connection, object_id: int, rows: list[Row]) -> None:
    """Add `rows` to `_line_cells`. A stale cell may remain, since cells only narrow a search."""
    cells, bands = Postings(), set[tuple[int, int]]()
    for address, _, file_id, line, *_, earlier in rows:
        alternatives = [
            (file_id + file_delta, number) for file_delta, number, _ in parse_number_rows(earlier)
        ]
        for file, number in filter(all, [(file_id, line), *alternatives]):
            add_line_cell(cells, file, number, address)
            bands.add((file, number & -BAND_LINES))
    for band in bands:
        for (address,) in connection.execute(_CELLS_OF_BAND, [object_id, *band]):
            add_line_cell(cells, *band, address)
    [(table, columns)] = make_line_cell_batches(cells.get_pairs())
    connection.executemany(
        f"REPLACE INTO {table} (object_id, {', '.join(columns)}) VALUES ({object_id}, ?, ?, ?, ?)",
        zip(*columns.values(), strict=True),
    )
