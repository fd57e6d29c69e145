"""Delimited text, such as CSV and TSV: delimiter detection and splitting into rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Final

from mypy_extensions import i64

from cidx.core.errors import BadInput, BadRequest

# The line number, the cells up to the last non-empty one, and the cell count including trailing empty cells.
Row = tuple[int, list[str], int]

DELIMITERS: Final = "\t,;|"
SAMPLE_ROW_COUNT: Final = 100

_DELIMITER_NAMES: Final = {"tab": "\t", "\\t": "\t", "space": " "}
_DELIMITER_DECLARATION: Final = re.compile(r'"?sep=([\t,;|])"?\W*', re.IGNORECASE)  # Excel's
# A period is not accepted as a thousands separator: 1.234 could be a fraction.
_WHOLE_NUMBER: Final = re.compile(
    r"([0-9]{1,15}|[1-9][0-9]{0,2}([,' \xa0\u202f])[0-9]{3}(?:\2[0-9]{3}){0,3})(?:\.00?)?"
)
_NUMBER: Final = re.compile(
    r"0x[0-9a-f]+|[0-9][0-9a-f]*|f{4}[0-9a-f]+"
    r"|[-+]?\.?[0-9]+(?:[.,' \xa0\u202f][0-9]+)*(?:e[-+]?[0-9]+)? ?%?",
    re.IGNORECASE,
)


def is_number(cell: str) -> bool:
    """Return whether `cell` is a decimal or hexadecimal number. A word such as `add` is not."""
    return _NUMBER.fullmatch(cell) is not None


def parse_whole_number(cell: str) -> int | None:
    """Parse a cell that must be a non-negative decimal integer: `1234`, `1,234` or `1234.0`."""
    match = _WHOLE_NUMBER.fullmatch(cell)
    if match is None:
        return None
    return int(match[1].replace(match[2], "") if match[2] else match[1])


def normalize_name(column: str) -> str:
    """Return `start_address` for `Start Address`, `startAddress` or `start_address`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))).lower()


def is_single_cell(row: Row) -> bool:
    return len(row[1]) - row[1].count("") == 1


def format_row(row: Row) -> str:
    return " ".join([cell for cell in row[1] if cell])


def make_layout_error(line_number: int, cause: str) -> BadInput:
    return BadInput(f"line {line_number}: {cause}; give the layout with --delimiter CHAR or --skip-rows N")


def apply_layout_options(
    lines: Iterable[str], delimiter: str | None, skip_rows: int | None
) -> tuple[Iterator[str], str | None]:
    """Validate `delimiter` and `skip_rows`, and return the lines with the delimiter, if it is known.

    Skipped lines and a `sep=;` declaration become empty lines, which preserves line numbers.
    """
    if delimiter is not None:
        delimiter = _DELIMITER_NAMES.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or delimiter.isalnum() or delimiter in '"\r\n\0':
            raise BadRequest(f"--delimiter {delimiter!r}: expected one punctuation character, tab or space")
    if skip_rows is not None and skip_rows < 0:
        raise BadRequest(f"--skip-rows {skip_rows}: expected 0 or more")
    remaining = iter(lines)
    first_line = next(remaining, "")
    declaration = _DELIMITER_DECLARATION.fullmatch(first_line)
    remaining = chain(["" if declaration else first_line], remaining)
    skipped = ["" for _ in zip(range(skip_rows or 0), remaining, strict=False)]
    return chain(skipped, remaining), delimiter or (declaration[1] if declaration else None)


def iter_rows(lines: Iterable[str], delimiter: str, line_numbers: Sequence[int] = ()) -> Iterator[Row]:
    """Yield the non-blank rows, with stripped cells. `line_numbers` is for lines that are not consecutive."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_index: i64 = 0
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                width = len(cells if delimiter == " " else raw_cells)
                yield line_numbers[line_index] if line_numbers else line_index + 1, cells, width
            line_index = reader.line_num
    except csv.Error as error:
        line_number = line_numbers[line_index] if line_numbers else line_index + 1
        raise BadInput(
            f"row {line_number}: {error}; check its quotes, or give --delimiter CHAR or --skip-rows N"
        ) from error


def sample_rows(lines: Iterable[str], delimiter: str, line_numbers: Sequence[int] = ()) -> list[Row]:
    """Return the first rows, up to a quoting error, which `iter_rows` reports if `delimiter` is selected."""
    rows: list[Row] = []
    with suppress(BadInput):
        for row in islice(iter_rows(lines, delimiter, line_numbers), SAMPLE_ROW_COUNT):
            rows.append(row)
    return rows


def select_delimiter(samples: Mapping[str, list[Row]], score: Callable[[list[Row]], tuple[int, int]]) -> str:
    """Return the delimiter whose sample has the highest `score`. Raise if a tie changes the cells."""
    scores = {delimiter: score(rows) for delimiter, rows in samples.items()}
    best, *tied = [delimiter for delimiter in samples if scores[delimiter] == max(scores.values())]
    for other in tied:
        other_cells = {row[0]: row[1] for row in samples[other]}
        for line_number, cells, _ in samples[best]:
            if other_cells.get(line_number, cells) != cells:
                raise make_layout_error(line_number, f"the delimiter could be {best!r} or {other!r}")
    return best


def _compute_table_score(rows: list[Row]) -> tuple[int, int]:
    """Return the count of split minus unsplit rows, excluding titles, and the most common width's count."""
    widths = [row[2] for row in rows]
    split_widths = [width for width in widths if width > 1]
    if all(is_single_cell(row) for row in rows):
        return -1, 0
    unsplit_count = len(widths) - widths.index(split_widths[0]) - len(split_widths)
    balance = len(split_widths) - unsplit_count
    return max(balance, 0) if widths[0] > 1 else balance, max(Counter(split_widths).values())


def _is_space_delimited(rows: list[Row]) -> bool:
    """Return whether all rows have one width, or titles precede a header and numeric rows of one width."""
    start = len(rows)
    while start > 0 and rows[start - 1][2] == rows[-1][2]:
        start -= 1
    has_number = [any(map(is_number, row[1])) for row in rows[start:]]
    return start == 0 or (
        rows[-1][2] > 1 and len(has_number) > 2 and not has_number[0] and all(has_number[1:])
    )


def detect_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter of a table of any content. For a single column, return a comma."""
    samples = {delimiter: sample_rows(lines, delimiter) for delimiter in DELIMITERS}
    plausible = {delimiter: rows for delimiter, rows in samples.items() if _compute_table_score(rows)[0] >= 0}
    if plausible:
        return select_delimiter(plausible, _compute_table_score)
    rows = sample_rows(lines, " ")
    return " " if rows and _is_space_delimited(rows) and not any("," in line for line in lines) else ","
