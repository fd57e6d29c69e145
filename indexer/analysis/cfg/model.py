"""Shared types and lookups of the graph analysis. Addresses are signed, as in the database."""

from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import count_at_most
from cidx.indexer.model.function_ranges import FunctionRanges

NONE: Final = -1  # the null function, run, block or loop number


class Graphs(NamedTuple):
    """Columns by table and column name. References are row numbers from 0; null is NO_VALUE or ""."""

    tables: dict[str, dict[str, vec[i64] | list[str]]]
    no_return: vec[i64]  # 0 or 1, by function


def find_function(functions: FunctionRanges, address: i64) -> i64:
    """Return the number of the function that contains `address`, or NONE."""
    index = count_at_most(functions.starts, address) - 1
    if index < 0 or address >= functions.ends[index]:
        return NONE
    return functions.owners[index]


def find_row_near(sorted_values: vec[i64], value: i64, hint: i64) -> i64:
    """Return the last row of `sorted_values` that is at most `value`, or NONE, by galloping from row `hint`."""
    count: i64 = len(sorted_values)
    low = hint
    high = hint + 1
    step: i64 = 1
    while low >= 0 and sorted_values[low] > value:
        high = low
        low = low - step if low >= step else i64(NONE)
        step <<= 1
    while high < count and sorted_values[high] <= value:
        low = high
        high = high + step if high + step < count else count
        step <<= 1
    while high - low > 1:
        middle = (low + high) >> 1
        if sorted_values[middle] <= value:
            low = middle
        else:
            high = middle
    return low
