"""Find the header row of a delimited table, below any title rows."""

from cidx.core.delimited import (
    SAMPLE_ROW_COUNT,
    Row,
    format_row,
    is_number,
    is_single_cell,
    make_layout_error,
)
from cidx.core.errors import BadInput

NULL_MARKERS = frozenset(
    {"na", "n/a", "#n/a", "nan", "null", "none", "nil", "(nil)", "-", "--", "?", "??", "\\n"}
)
_MAX_TITLES = 20
_MAX_MULTI_CELL_TITLES = 5
_MIN_ROWS_TO_INFER_TYPE = 3


def _is_null(cell: str) -> bool:
    return not cell or cell.lower() in NULL_MARKERS


def _has_number(row: Row) -> bool:
    return any(map(is_number, row[1]))


def _has_hex_prefix(row: Row) -> bool:
    return any(cell.lower().startswith("0x") for cell in row[1])


def find_numeric_columns(rows: list[Row]) -> set[int]:
    """Return the indexes of the columns that hold numbers and no text, in the first of `rows`."""
    numeric_columns: set[int] = set()
    text_columns: set[int] = set()
    for _, cells, _ in rows[:SAMPLE_ROW_COUNT]:
        for column, cell in enumerate(cells):
            if not _is_null(cell):
                (numeric_columns if is_number(cell) else text_columns).add(column)
    return numeric_columns - text_columns


def _find_named_columns(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row[1]) if not _is_null(cell) and not is_number(cell)}


def _make_ambiguity_error(upper: Row, lower: Row) -> BadInput:
    return make_layout_error(
        upper[0], f"the header could be this row, {format_row(upper)[:60]!r}, or line {lower[0]}"
    )


def _skip_narrow_titles(rows: list[Row]) -> int:
    """Return the index of the first widest row, or of a narrower header that leaves columns unnamed."""
    widths = [len(cells) for _, cells, _ in rows]
    widest = widths.index(max(widths))
    candidates = [index for index in range(widest) if not is_single_cell(rows[index])]
    if not candidates:
        return widest
    are_numeric = [_has_number(row) for row in rows[candidates[0] + 1 : widest + 1]]
    if all(are_numeric):
        return candidates[0]
    # The widest row is the header if it alone names a numeric column, and no data precedes it.
    body = rows[widest + 1 :]
    named_columns = find_numeric_columns(body) & _find_named_columns(rows[widest])
    is_only_header = max(named_columns, default=-1) >= max(widths[index] for index in candidates)
    has_evidence = len(body) > 1 or rows[candidates[0]][2] < widths[widest]
    if is_only_header and has_evidence and not any(are_numeric) and len(candidates) <= _MAX_MULTI_CELL_TITLES:
        return widest
    raise _make_ambiguity_error(rows[candidates[0]], rows[widest])


def _skip_wide_titles(rows: list[Row], start: int) -> int:
    """Return the index of a header below `start` where the row at `start` is a title of several cells."""
    indexes = range(start + 1, min(start + _MAX_MULTI_CELL_TITLES + 2, len(rows)))
    data_start = next((index for index in indexes if _has_number(rows[index])), start + 1)
    if data_start == start + 1:
        return start
    above, header, first_data = rows[data_start - 2 : data_start + 1]
    numeric_columns = find_numeric_columns(rows[data_start:])
    named_columns = numeric_columns & _find_named_columns(header)
    if not named_columns or header[1] == rows[start][1]:
        return start
    follows_blank_line = header[0] > above[0] + 1 and first_data[0] == header[0] + 1
    is_set_apart = follows_blank_line or above[2] != header[2] == first_data[2]
    if is_set_apart and named_columns == numeric_columns and _has_hex_prefix(first_data):
        return data_start - 1
    if is_set_apart or len(rows) - data_start >= _MIN_ROWS_TO_INFER_TYPE:
        raise _make_ambiguity_error(rows[start], header)
    return start


def _check_header(rows: list[Row], index: int) -> None:
    """Reject the row at `index` as the header if it could be data."""
    header, body = rows[index], rows[index + 1 : index + 1 + SAMPLE_ROW_COUNT]
    line_number, names, width = header
    numeric_columns = find_numeric_columns(body)
    if numeric_columns & _find_named_columns(header):
        return
    if _has_number(header):
        raise make_layout_error(
            line_number,
            f"{format_row(header)[:60]!r} could be the header or data; add a header row if it is data",
        )
    if len(names) > 1 and body and all(row[2] == 1 for row in body):
        raise make_layout_error(line_number, "no later row has this row's delimiter")
    # A single column whose values contain the delimiter, such as f(a,b), resembles a title above a table.
    has_split_brackets = any(
        name.count(pair[0]) != name.count(pair[1]) for name in names for pair in ("()", "<>")
    )
    if index and (not body or has_split_brackets or any(row[2] != width for row in body)):
        raise _make_ambiguity_error(rows[0], header)


def is_data(row: Row) -> bool:
    """Return whether `row` cannot be a header: it starts with a number or holds a 0x address."""
    return is_number(row[1][0]) or _has_hex_prefix(row)


def find_header(rows: list[Row]) -> int:
    """Return the index of the header in `rows`, or of the first data row if `is_data` shows there is none.

    Raise BadInput if more than one row could be the header.
    """
    index = _skip_narrow_titles(rows)
    if index > _MAX_TITLES:
        raise _make_ambiguity_error(rows[0], rows[index])
    if not is_data(rows[index]):
        index = _skip_wide_titles(rows, index)
        _check_header(rows, index)
    return index
