"""Infer the type of each column of a user's table from its name and all its cells."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, final

from mypy_extensions import i64

from cidx.core.addresses import parse_hex, to_signed
from cidx.core.delimited import normalize_name
from cidx.core.errors import BadInput
from cidx.indexer.imports.tables.headers import NULL_MARKERS
from cidx.indexer.imports.tables.reader import Cell

ColumnType = Literal["hex", "decimal", "text"]

_ADDRESS_NAME = re.compile(
    r"(?:^|_)(?:v?addr|address(?:es)?|pc|[er]?ip|vma|rva|hex)(?:_|\d*$)|^(?:start|end|offset|file_offset|target)$"
)
_INTEGER = re.compile(r"[-+]?[0-9]{1,20}")
_REAL = re.compile(r"[-+]?(?:[0-9]{1,20}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_PADDED = re.compile(r"0[0-9]")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]{1,20},[0-9]+")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([,.' \xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_MIN_UNPREFIXED_ADDRESS_LENGTH = 4


class TypedColumn(NamedTuple):
    type: str  # address, integer, real or text
    values: list[Cell]


def convert_column(
    name: str, cells: list[Cell], lines: list[int], declared_type: ColumnType | None
) -> TypedColumn:
    """Convert `cells` to `declared_type`, or to the inferred type if that is None.

    If a wrong inference would break joins or sums, raise BadInput naming the option that declares the type.
    """
    column = _Column(name, cells, lines)
    kind = declared_type or column.infer_type()
    if kind == "text":
        return TypedColumn("text", [None if cell is None else str(cell) for cell in cells])
    values = column.convert_cells(kind)
    if kind == "hex" or (column.is_named_address and all(not isinstance(value, float) for value in values)):
        return TypedColumn("address", values)
    return TypedColumn("real" if any(isinstance(value, float) for value in values) else "integer", values)


def _is_prefixed(word: str) -> bool:
    return word[:2] in ("0x", "0X")


def _is_hex(word: str) -> bool:
    return parse_hex(word) is not None


def _is_number(word: str) -> bool:
    return bool(_REAL.fullmatch(word) or _DECIMAL_COMMA.fullmatch(word) or _GROUPED.fullmatch(word))


def _parse_decimal(word: str) -> int | float | None:
    if _INTEGER.fullmatch(word):
        return int(word)
    return float(word) if _REAL.fullmatch(word := word.replace(",", ".")) else None


@final
class _Column:
    def __init__(self, name: str, cells: list[Cell], lines: list[int]) -> None:
        self.name, self.cells, self.lines = name, cells, lines
        self.is_named_address = bool(_ADDRESS_NAME.search(normalize_name(name)))
        self.words = [
            cell
            for cell in dict.fromkeys(cells)
            if isinstance(cell, str) and cell.lower() not in NULL_MARKERS
        ]

    def make_error(self, cell: Cell, cause: str, *options: str) -> BadInput:
        advice = " or ".join(f'--{option} "{self.name}"' for option in options)
        line = self.lines[self.cells.index(cell)]
        return BadInput(
            f"row {line}: {str(cell)[:80]!r} in column {self.name} {cause}; correct it, or give {advice}"
        )

    def count(self, predicate: Callable[[str], object]) -> i64:
        return sum(1 for word in self.words if predicate(word))

    def infer_type(self) -> ColumnType:
        words = self.words
        if not words:
            has_text = any(isinstance(cell, str) for cell in self.cells)
            has_numbers = any(isinstance(cell, int | float) for cell in self.cells)
            return "decimal" if has_numbers or (self.is_named_address and not has_text) else "text"
        if self.is_named_address and any(
            _is_prefixed(word) or (_is_hex(word) and not word.isalpha()) for word in words
        ):
            if any(
                _is_prefixed(word) or (_is_hex(word) and (_PADDED.match(word) or not word.isdigit()))
                for word in words
            ):
                return "hex"
            if all(map(_is_hex, words)):
                raise self.make_error(words[0], "could be hex or decimal", "hex", "decimal")
        if 2 * self.count(_is_prefixed) > len(words) or (
            self.count(_is_prefixed) and all(map(_is_hex, words))
        ):
            for word in filter(str.isdigit, words):
                if len(word) > 1:
                    raise self.make_error(word, "could be hex or decimal", "hex", "text")
            return "hex"
        if all(map(_is_number, words)):
            return "text" if self.count(_PADDED.match) else self.validate_decimal()
        if all(_is_hex(word) and len(word) >= _MIN_UNPREFIXED_ADDRESS_LENGTH for word in words):
            if self.is_named_address:
                return "hex"
            if not all(map(str.isalpha, words)):
                raise self.make_error(words[0], "could be an address or text", "hex", "text")
        return "text"

    def validate_decimal(self) -> ColumnType:
        """Return "decimal", or raise BadInput if a cell may have a thousands separator.

        A comma is a decimal point only if some cell shows that it is not a thousands separator.
        """
        has_decimal_comma = self.count(
            lambda word: _DECIMAL_COMMA.fullmatch(word) and not _GROUPED.fullmatch(word)
        )
        for word in self.words:
            number_pattern = _DECIMAL_COMMA if has_decimal_comma else _REAL
            if _GROUPED.fullmatch(word) and not number_pattern.fullmatch(word):
                raise self.make_error(word, "seems to have a thousands separator", "text")
        non_integers = [word for word in self.words if not _INTEGER.fullmatch(word)]
        if 0 < len(non_integers) < len(self.words) and all(map(_GROUPED.fullmatch, non_integers)):
            raise self.make_error(non_integers[0], "may have a thousands separator", "decimal", "text")
        return "decimal"

    def convert_cells(self, kind: ColumnType) -> list[Cell]:
        numbers: dict[Cell, Cell] = {}
        for cell in self.words:
            numbers[cell] = self.to_stored_number(
                cell, parse_hex(cell) if kind == "hex" else _parse_decimal(cell), kind
            )
        return [
            numbers.get(cell)
            if cell is None or isinstance(cell, str)
            else self.to_stored_number(cell, cell, kind)
            for cell in self.cells
        ]

    def to_stored_number(self, cell: Cell, number: int | float | None, kind: ColumnType) -> int | float:
        if isinstance(number, float) and kind != "hex":
            return number
        if not isinstance(number, int) or not -(1 << 63) <= number < 1 << 64:
            raise self.make_error(cell, f"is not a {kind} number of up to 64 bits", "text")
        if number >= 1 << 63 and kind != "hex" and not self.is_named_address:
            raise self.make_error(cell, "is too large for SQLite's integers", "text")
        return to_signed(number)
