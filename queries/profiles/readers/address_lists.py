"""Plain lists: an address on each line, with or without a count."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

from cidx.core.addresses import parse_hex
from cidx.core.delimited import (
    DELIMITERS,
    SAMPLE_ROW_COUNT,
    Row,
    apply_layout_options,
    format_row,
    is_number,
    iter_rows,
    make_layout_error,
    normalize_name,
    parse_whole_number,
    sample_rows,
    select_delimiter,
)
from cidx.core.errors import BadInput
from cidx.queries.profiles.readers.events import Recording, Samples

_LIST_DELIMITERS = f"{DELIMITERS}: "
_WORD = re.compile(r"""[^\s,;|:"']+""")
# A spreadsheet's error value, such as #N/A or #DIV/0!, is a malformed cell and not a comment.
_COMMENT = re.compile(r'(?:(?<!\S)|^")#(?!N/A|[A-Z/0]+[!?]).*')
_ZERO_FRACTION = re.compile(r"(?<=[0-9])\.00?$")
_EXPONENT_NOTATION = re.compile(r"[0-9]e[0-9]{1,2}", re.IGNORECASE)
_ADDRESS_START = re.compile(
    r"\W*(?![0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9])(?:[a-f]*[0-9]|[a-f]{8})", re.IGNORECASE
)
_FROM_UNIQ = re.compile(r"(?=[ \d]{6}\d ) *\d+ ")
_FROM_PERF = re.compile(r"\t {0,15}[0-9a-f]+(?<=[\t 0-9a-f]{17})\s*$| *\d+  (?=[ 0-9a-f]{16}\s*$) *[0-9a-f]+")
_ADDRESS_NAME = re.compile(r"(?:^|_)(?:v?addr|address|pc|[er]?ip|vma|rva|offset|location)(?:_|$)")
_COUNT_NAME = re.compile(r"(?:^|_)(?:counts?|cnt|n|samples|hits|weight|freq|frequency|total|calls)(?:_|$)")
_MIN_BARE_ADDRESS_LENGTH = 4


class _Entry(NamedTuple):
    """A data row: one cell or two, and the cell count including empty cells."""

    line_number: int
    cells: list[str]
    width: int


def _parse_entry(row: Row) -> _Entry | None:
    """Return None unless `row` is an address, or two cells that are each an address or a count."""
    line_number, raw_cells, width = row
    cells = [_ZERO_FRACTION.sub("", cell.strip("'")) for cell in raw_cells if cell]
    is_valid = len(cells) <= 2 and all(
        parse_hex(cell) is not None or (len(cells) == 2 and parse_whole_number(cell) is not None)
        for cell in cells
    )
    return _Entry(line_number, cells, width) if is_valid else None


