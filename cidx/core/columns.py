"""Integer columns: the unboxed vectors that carry rows between the stages of a build."""

import copyreg
from collections.abc import Callable, Iterable
from typing import Any, Final

from librt.strings import BytesWriter, read_i32_le, write_i32_le
from librt.vecs import vec
from mypy_extensions import i32, i64

from cidx.core.addresses import NO_VALUE

# A column passed by interpreted code. mypyc 2.5 leaks such an argument if it is declared as a vec.
BoxedColumn = Any

# Constructs a NamedTuple from all its fields, several times faster than its own constructor.
new_record: Final[Any] = tuple.__new__

_NO_VALUE_I32: Final[i32] = 0x7FFF_FFFF
_LOWEST_I64: Final[i64] = -0x8000_0000_0000_0000
_MAX_INSERTION_SORT_ROWS: Final = 48  # up to this size, insertion sort is faster than radix sort


def make_int_column(values: Iterable[int]) -> vec[i64]:
    """Build a column from `values`. Interpreted modules call this, since they cannot name `vec[i64]`."""
    return vec[i64](values)


def make_filled_column(count: i64, value: i64) -> vec[i64]:
    return vec[i64]([value] * count)


def gather_rows(column: vec[i64], rows: vec[i64]) -> vec[i64]:
    """Return the values of `column` at the indices `rows`."""
    values = make_filled_column(len(rows), 0)
    for index in range(i64(len(rows))):
        values[index] = column[rows[index]]
    return values


def count_at_most(ascending: vec[i64], value: i64) -> i64:
    """Count the elements of `ascending` that are <= `value`.

    If they are range starts, the count minus 1 is the index of the range that may contain `value`.
    """
    low: i64 = 0
    high: i64 = len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


def count_below(ascending: vec[i64], value: i64) -> i64:
    """Count the elements of `ascending` that are < `value`, which may be the lowest i64: the address 2^63."""
    return 0 if value == _LOWEST_I64 else count_at_most(ascending, value - 1)


def argsort_column(keys: vec[i64]) -> vec[i64]:
    """Return the indices that sort `keys` in ascending order. The sort is stable."""
    count: i64 = len(keys)
    rows = make_filled_column(count, 0)
    differing_bits: i64 = 0
    is_sorted = True
    for row in range(count):
        rows[row] = row
        differing_bits |= keys[row] ^ keys[0]
        is_sorted = is_sorted and (row == 0 or keys[row - 1] <= keys[row])
    if is_sorted:
        return rows
    if count <= _MAX_INSERTION_SORT_ROWS:
        for row in range(count):
            index = row
            while index > 0 and keys[rows[index - 1]] > keys[row]:
                rows[index] = rows[index - 1]
                index -= 1
            rows[index] = row
        return rows
    # A radix sort by bytes, least significant first, that skips bytes in which no key differs.
    scratch = make_filled_column(count, 0)
    for shift in range(i64(0), 64, 8):
        if (differing_bits >> shift) & 0xFF == 0:
            continue
        sign: i64 = 0x80 if shift == 56 else 0
        bucket_offsets = make_filled_column(257, 0)
        for key in keys:
            bucket_offsets[(((key >> shift) & 0xFF) ^ sign) + 1] += 1
        for digit in range(i64(256)):
            bucket_offsets[digit + 1] += bucket_offsets[digit]
        for row in rows:
            digit = ((keys[row] >> shift) & 0xFF) ^ sign
            scratch[bucket_offsets[digit]] = row
            bucket_offsets[digit] += 1
        rows, scratch = scratch, rows
    return rows


def from_bytes(packed: bytes) -> vec[i64]:
    return vec[i64](memoryview(packed).cast("q"))


def from_i32_bytes(packed: bytes) -> vec[i64]:
    column = make_filled_column(len(packed) // 4, 0)
    for row in range(i64(len(column))):
        value_i32 = read_i32_le(packed, 4 * row)
        column[row] = i64(NO_VALUE) if value_i32 == _NO_VALUE_I32 else i64(value_i32)
    return column


def _reduce_column(boxed: BoxedColumn) -> tuple[Callable[[bytes], vec[i64]], tuple[bytes]]:
    """Serialize a column, as 32-bit values if all fit: each byte sent is copied several times into new memory."""
    column: vec[i64] = boxed
    writer = BytesWriter()
    for value in column:
        value_i32 = i64(_NO_VALUE_I32) if value == NO_VALUE else value
        if value == i64(_NO_VALUE_I32) or not -i64(_NO_VALUE_I32) <= value_i32 <= i64(_NO_VALUE_I32):
            return from_bytes, (bytes(memoryview(boxed)),)
        write_i32_le(writer, i32(value_i32))
    return from_i32_bytes, (writer.getvalue(),)


# Columns are sent between processes, and librt does not support pickling.
copyreg.pickle(type(vec[i64]()), _reduce_column)
