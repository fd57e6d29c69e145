"""A column of short strings stored as one string, which is far cheaper to build and to send than a list."""

from collections.abc import Iterator
from typing import final

from librt.strings import StringWriter
from librt.vecs import append, vec
from mypy_extensions import i32, i64

from cidx.core.columns import BoxedColumn, gather_rows
from cidx.core.packed_rows import PADDING, TEXT_TO_HEX


@final
class StringColumn:
    def __init__(self, joined: str, starts: BoxedColumn, ends: BoxedColumn) -> None:
        self._joined = joined
        self._starts: vec[i64] = starts
        self._ends: vec[i64] = ends

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[str]:
        return map(self.get_string, range(len(self)))

    def __reduce__(self) -> tuple[object, ...]:
        return StringColumn, (self._joined, self._starts, self._ends)

    def get_string(self, row: i64) -> str:
        return self._joined[self._starts[row] : self._ends[row]]

    def gather_rows(self, rows: vec[i64]) -> "StringColumn":
        return StringColumn(self._joined, gather_rows(self._starts, rows), gather_rows(self._ends, rows))

    def pack_numbers(self) -> list[bytearray | None]:
        """Return each row as `packed_rows.pack_numbers` would, or None if it is empty.

        sqlite3 binds a bytearray directly, but looks for an adapter for each bytes object.
        """
        digits = StringWriter()
        joined, padding = self._joined, ord(PADDING)
        for row in range(i64(len(self._starts))):
            start, end = self._starts[row], self._ends[row]
            for index in range(start, end):
                digits.append(ord(joined[index]))
            if (end - start) & 1:
                digits.append(padding)
        packed = bytearray.fromhex(digits.getvalue().translate(TEXT_TO_HEX))
        blobs: list[bytearray | None] = []
        offset: i64 = 0
        for row in range(i64(len(self._starts))):
            size = (self._ends[row] - self._starts[row] + 1) >> 1
            blobs.append(packed[offset : offset + size] if size else None)
            offset += size
        return blobs


def write_number(text: StringWriter, value: i64) -> None:
    """Append `value` to `text` in decimal, without allocating a string."""
    if value < 0:
        text.append(ord("-"))
        value = -value
    tens = value // 10
    if tens != 0:
        write_number(text, tens)
    text.append(i32(value - 10 * tens + 0x30))


@final
class StringColumnBuilder:
    def __init__(self) -> None:
        self.text = StringWriter()
        self._bounds = vec[i64]([0])

    def finish_row(self) -> None:
        """Make one row of everything written to `text` since the previous call."""
        self._bounds = append(self._bounds, len(self.text))

    def build_column(self) -> StringColumn:
        return StringColumn(self.text.getvalue(), self._bounds[:-1], self._bounds[1:])
