"""Checking a line map, and attaching it to an object."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cidx.core.addresses import parse_hex, to_unsigned
from cidx.core.delimited import normalize_name, parse_whole_number
from cidx.core.errors import BadInput
from cidx.indexer.imports.cfg.layout import fetch_code_ranges, to_stored_address
from cidx.indexer.imports.model import ImportedLines, LineRow
from cidx.indexer.imports.tables.reader import Schema, parse_table
from cidx.indexer.storage.line_overlay import add_imported_lines
from cidx.store.connection import escape_non_utf8

_MAX_LINE = (1 << 31) - 1
_COLUMN_ALIASES = {
    "start": ("start", "start_address", "start_addr"),
    "end": ("end", "end_address", "end_addr"),
    "file": ("file", "filename", "file_name", "path", "source_file"),
    "line": ("line", "lineno", "line_number"),
}

NumberedRows = Iterable[tuple[int, Sequence[object]]]


class _Range(NamedTuple):
    address: int  # signed
    size: int
    file: str
    line: int
    row: int


def _is_header(cells: list[str]) -> bool:
    names = set(map(normalize_name, cells))
    return all(names.intersection(aliases) for aliases in _COLUMN_ALIASES.values())


def read_line_map(text: str, *, delimiter: str | None = None, skip_rows: int | None = None) -> NumberedRows:
    """Parse `text`, and return each row's line number with its start, end, file and line cells."""
    table = parse_table(text, Schema(LineRow._fields, _is_header), delimiter=delimiter, skip_rows=skip_rows)
    names = [normalize_name(column) for column in table.columns]
    columns = []
    for expected_name, aliases in _COLUMN_ALIASES.items():
        name = next((alias for alias in aliases if alias in names), None)
        if name is None or names.count(name) > 1:
            raise BadInput(
                f'one column must be named "{expected_name}"; a line map has start, end, file and line,'
                f" and this has {', '.join(table.columns)}"
            )
        columns.append(table.get_cells(names.index(name)))
    return zip((line for line, _ in table.rows), zip(*columns, strict=True), strict=True)


def attach_line_map(connection: sqlite3.Connection, object_id: int, rows: NumberedRows) -> ImportedLines:
    ranges = sorted(_iter_validated_ranges(rows))
    if not ranges:
        raise BadInput("it holds no rows")
    for before, after in pairwise(ranges):
        if after.address < before.address + before.size:
            first, second = sorted([before.row, after.row])
            raise BadInput(f"row {second}: overlaps row {first} at {to_unsigned(after.address):#x}")
    path, code = fetch_code_ranges(connection, object_id)
    for line_range in ranges:
        index = bisect_right(code, (line_range.address + line_range.size,)) - 1
        if index < 0 or code[index][1] <= line_range.address:
            raise BadInput(
                f"row {line_range.row}: {path} has no code at {to_unsigned(line_range.address):#x}"
            )
    add_imported_lines(connection, object_id, [line_range[:4] for line_range in ranges])
    return ImportedLines(path, object_id, len(ranges), len({line_range.file for line_range in ranges}))


def _iter_validated_ranges(rows: NumberedRows) -> Iterator[_Range]:
    for row, cells in rows:
        try:
            yield _Range(*_parse_fields(cells), row)
        except BadInput as error:
            raise BadInput(f"row {row}: {error}") from error


def _parse_fields(cells: Sequence[object]) -> tuple[int, int, str, int]:
    if len(cells) != len(LineRow._fields):
        raise BadInput("a row is start, end, file and line")
    for name, cell in zip(LineRow._fields, cells, strict=True):
        if cell is None or cell == "":
            raise BadInput(f"{name} is missing")
    start, end = _parse_address("start", cells[0]), _parse_address("end", cells[1])
    if end <= start:
        raise BadInput(f"end {end:#x} is not above start {start:#x}; end is one past the last byte")
    if not isinstance(cells[2], str) or "\0" in cells[2]:
        raise BadInput(f"file {cells[2]!r} is not a path")
    line = parse_whole_number(str(cells[3]))
    if line is None or not 1 <= line <= _MAX_LINE:
        raise BadInput(f"line {cells[3]!r} is not a whole number from 1 to {_MAX_LINE}")
    return to_stored_address(start, end - start), end - start, escape_non_utf8(cells[2]), line


def _parse_address(name: str, cell: object) -> int:
    value = parse_hex(cell) if isinstance(cell, str) else cell
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise BadInput(f"{name} {cell!r} is not a hexadecimal address of up to 64 bits")
    return int(value.__index__())
