"""Parse CSV with any common delimiter, TSV or JSON Lines into rows and columns."""

import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mypy_extensions import i64

from cidx.core.delimited import (
    Row,
    apply_layout_options,
    detect_delimiter,
    format_row,
    iter_rows,
    make_layout_error,
)
from cidx.core.errors import BadInput
from cidx.indexer.imports.tables.headers import find_header, find_numeric_columns, is_data

MAX_COLUMNS = 1000

# Only JSON has numbers. An empty cell is None.
Cell = str | int | float | None
Rows = list[tuple[int, Sequence[Cell]]]


class Schema(NamedTuple):
    """The columns that a file must have: their order if it has no header, and a header predicate."""

    columns: Sequence[str]
    is_header: Callable[[list[str]], bool]


class ParsedTable(NamedTuple):
    """A parsed table. Each of `rows` is a line number and at most `len(columns)` cells."""

    columns: list[str]
    rows: Rows
    titles: list[str]

    def get_cells(self, column: int) -> list[Cell]:
        return [row[column] if column < len(row) else None for _, row in self.rows]


def parse_table(
    text: str, schema: Schema | None = None, *, delimiter: str | None = None, skip_rows: int | None = None
) -> ParsedTable:
    """Parse `text` as JSON Lines or delimited text. With `skip_rows`, the next non-blank row is the header."""
    remaining, delimiter = apply_layout_options(io.StringIO(text), delimiter, skip_rows)
    lines = list(remaining)
    content = "" if delimiter else "".join(lines)
    if re.match(r"\s*\[\s*[][{]", content):
        raise BadInput("a JSON array, where one object a line is expected; convert it with jq -c '.[]'")
    if re.match(r'\s*\{\s*["}]', content):
        table = _read_json_lines(lines)
    else:
        table = _read_delimited(lines, schema, delimiter or detect_delimiter(lines), skip_rows is None)
    if not table.columns:
        raise BadInput("it holds no rows")
    return table


def _check_width(line: int, width: i64) -> None:
    if width > MAX_COLUMNS:
        raise BadInput(f"row {line}: more than {MAX_COLUMNS} columns")


def _read_json_lines(lines: Iterable[str]) -> ParsedTable:
    column_indexes: dict[str, int] = {}
    rows: Rows = []
    for line, content in enumerate(lines, 1):
        if not content.strip():
            continue
        try:
            record = json.loads(content)
            if "\\u" in content:
                json.dumps(record, ensure_ascii=False).encode()  # a lone surrogate is not valid Unicode
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "a value cannot be stored")
            raise BadInput(f"row {line}: not one JSON object on one line ({cause})") from error
        if not isinstance(record, dict):
            raise BadInput(f"row {line}: not a JSON object")
        cells = {
            column_indexes.setdefault(key, len(column_indexes)): _convert_json_value(value)
            for key, value in record.items()
        }
        _check_width(line, len(column_indexes))
        rows.append((line, [cells.get(index) for index in range(max(cells, default=-1) + 1)]))
    return ParsedTable(list(column_indexes), rows, [])


def _convert_json_value(value: object) -> Cell:
    if isinstance(value, str):
        return value.strip() or None
    return value if value is None or isinstance(value, int | float) else json.dumps(value)


def _find_schema_header(rows: list[Row], schema: Schema) -> int:
    """Return the index of the first row that is the header of `schema` or that could be one of its rows."""
    for index, row in enumerate(rows):
        if schema.is_header(row[1]) or (len(row[1]) > 1 and is_data(row)):
            return index
    return find_header(rows)


def _check_repeated_header(header: list[str], body: list[Row]) -> None:
    """Reject a row equal to `header` if keeping it would turn a numeric column into text."""
    repeats = [row for row in body if row[1] == header]
    if repeats and find_numeric_columns([row for row in body if row[1] != header]):
        raise BadInput(
            f"row {repeats[0][0]}: it equals the header, in a table with numeric columns; delete it,"
            " or give the layout with --skip-rows N (and --delimiter CHAR if needed) to import it as data"
        )


def _read_delimited(
    lines: list[str], schema: Schema | None, delimiter: str, may_have_titles: bool
) -> ParsedTable:
    rows = list(iter_rows(lines, delimiter))
    if not rows:
        return ParsedTable([], [], [])
    start = 0
    if may_have_titles:
        start = find_header(rows) if schema is None else _find_schema_header(rows, schema)
    header_line, header, header_width = rows[start]
    body = rows[start + 1 :]
    if is_data(rows[start]):
        if schema is None or len(header) != len(schema.columns):
            raise BadInput(
                f"row {header_line}: data, where the names of the columns should be; add a header row,"
                " or give the layout with --delimiter CHAR or --skip-rows N"
            )
        if any(is_data(row) for row in rows[:start]):
            raise make_layout_error(rows[0][0], "the rows above the first full row could be titles or data")
        header, header_width, body = list(schema.columns), len(schema.columns), rows[start:]
    elif schema is not None:
        body = [row for row in body if row[1] != header]  # a column name is never a valid value
    elif may_have_titles:
        _check_repeated_header(header, body)
    column_count = len(header)
    for line, cells, _ in body:
        if len(cells) > header_width:
            raise BadInput(
                f"row {line}: {len(cells)} cells under {len(header)} names; quote a cell that contains {delimiter!r},"
                " or give the layout with --delimiter CHAR or --skip-rows N"
            )
        column_count = max(column_count, len(cells))
    _check_width(header_line, column_count)
    data: Rows = [(line, [cell or None for cell in cells]) for line, cells, _ in body]
    return ParsedTable(
        header + [""] * (column_count - len(header)), data, [format_row(row) for row in rows[:start]]
    )