def _prepare_lines(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Remove comments. With a space as `delimiter`, tabs delimit too."""
    for line in lines:
        content = _COMMENT.sub("", line) if "#" in line else line
        yield content.replace("\t", " ") if delimiter == " " else content


def _sample_entries(lines: Sequence[str], line_numbers: Sequence[int]) -> dict[str, list[Row]]:
    """Return, for each possible delimiter, the first data rows that it produces."""
    samples: dict[str, list[Row]] = {}
    for delimiter in _LIST_DELIMITERS:
        rows = sample_rows(_prepare_lines(lines, delimiter), delimiter, line_numbers)
        samples[delimiter] = [(entry[0], entry[1], entry[2]) for entry in map(_parse_entry, rows) if entry]
    return samples


def _detect_delimiter(lines: Sequence[str], line_numbers: Sequence[int]) -> str:
    samples = _sample_entries(lines, line_numbers)
    return select_delimiter(samples, lambda rows: (len(rows), sum(len(row[1]) for row in rows)))


def _split_words(line: str) -> list[str]:
    return _WORD.findall(_COMMENT.sub("", line))


def _is_entry_like(line: str) -> bool:
    words = _split_words(line)
    if words[0].startswith("0x") or (len(words) <= 2 and all(parse_hex(word) is not None for word in words)):
        return True
    is_numeric = all(is_number(word) or parse_hex(word) is not None for word in words)
    # perf script ends a time with a colon, and separates its numeric fields with spaces only.
    return (
        is_numeric
        and ":" not in line
        and (len(words) == 2 or any(mark in line.strip() for mark in f"{DELIMITERS}'\xa0\u202f"))
    )


def is_list(first_lines: list[str]) -> bool:
    """Return whether `first_lines` start an address list.

    Two columns from perf script are a task or a period and an address, not a count and an address.
    """
    lines = [line for line in first_lines if _split_words(line)]
    is_counted = all(map(_FROM_UNIQ.match, lines)) and len({_split_words(line)[-1] for line in lines}) == len(
        lines
    )
    if any("PERF_RECORD_" in line or (_FROM_PERF.match(line) and not is_counted) for line in lines):
        return False
    are_rows = list(map(_is_entry_like, lines))
    return any(are_rows) and (are_rows[-1] or 2 * sum(are_rows) >= len(lines))


def _is_title(row: Row) -> bool:
    """Return whether `row` cannot be a malformed data row."""
    text, cells = format_row(row), [cell for cell in row[1] if cell]
    if _ADDRESS_START.match(text) or any(word.lower().startswith("0x") for word in _WORD.findall(text)):
        return False
    is_sentence = sum(not is_number(cell) for cell in cells) > 2
    return is_sentence or not any(map(is_number, cells))


def _find_named_address_column(names: list[str], requires_both_names: bool) -> int | None:
    """Return the address column according to the header `names`, or None if they are inconclusive."""
    names = [normalize_name(name) for name in names if name]
    if len(names) != 2:
        return None
    is_count = [bool(_COUNT_NAME.search(name)) for name in names]
    is_address = [bool(_ADDRESS_NAME.search(name)) and not _COUNT_NAME.search(name) for name in names]
    scores = [is_address[column] + is_count[1 - column] for column in (0, 1)]
    return scores.index(max(scores)) if abs(scores[0] - scores[1]) > requires_both_names else None


def _is_address_column(pairs: list[_Entry], column: int) -> bool:
    cells = (pair.cells[column] for pair in pairs)
    return all(len(cell) >= _MIN_BARE_ADDRESS_LENGTH or cell.lower().startswith("0x") for cell in cells)


def _infer_address_column(pairs: list[_Entry], is_from_uniq: bool, has_header: bool) -> int:
    """Return the address column of a list whose header does not name it. The default is the first."""
    non_counts = [
        [pair for pair in pairs if parse_whole_number(pair.cells[column]) is None] for column in (0, 1)
    ]
    if non_counts[0] and non_counts[1]:
        line_number = max(non_counts[0][0].line_number, non_counts[1][0].line_number)
        raise BadInput(f"line {line_number}: neither column holds only counts, which are decimal numbers")
    if non_counts[0] or any(parse_hex(pair.cells[1]) is None for pair in pairs):
        return 0
    is_first_plausible, is_second_plausible = (_is_address_column(pairs, column) for column in (0, 1))
    if is_from_uniq and (is_second_plausible or not is_first_plausible):
        return 1
    if non_counts[1]:
        if is_second_plausible and not all(
            _EXPONENT_NOTATION.fullmatch(pair.cells[1]) for pair in non_counts[1]
        ):
            return 1
    elif not is_from_uniq and not (has_header and is_second_plausible and not is_first_plausible):
        return 0
    raise make_layout_error(
        (non_counts[1] or pairs)[0].line_number,
        "either column could hold the addresses; add the header address,count or count,address, or check the delimiter",
    )


class _ListReader:
    """Parses each distinct line once, since a list of raw samples repeats few lines many times."""

    def __init__(self, lines: Iterable[str], delimiter: str | None, skip_rows: int | None) -> None:
        lines, self._explicit_delimiter = apply_layout_options(lines, delimiter, skip_rows)
        self._may_have_titles = skip_rows is None
        first_line_numbers: dict[str, int] = {}
        self._repeat_counts = Counter(map(first_line_numbers.setdefault, lines, count(1)))
        self._lines = {number: line for line, number in first_line_numbers.items()}
        # A line of one word is valid under every delimiter.
        split_lines = (
            number
            for number, line in self._lines.items()
            if not line.strip().isalnum() and line.strip()[:1] not in ("", "#")
        )
        sample = list(islice(split_lines, SAMPLE_ROW_COUNT))
        self._delimiter = self._explicit_delimiter or _detect_delimiter(
            [self._lines[number] for number in sample], sample
        )
        self.titles: list[Row] = []

    def _quote_line(self, line_number: int) -> str:
        return f'"{self._lines[line_number].strip()[:80]}"'

    def _parse_with_other_delimiter(self, line_number: int) -> _Entry | None:
        """Lists from several tools may be concatenated, and a leading 0x makes a line unambiguous."""
        line = self._lines[line_number]
        if self._explicit_delimiter or not line.lstrip().lower().startswith("0x"):
            return None
        delimiter = _detect_delimiter([line], [line_number])
        return _parse_entry(next(iter_rows(_prepare_lines([line], delimiter), delimiter, [line_number])))

    def _read_entries(self) -> list[_Entry]:
        entries: list[_Entry] = []
        lines = _prepare_lines(self._lines.values(), self._delimiter)
        for row in iter_rows(lines, self._delimiter, list(self._lines)):
            if entry := _parse_entry(row) or self._parse_with_other_delimiter(row[0]):
                entries.append(entry)
            elif not entries and _is_title(row) and (self._may_have_titles or not self.titles):
                self.titles.append(row)
            else:
                cause = f"{self._quote_line(row[0])} is not a hexadecimal address with an optional count"
                raise BadInput(f"line {row[0]}: {cause}") if entries else make_layout_error(row[0], cause)
        return entries

    def _find_address_column(self, entries: list[_Entry], pairs: list[_Entry]) -> int:
        header = [name for name in self.titles[-1][1] if name] if self.titles else []
        column = _find_named_address_column(header, requires_both_names=self._delimiter == " ")
        if column is None:  # the header may be a comment, or have another delimiter
            preceding_line = self._lines.get(entries[0].line_number - 1, "").lstrip("# ")
            column = _find_named_address_column(_WORD.findall(preceding_line), requires_both_names=True)
        if column is not None:
            return column
        lines = [self._lines[pair.line_number] for pair in pairs]
        is_from_uniq = all(map(_FROM_UNIQ.match, lines)) and any(line[0] == " " for line in lines)
        return _infer_address_column(pairs, is_from_uniq, has_header=len(header) == 2)

    def count_samples(self) -> Counter[int]:
        """Return the sample count of each address."""
        entries = self._read_entries()
        pairs = [entry for entry in entries if len(entry.cells) == 2]
        column = self._find_address_column(entries, pairs) if pairs else 0
        sample_counts: Counter[int] = Counter()
        for line_number, cells, width in entries:
            if len(cells) == 2:
                address_cell, count_cell = cells[column], cells[1 - column]
            elif pairs and (width > 1 or (column == 1 and cells[0].isdigit())):
                raise BadInput(f"line {line_number}: {self._quote_line(line_number)} has an empty cell")
            else:
                address_cell, count_cell = cells[0], "1"
            address, sample_count = parse_hex(address_cell), parse_whole_number(count_cell)
            if address is None or sample_count is None:
                raise BadInput(
                    f"line {line_number}: {self._quote_line(line_number)} does not have a hexadecimal address"
                    f" in column {column + 1} and a decimal count in column {2 - column}"
                )
            sample_counts[address] += sample_count * self._repeat_counts[line_number]
        return sample_counts


def read_list(
    name: str, lines: Iterable[str], *, delimiter: str | None = None, skip_rows: int | None = None
) -> Recording:
    """Read all `lines` of the list `name`. `delimiter` and `skip_rows` override the detected layout."""
    try:
        reader = _ListReader(lines, delimiter, skip_rows)
        sample_counts = reader.count_samples()
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from error
    recording = Recording()
    recording.is_list = True
    recording.notices += [
        f"{name}: skipped line {row[0]} as a title: {format_row(row)[:60]!r}"
        for row in reader.titles
        if not _ADDRESS_NAME.search(normalize_name(format_row(row)))
    ]
    recording.entries = [
        Samples(None, None, None, (address,), total, total)
        for address, total in sample_counts.items()
        if total
    ]
    return recording
